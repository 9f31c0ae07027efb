"""The stream's clock, which every service works out alike from what ingest has read."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from ripplecast.backend import Backend
from ripplecast.checkpoints import Checkpoint, Gap, Offsets, cell_name
from ripplecast.keys import Key, Keys, to_list
from ripplecast.log import Span
from ripplecast.silences import ActiveDays, Silence, note_time, note_times, silences
from ripplecast.times import DAY, MINUTE

MAX_STEP = 7 * DAY
USERS_TO_CONFIRM = 3
LIVE_WITHIN = 5 * MINUTE
MAX_UNCONFIRMED = 2000

Sighting = tuple[float, Key]


class IngestCheckpoint(Checkpoint):
    newest: float | None = None
    """The latest event time in this partition that is believed."""
    days: ActiveDays = {}
    unconfirmed: list[Sighting] = []
    """Events that are too far ahead to be believed yet."""
    live: bool = False

    def observe(self, times: NDArray[np.float64], users: Keys) -> None:
        """Take in the times of a batch."""
        note_times(self.days, times)
        trusted = _latest((self.newest, self.clock))
        if len(times) and trusted is not None and times.max() <= trusted + MAX_STEP:
            self.newest = _latest((self.newest, float(times.max())))
        elif len(times):
            self.unconfirmed += zip(times.tolist(), to_list(users), strict=True)
            trusted = believed(trusted, self.unconfirmed)
        self.confirm(trusted)
        self.unconfirmed = _thinned(self.unconfirmed)

    def forget_days_before(self, moment: float) -> None:
        self.days = {day: span for day, span in self.days.items() if span[1] >= moment}

    def confirm(self, trusted: float | None) -> None:
        """Believe the events that are now within a step of a trusted time."""
        if trusted is not None:
            near = (moment for moment, _ in self.unconfirmed if moment <= trusted + MAX_STEP)
            self.newest = _latest((self.newest, *near))
            self.unconfirmed = [seen for seen in self.unconfirmed if seen[0] > trusted + MAX_STEP]


def believed(trusted: float | None, sightings: Iterable[Sighting]) -> float | None:
    """The latest time that can be reached from `trusted` by short steps, and by confirmed long ones."""
    witnesses: dict[Key, float] = {}
    for moment, user in sorted(sightings):
        if trusted is not None and moment <= trusted + MAX_STEP:
            trusted = max(trusted, moment)
            continue
        witnesses = {other: when for other, when in witnesses.items() if moment - when <= MAX_STEP}
        witnesses[user] = moment
        if len(witnesses) >= USERS_TO_CONFIRM:
            trusted = moment
    return trusted


def _thinned(sightings: list[Sighting]) -> list[Sighting]:
    """Each user's first and last of a day, which is all that a chain of steps needs."""
    users: dict[Key, ActiveDays] = {}
    for moment, user in sightings:
        note_time(users.setdefault(user, {}), moment)
    kept = [(moment, user) for user, days in users.items() for span in days.values() for moment in set(span)]
    return kept[-MAX_UNCONFIRMED:]


@dataclass(frozen=True)
class Stream:
    """The stream as ingest has read it so far."""

    clock: float | None
    live: bool
    silences: list[Silence]
    gaps: list[Gap]
    read: Offsets
    spans: list[Span]
    checkpoints: list[IngestCheckpoint]


async def read_stream(backend: Backend) -> Stream:
    names = [cell_name("ingest", number) for number in range(await backend.log.partitions("events"))]
    # Checkpoints first: whatever was sent before the events that they cover is then in the spans.
    stored = await asyncio.to_thread(backend.store.cells, names)
    spans = await backend.log.spans("events")
    stored += [None] * (len(spans) - len(stored))
    return stream_from([IngestCheckpoint.load(cell) for cell in stored[: len(spans)]], spans, time.time())


def stream_from(checkpoints: list[IngestCheckpoint], spans: list[Span], wall: float) -> Stream:
    positions = [checkpoint.position(span) for checkpoint, span in zip(checkpoints, spans, strict=True)]
    behind = [
        checkpoint
        for checkpoint, position, span in zip(checkpoints, positions, spans, strict=True)
        if position < span.end
    ]
    reached = _latest(checkpoint.clock for checkpoint in checkpoints)
    trusted = _latest((reached, *(checkpoint.newest for checkpoint in checkpoints)))
    sightings = [seen for checkpoint in checkpoints for seen in checkpoint.unconfirmed]
    if trusted is None and sightings:
        trusted = median_low(moment for moment, _ in sightings)
    clock = believed(trusted, sightings)
    for checkpoint in behind:
        held_at = checkpoint.newest
        if held_at is None:
            held_at = min((moment for moment, _ in checkpoint.unconfirmed), default=None)
        clock = None if clock is None or held_at is None else min(clock, held_at)
    # A producer whose clock runs fast must not age every cascade.
    clock = _latest((None if clock is None else min(clock, wall), reached))
    live = any(checkpoint.live for checkpoint in checkpoints)
    live = live or (clock is not None and clock >= wall - LIVE_WITHIN)
    clock = _latest((clock, wall)) if live and not behind else clock
    return Stream(
        clock=clock,
        live=live,
        silences=silences((checkpoint.days for checkpoint in checkpoints), clock),
        gaps=[gap for checkpoint in checkpoints for gap in checkpoint.gaps],
        read=Offsets(spans[0].topic_id, positions),
        spans=spans,
        checkpoints=checkpoints,
    )


def _latest(times: Iterable[float | None]) -> float | None:
    return max((moment for moment in times if moment is not None), default=None)
