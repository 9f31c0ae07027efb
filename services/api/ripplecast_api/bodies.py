"""Request bodies, held to their limits without being held in memory."""

import asyncio
import gzip
import io
import tempfile
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import BinaryIO, cast

from fastapi import HTTPException, Request

from ripplecast.errors import Unavailable
from ripplecast_api.context import SMALL_BODY, Context

MEBIBYTE = 2**20
MAX_LINES = 2_000_000
LONGEST_SILENCE = 60.0
_GZIP = b"\x1f\x8b"


@dataclass
class Body:
    stream: BinaryIO
    size: int
    """Unpacked."""


@asynccontextmanager
async def spooled(request: Request, context: Context, limit: int) -> AsyncIterator[Body]:
    """The whole body, so that a request past a limit is refused before any of it is accepted."""
    if request.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise HTTPException(415, "Content-Encoding: only gzip is read")
    _check_size(int(request.headers.get("content-length", 0)), limit)
    if context.open_bodies.locked():
        raise Unavailable("the service is overloaded: too many requests are sending bodies")
    async with context.open_bodies:
        with tempfile.SpooledTemporaryFile(SMALL_BODY) as spool:
            stream = cast(BinaryIO, spool)
            size = await _receive(request, stream, limit)
            packed = stream.read(len(_GZIP)) == _GZIP
            stream.seek(0)
            if packed:
                stream = cast(BinaryIO, gzip.GzipFile(fileobj=spool, mode="rb"))
            async with context.turn(limit if packed else size):
                size = await context.call(_measure, stream, limit)
            yield Body(io.BufferedReader(cast(io.RawIOBase, stream), SMALL_BODY), size)  # reads lines faster


async def _receive(request: Request, file: BinaryIO, limit: int) -> int:
    size, chunks = 0, request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks), LONGEST_SILENCE):
            size += len(chunk)
            _check_size(size, limit)
            file.write(chunk)
        file.seek(0)
    except TimeoutError:
        raise HTTPException(408, f"body: nothing more arrived for {LONGEST_SILENCE:g} s") from None
    except OSError as error:
        raise Unavailable(f"no room for the request's body: {error.strerror}") from error
    return size


def _measure(stream: BinaryIO, limit: int) -> int:
    """A gzip is unpacked here and again when it is read, which costs less than storing it."""
    size = lines = 0
    try:
        while chunk := stream.read(MEBIBYTE):
            size, lines = size + len(chunk), lines + chunk.count(b"\n")
            _check_size(size, limit)
            if lines + (not chunk.endswith(b"\n")) > MAX_LINES:
                raise HTTPException(413, f"body: over the limit of {MAX_LINES:,} lines; send it in parts")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HTTPException(400, f"body: damaged gzip: {error}") from error
    stream.seek(0)
    return size


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"body: over the limit of {limit // MEBIBYTE} MiB")
