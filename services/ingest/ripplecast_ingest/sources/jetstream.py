"""Follows a Bluesky Jetstream server, across disconnects and restarts."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus, InvalidURI
from websockets.frames import CloseCode
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from ripplecast.errors import RipplecastError
from ripplecast.events import MAX_RECORD_BYTES
from ripplecast.times import format_duration, instant
from ripplecast_ingest.formats.bluesky import POSTS, REPOSTS
from ripplecast_ingest.sources.jetstream_cursor import FIRST_TIME, OVERLAP, Cursor, CursorFile, first_cursor

BATCH_SECONDS = 0.2
BATCH_MESSAGES = 2000
STALL_SECONDS = 60.0
"""A server can go on answering pings after its stream has stopped."""
SHORTEST_GAP = 2 * OVERLAP
FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0
FIRST_CONTACT_ATTEMPTS = 3
"""An address that has never answered is more likely mistyped than down."""

_WORTH_RETRYING = (408, 425, 429)
_SIZE_LIMIT = ("maxMessageSizeBytes", str(MAX_RECORD_BYTES))

_log = logging.getLogger(__name__)


class Address:
    def __init__(self, url: str) -> None:
        try:
            parse_uri(url)
            parts = urlsplit(url)
        except (InvalidURI, ValueError):
            raise RipplecastError(
                "not a Jetstream address: use the form wss://jetstream2.us-east.bsky.network/subscribe"
            ) from None
        self._parts = parts._replace(path="/subscribe") if parts.path in ("", "/") else parts
        self.host = parts.netloc.rpartition("@")[2]  # Without a password, as it goes in the log.
        newer = "/xrpc/" in parts.path
        self.subprotocols = [Subprotocol("xrpc.v1.json")] if newer else None

        query = parse_qsl(parts.query)
        chosen = dict(query)
        if chosen.get("compress") == "true" or "zstdDictionary" in chosen:
            raise RipplecastError("Jetstream's zstd frames are not read: take that option out of the address")
        if "collections" not in chosen and "wantedCollections" not in chosen:
            query += [("collections" if newer else "wantedCollections", name) for name in (POSTS, REPOSTS)]
        self._query = [pair for pair in query if pair[0] != "cursor"]
        self.name = f"{self.host}{self._parts.path}?{urlencode(sorted(self._query))}"
        """The same for every address of one stream."""

        cursor = chosen.get("cursor")
        if cursor is not None and not (cursor.isdecimal() and len(cursor) <= len(str(FIRST_TIME))):
            raise RipplecastError("the address's cursor must be a `seq`, or a Unix time in microseconds")
        self.cursor = None if cursor is None else Cursor(int(cursor))

    def url(self, cursor: Cursor | None) -> str:
        query = self._query if cursor is None else [*self._query, ("cursor", str(cursor.value))]
        return self._parts._replace(query=urlencode(query)).geturl()

    def leave_out_oversized(self) -> None:
        """Otherwise the message that ended one connection would end every one."""
        if _SIZE_LIMIT in self._query:
            raise RipplecastError(f"{self.host} keeps sending a message of over {MAX_RECORD_BYTES:,} bytes")
        self._query.append(_SIZE_LIMIT)


async def follow(
    address: Address, cursor: Cursor | None, file: CursorFile
) -> AsyncGenerator[list[bytes], None]:
    """Yield batches of raw messages without end, from `cursor` or else from the live end.

    Ask for the next batch only once the last is durable, because that moves the stored cursor past it.
    After a disconnect or a restart, a few messages come twice.
    """
    delay, attempts = FIRST_DELAY, 0
    has_answered = cursor is not None and cursor.reached is not None
    while True:
        attempts += 1
        try:
            async with connect(
                address.url(cursor), subprotocols=address.subprotocols, max_size=MAX_RECORD_BYTES
            ) as connection:
                has_answered = True
                expected = cursor.time if cursor else None
                # Where the stream began is stored too, or a crash before its first batch would leave a gap.
                cursor = cursor or Cursor.at(time.time() - OVERLAP)
                file.write(cursor)
                while True:
                    batch = await _receive_batch(connection)
                    if first := first_cursor(batch):
                        _report_gap(expected, first)
                        expected = None
                        if cursor.reached is None:  # Until now it rested on our clock, not the server's.
                            file.write(first)
                    yield batch
                    if last := first_cursor(reversed(batch)):
                        before, cursor = cursor, cursor.moved_to(last)
                        file.write(cursor)
                        if cursor != before:
                            delay = FIRST_DELAY
        except InvalidStatus as refusal:
            cursor = _after_refusal(refusal, address, cursor)
            has_answered = True
            cause = f"HTTP {refusal.response.status_code}"
        except (ConnectionClosed, InvalidHandshake, OSError, EOFError) as error:
            cause = str(error) or type(error).__name__
            if not has_answered and attempts >= FIRST_CONTACT_ATTEMPTS:
                raise RipplecastError(f"cannot reach Jetstream at {address.host}: {cause}") from None
            if (
                isinstance(error, ConnectionClosed)
                and error.sent
                and error.sent.code == CloseCode.MESSAGE_TOO_BIG
            ):
                address.leave_out_oversized()
        except (InvalidURI, ValueError):
            raise RipplecastError(f"{address.host} is, or redirects to, no WebSocket address") from None
        _log.warning("No connection to Jetstream at %s (%s); trying again", address.host, cause)
        await asyncio.sleep(delay * random.uniform(0.5, 1.0))
        delay = min(2 * delay, LONGEST_DELAY)


async def _receive_batch(connection: ClientConnection) -> list[bytes]:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            batch = [await connection.recv(decode=False)]
    except TimeoutError:
        raise TimeoutError(f"it sent nothing for {format_duration(STALL_SECONDS)}") from None
    try:
        async with asyncio.timeout(BATCH_SECONDS):
            while len(batch) < BATCH_MESSAGES:
                batch.append(await connection.recv(decode=False))
    except (TimeoutError, ConnectionClosed):
        pass  # A closed connection raises again at the next call, once this batch is handed on.
    return batch


def _report_gap(expected: float | None, first: Cursor) -> None:
    """Asked for a time that it no longer keeps, a server starts later, and may not say so."""
    if expected and first.reached and first.reached - expected > SHORTEST_GAP:
        _log.warning(
            "Jetstream sent nothing from %s to %s: it no longer keeps that, or the stream was quiet",
            *(f"{instant(moment):%Y-%m-%dT%H:%M:%SZ}" for moment in (expected, first.reached)),
        )


def _after_refusal(refusal: InvalidStatus, address: Address, cursor: Cursor | None) -> Cursor | None:
    """The cursor to try next. Raises unless trying again can help."""
    status = refusal.response.status_code
    body = " ".join(bytes(refusal.response.body or b"")[:200].decode(errors="replace").split())
    if status >= 500 or status in _WORTH_RETRYING:
        return cursor
    if "CursorTooOld" in body and cursor and cursor.value != FIRST_TIME:
        _log.warning("Jetstream no longer has our position; messages up to its oldest one are lost")
        return Cursor(FIRST_TIME, cursor.reached)  # A time is moved up to the oldest message kept.
    raise RipplecastError(f"Jetstream at {address.host} refused with HTTP {status} {body}".rstrip())
