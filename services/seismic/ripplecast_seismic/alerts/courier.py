"""Takes the feed's alerts to one destination, in order and at least once."""

import asyncio
import contextlib
import time
from abc import abstractmethod
from collections import Counter as Tally

import msgspec
from prometheus_client import Counter

from ripplecast.backend import Backend
from ripplecast.checkpoints import Versioned
from ripplecast.errors import Stale, Unavailable
from ripplecast.log import Message
from ripplecast.service import TICK, Service, logger
from ripplecast.store import Writes
from ripplecast_seismic.alerts.feed import Alert, Record, read_records, sequences_after, to_alerts

LEASE_SECONDS = 20.0
"""How long other replicas leave a destination to the one that is sending."""
FIRST_WAIT, LONGEST_WAIT = 1.0, 300.0
OUTCOMES = ("delivered", "retried", "refused", "expired", "withdrawn")

DELIVERIES = Counter(
    "ripplecast_alert_deliveries", "Attempts to deliver an alert, by outcome.", ["destination", "outcome"]
)


class TryLater(Exception):
    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Cursor(Versioned):
    after: int = 0
    """Every alert up to this one has been dealt with."""
    failures: int = 0
    not_before: float = 0.0
    """By the wall clock. It is both the back-off, and the lease of a replica that is sending."""


class Courier(Service):
    batch: int
    """The most alerts that it sends at a time."""

    def __init__(self, backend: Backend, destination: str) -> None:
        super().__init__("alerts", backend)
        self.destination = destination
        self._store = backend.store
        self._cell = f"alerts:cursor:{destination}"
        for outcome in OUTCOMES:
            DELIVERIES.labels(destination, outcome)

    @abstractmethod
    async def send(self, alerts: list[Alert]) -> str:
        """Returns the outcome, or raises TryLater."""

    def choose(self, records: dict[int, Record], outcomes: Tally[str]) -> dict[int, Record]:
        """The records to send. Any that it gives up on are counted in `outcomes`."""
        return records

    async def reset(self) -> None:
        """Nothing is kept between turns."""

    async def turn(self) -> None:
        with contextlib.suppress(Stale):  # another replica was quicker
            if await self._deliver():
                return
        await self.pause(TICK)

    async def _deliver(self) -> bool:
        """False if there was nothing to do.

        1. Take the lease, by a write that is refused if the cursor has changed.
        2. Send.
        3. Move the cursor, or back off. After a crash before this, the same alerts are sent again.
        """
        stored, cursor, sequences = await asyncio.to_thread(self._look)
        if not sequences:
            return False
        outcomes = Tally(expired=sequences[0] - cursor.after - 1 if stored else 0)
        alerts = await asyncio.to_thread(self._next_batch, sequences, outcomes)
        if alerts:
            cursor.not_before = time.time() + LEASE_SECONDS
            stored = await self._write(stored, cursor)
        try:
            if alerts:
                outcomes[await self.send(alerts)] += len(alerts)
            cursor = Cursor(after=sequences[-1])
        except TryLater as fault:
            wait = min(max(FIRST_WAIT * 2 ** min(cursor.failures, 30), fault.seconds), LONGEST_WAIT)
            logger.warning("alerts to %s will be sent again in %g s: %s", self.destination, wait, fault)
            outcomes["retried"] += len(alerts)
            cursor = Cursor(
                after=alerts[0].sequence - 1, failures=cursor.failures + 1, not_before=time.time() + wait
            )
        await self._write(stored, cursor)
        for outcome, count in outcomes.items():
            DELIVERIES.labels(self.destination, outcome).inc(count)
        return True

    def _look(self) -> tuple[bytes | None, Cursor, range]:
        (stored,) = self._store.cells([self._cell])
        cursor = Cursor.load(stored)
        if time.time() < cursor.not_before:
            return stored, cursor, range(0)
        return stored, cursor, sequences_after(self._store, cursor.after, self.batch)

    def _next_batch(self, sequences: range, outcomes: Tally[str]) -> list[Alert]:
        records = read_records(self._store, sequences)
        chosen = self.choose(records, outcomes)
        alerts = to_alerts(self._store, chosen)
        outcomes["expired"] += len(sequences) - len(records)
        outcomes["withdrawn"] += len(chosen) - len(alerts)
        return alerts

    async def _write(self, stored: bytes | None, cursor: Cursor) -> bytes:
        value = cursor.dump_next()
        await asyncio.to_thread(self._store.commit, self._cell, stored, value, Writes())
        return value


class TopicCourier(Courier):
    batch = 1000

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "topic")

    async def send(self, alerts: list[Alert]) -> str:
        try:
            await self.backend.log.append(
                [Message("alerts", 0, msgspec.json.encode(each)) for each in alerts]
            )
        except Unavailable as fault:
            raise TryLater(str(fault)) from fault
        return "delivered"
