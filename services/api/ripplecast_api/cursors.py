"""A reader's place in a paged list, as text that any replica can read."""

import base64
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import HTTPException, Query
from xxhash import xxh32_digest

from ripplecast_api.faults import Fault

T = TypeVar("T")
After = Annotated[str, Query(max_length=2000, description="The previous page's `next`.")]
EXPIRED: dict[int | str, dict[str, Any]] = {
    410: {"model": Fault, "description": "The cursor has expired. Start again from the first page."}
}


def write_cursor(place: msgspec.Struct, query: object) -> str:
    """`query` holds the parameters that must be the same for every page."""
    packed = msgspec.msgpack.encode(place)
    return base64.urlsafe_b64encode(_checksum(packed, query) + packed).decode().rstrip("=")


def read_cursor(cursor: str, query: object, kind: type[T]) -> T:
    try:
        raw = base64.urlsafe_b64decode(cursor + "==")
        if raw[:4] == _checksum(raw[4:], query):
            return msgspec.msgpack.decode(raw[4:], type=kind)
    except (ValueError, msgspec.DecodeError):
        pass
    raise HTTPException(
        422, "after: not a cursor of this query; send `next` unchanged, with the first page's parameters"
    )


def expired(why: str) -> HTTPException:
    return HTTPException(410, f"after: {why}; start again from the first page")


def _checksum(packed: bytes, query: object) -> bytes:
    return xxh32_digest(packed + msgspec.msgpack.encode(query))
