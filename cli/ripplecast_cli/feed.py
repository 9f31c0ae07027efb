"""`ripplecast feed`."""

import asyncio
import math
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path

import msgspec

from ripplecast.errors import RipplecastError
from ripplecast.events import Parsed
from ripplecast.settings import Settings
from ripplecast.times import format_duration
from ripplecast_cli.destinations import Patient, open_destination
from ripplecast_cli.pacing import Pace
from ripplecast_cli.reading import STDIN, read_files, stdin
from ripplecast_cli.terminal import Advance, note, parse_start, progress, report_rejections
from ripplecast_ingest.formats import parse
from ripplecast_ingest.sources import jetstream, pipes
from ripplecast_ingest.sources.jetstream_cursor import Cursor, CursorFile
from ripplecast_ingest.sources.tables import table_events

Records = AsyncGenerator[list[bytes], None]


def feed_sources(
    settings: Settings,
    sources: Sequence[str],
    url: str | None,
    speed: float | None,
    start: str | None,
    backfill: float | None,
    cursors: Path | None,
) -> None:
    """Print the totals as JSON. Fails if it is interrupted, or the service refuses events that were read."""
    if speed is not None and not 0 < speed < math.inf:
        raise RipplecastError("--speed: must be more than 0")
    source: Parsed | Records | _Jetstream
    if any(each.startswith(("ws://", "wss://")) for each in sources):
        if len(sources) > 1:
            raise RipplecastError("a Jetstream address must be the only source")
        source = _Jetstream(sources[0], backfill, cursors)
    elif backfill is not None or cursors is not None:
        raise RipplecastError("--backfill and --cursors are only for a Jetstream address")
    elif list(sources) == [STDIN] and not stdin().seekable() and stdin().peek().startswith(b'{"'):
        source = pipes.follow(stdin())
    else:
        source = _sorted_events(
            [Path(each) for each in sources], None if start is None else parse_start(start)
        )

    feeder = _Feeder(Pace(speed))
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(feeder.run(settings, url, source))
    except KeyboardInterrupt:
        if isinstance(source, Parsed):  # a live source has no other way to end
            raise
    print(msgspec.json.encode(feeder.totals).decode())
    sys.stdout.flush()
    if feeder.refusals:
        reason, _ = feeder.refusals.most_common(1)[0]
        raise RipplecastError(f"the service refused some events: {reason}")


def _sorted_events(paths: Sequence[Path], start: float | None) -> Parsed:
    contents = read_files(paths)
    parsed = contents.parsed
    if contents.cascades:
        if start is None:  # a table has no dates, so by default its last repost was just now
            start = math.floor(time.time() - max(rows.seconds[-1] for rows in contents.cascades.values()))
        parsed.events += table_events(contents.cascades, max(start, 0))
        parsed.events.sort(key=lambda event: event.time)
    return parsed


class _Jetstream:
    def __init__(self, url: str, backfill: float | None, cursors: Path | None) -> None:
        self._address = jetstream.Address(url)
        if backfill and self._address.cursor:
            raise RipplecastError("--backfill: the address already has a cursor; give one or the other")
        self._backfill = backfill
        # Not under the working folder: a restart from another one must find its cursor.
        state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
        self._folder = cursors or state / "ripplecast"

    def follow(self, destination: str) -> Records:
        file = CursorFile(self._folder, self._address.name, destination)
        return jetstream.follow(self._address, self._address.cursor or self._start(file), file)

    def _start(self, file: CursorFile) -> Cursor | None:
        if stored := file.read():
            ago = f", {format_duration(max(time.time() - stored.time, 0))} back" if stored.time else ""
            note(f"Resuming from {file.path}{ago}" + ("; --backfill is not used" if self._backfill else ""))
            return stored
        return Cursor.at(time.time() - self._backfill) if self._backfill else None


class _Feeder:
    def __init__(self, pace: Pace) -> None:
        self.totals = {"accepted": 0, "ignored": 0, "rejected": 0}
        self.refusals: Counter[str] = Counter()
        self._pace = pace

    async def run(self, settings: Settings, url: str | None, source: Parsed | Records | _Jetstream) -> None:
        async with open_destination(settings, url) as destination:
            if isinstance(source, Parsed):
                with progress("Sending") as advance:
                    await self._send(source, destination, advance)
            elif isinstance(source, _Jetstream):
                await self._follow(source.follow(destination.name), "Jetstream", destination, has_cursor=True)
            else:
                await self._follow(source, "stdin", destination, has_cursor=False)
            with progress("Waiting for the workers"):
                await destination.settle()

    async def _follow(self, source: Records, name: str, destination: Patient, has_cursor: bool) -> None:
        line = 1
        with progress("Sending") as advance:
            async with aclosing(source):
                async for records in source:
                    parsed = parse(records, time.time(), line)
                    line += len(records)
                    for rejection in parsed.rejected:
                        rejection.source = name
                    report_rejections(parsed.rejected)
                    accepted = self.totals["accepted"]
                    await self._send(parsed, destination, lambda done, _: advance(done, None))
                    if has_cursor and parsed.events and self.totals["accepted"] == accepted:
                        return  # The service takes none of this stream, so the cursor must not pass it.

    async def _send(self, parsed: Parsed, destination: Patient, advance: Advance) -> None:
        self.totals["ignored"] += parsed.ignored
        self.totals["rejected"] += len(parsed.rejected)
        async for events in self._pace.batches(parsed.events):
            receipt = await destination.send(events)
            self.totals["accepted"] += receipt.accepted
            self.totals["rejected"] += receipt.rejected
            self.refusals.update(error.reason for error in receipt.errors)
            advance(self.totals["accepted"], len(parsed.events))
