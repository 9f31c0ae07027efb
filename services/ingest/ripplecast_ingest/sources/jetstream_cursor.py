"""How far a Jetstream has been read, and the file that keeps that across restarts."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from ripplecast.errors import BadRecord, RipplecastError
from ripplecast_ingest.formats.times import required_time

OVERLAP = 5
"""Seconds that are read again, as messages of the first wire format are only roughly in order of time."""
FIRST_TIME = 10**15
"""A cursor this large is a time in microseconds, and a smaller one is a `seq`."""

_log = logging.getLogger(__name__)


class Cursor(msgspec.Struct, frozen=True):
    value: Annotated[int, msgspec.Meta(ge=0)]
    """What the server is asked for."""
    reached: Annotated[float, msgspec.Meta(ge=0, le=10**11)] | None = None
    """The time of the message that gave it, if one did."""

    @classmethod
    def at(cls, moment: float) -> "Cursor":
        return cls(max(round(moment * 10**6), FIRST_TIME))

    @property
    def time(self) -> float | None:
        """When in the stream this is, if that is known."""
        return self.reached or (self.value / 10**6 if self.value > FIRST_TIME else None)

    def moved_to(self, later: "Cursor") -> "Cursor":
        # A time never goes back, or a run of short connections would creep into the past.
        return self if self.reached and FIRST_TIME < later.value < self.value else later


class _Message(msgspec.Struct):
    time_us: int | None = None
    seq: Annotated[int, msgspec.Meta(ge=0, lt=FIRST_TIME)] | None = None
    time: str | None = None
    payload: "_Message | None" = None


_decode_message = msgspec.json.Decoder(_Message).decode


def first_cursor(messages: Iterable[bytes]) -> Cursor | None:
    """One that replays the first message with a place in the stream. A stray future date has none."""
    for data in messages:
        try:
            message = _decode_message(data)
            message = message.payload or message
            moment = required_time(message.time_us or message.time, "time", time.time())
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, BadRecord):
            continue
        if message.time_us:
            return Cursor(max(message.time_us - OVERLAP * 10**6, 0), moment)
        if message.seq is not None:
            return Cursor(message.seq, moment)  # Inclusive, so one message overlaps.
    return None


class _Stored(msgspec.Struct):
    source: str
    destination: str
    cursor: Cursor


class CursorFile:
    """The cursor of one source and one destination."""

    def __init__(self, folder: Path, source: str, destination: str) -> None:
        self._pair = source, destination
        self.path = folder / f"{hashlib.sha256(msgspec.json.encode(self._pair)).hexdigest()[:16]}.json"
        self._failing = False

    def read(self) -> Cursor | None:
        if not os.access(self.path, os.F_OK):  # Unlike exists(), this is quiet about a closed folder.
            return None
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=_Stored).cursor
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise RipplecastError(f"{self.path} holds no cursor; delete it to start afresh") from None

    def write(self, cursor: Cursor) -> None:
        """Whole or not at all. A failure is only reported: stopping would lose more of the stream."""
        draft = self.path.with_suffix(f".{os.getpid()}.tmp")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(_Stored(*self._pair, cursor)))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        except OSError as error:
            if not self._failing:
                _log.warning(
                    "Cannot store the cursor (%s), so a restart may leave a gap; see --cursors", error
                )
            self._failing = True
        else:
            self._failing = False
