"""Moves alerts from the outbox to the feed, and keeps the feed within its bounds."""

import asyncio
import contextlib
import time
from typing import get_args

import msgspec
from prometheus_client import Counter

from ripplecast.backend import Backend
from ripplecast.errors import Stale
from ripplecast.service import TICK, Service
from ripplecast.store import Writes
from ripplecast_seismic.alerts.feed import CELL, OUTBOX, TABLE, Extent, decode_record
from ripplecast_seismic.alerts.rulebook import forget_erased_authors
from ripplecast_seismic.alerts.rules import Kind
from ripplecast_seismic.coverage import read_coverage

MAX_KEPT = 10_000
# A burst enters the feed by parts, so that its readers can keep up before it pushes itself out.
MAX_PER_TURN = 500
SECONDS_BETWEEN_ERASURES = 2.0

FIRED = Counter("ripplecast_alerts_fired", "Alerts that rules have fired.", ["kind"])


class Collector(Service):
    """Any number may run: each write is refused unless the feed is as the writer read it."""

    def __init__(self, backend: Backend) -> None:
        super().__init__("alerts", backend)
        self._store = backend.store
        self._erasures_due = 0.0
        for kind in get_args(Kind):
            FIRED.labels(kind)

    async def reset(self) -> None:
        """Nothing is kept between turns."""

    async def turn(self) -> None:
        with contextlib.suppress(Stale):
            await asyncio.to_thread(self._collect)
        if time.monotonic() >= self._erasures_due:
            await asyncio.to_thread(forget_erased_authors, self._store)
            self._erasures_due = time.monotonic() + SECONDS_BETWEEN_ERASURES
        await self.pause(TICK)

    def _collect(self) -> None:
        (stored,) = self._store.cells([CELL])
        extent, writes = Extent.load(stored), Writes()
        self._expire(extent, writes)
        waiting = map(decode_record, self._store.table(OUTBOX).values())
        records = sorted(waiting, key=lambda record: record.fired_at)[:MAX_PER_TURN]
        for record in records:
            if record.webhooks is None:
                record.webhooks = list(self.backend.settings.webhook_urls)
            extent.last += 1
            writes.puts[TABLE][b"%d" % extent.last] = msgspec.msgpack.encode(record)
            writes.removals[OUTBOX].append(record.id.encode())
        while extent.last - extent.first >= MAX_KEPT:
            writes.removals[TABLE].append(b"%d" % extent.first)
            extent.first += 1
        if extent != Extent.load(stored):
            self._store.commit(CELL, stored, extent.dump_next(), writes)
        for record in records:
            FIRED.labels(record.kind).inc()

    def _expire(self, extent: Extent, writes: Writes) -> None:
        if extent.first > extent.last:
            return
        cutoff = min((coverage.cutoff for coverage in read_coverage(self._store).values()), default=0.0)
        if cutoff <= extent.cutoff:
            return
        extent.cutoff, extent.first = cutoff, extent.last + 1
        for sequence, value in self._store.table(TABLE).items():
            as_of = decode_record(value).forecast.as_of
            if as_of and as_of.timestamp() >= cutoff:
                extent.first = min(extent.first, int(sequence))
            else:
                writes.removals[TABLE].append(sequence)
