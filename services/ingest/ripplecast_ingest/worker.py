"""The ingest worker: keeps activity and the clock, and passes events on by cascade."""

import time
from collections.abc import Sequence
from itertools import groupby, islice

from ripplecast.activity import ActivityWriter, first_hour_kept
from ripplecast.backend import Backend
from ripplecast.clock import IngestCheckpoint, Stream
from ripplecast.columns import Columns
from ripplecast.dead_letters import dead_letter
from ripplecast.errors import BadRecord
from ripplecast.events import UNTIMED, Parsed, Rejection
from ripplecast.keys import Key, partitions_of
from ripplecast.log import Batch, Message, Span
from ripplecast.packets import MARK, Packet, unpack
from ripplecast.shares import Share, pack_share
from ripplecast.store import Writes
from ripplecast.times import DAY, HOUR, instant
from ripplecast.worker import Assignment, Effects, Worker
from ripplecast_ingest.admission import admit
from ripplecast_ingest.formats import parse

# A record may be an array of a thousand bad items. All are counted.
LETTERS_PER_RECORD = 10


def ingest_worker(backend: Backend) -> Worker:
    return Worker("ingest", "events", backend, IngestHandler)


class IngestHandler:
    def __init__(self, backend: Backend, assignment: Assignment) -> None:
        self.checkpoint = IngestCheckpoint.load(assignment.stored)
        self._store = backend.store
        self._settings = backend.settings
        self._partition = assignment.partition
        self._cascade_partitions = assignment.cascade_partitions
        self._activity = ActivityWriter(backend.store, assignment.partition)

    def process(self, batch: Batch) -> Effects:
        now = time.time()
        reader = _RecordReader(now)
        parsed = admit(self._store, batch.values, 0, reader.read)
        checkpoint, settings = self.checkpoint, self._settings
        columns = Columns.of(parsed.events)

        # Deletes say nothing of when anyone was active, and often carry no time at all.
        actions = ~columns.are("delete")
        times = columns["time"][actions]
        checkpoint.observe(times, columns["user"][actions])
        checkpoint.unconfirmed = [seen for seen in checkpoint.unconfirmed if seen[1] not in reader.erased]
        checkpoint.close_gaps(map(float, times))
        kept_from = 0 if checkpoint.clock is None else first_hour_kept(checkpoint.clock, settings) * HOUR
        timely = actions & (columns["time"] >= kept_from)
        writes = Writes()
        self._activity.add(parsed.events, columns, timely, reader.erased, writes)
        checkpoint.count(
            events=len(parsed.events),
            ignored=parsed.ignored,
            rejected=len(parsed.rejected) + sum(packet.refused for packet in reader.packets.values()),
            too_late=len(times) - int(timely.sum()),
        )

        faults = reader.rejected_earlier
        for index, own in groupby(parsed.rejected, lambda fault: fault.line):
            faults += [(index, fault) for fault in islice(own, LETTERS_PER_RECORD)]
        letters = [
            dead_letter(instant(now), "events", self._partition, batch.offsets[index], fault)
            for index, fault in faults
        ]
        return Effects(writes, letters + self._by_cascade(columns, reader.erased, now))

    def tick(self, stream: Stream, span: Span) -> Effects:
        checkpoint, writes = self.checkpoint, Writes()
        checkpoint.advance_clock([stream.clock])
        checkpoint.confirm(checkpoint.clock)
        checkpoint.live = stream.live
        if checkpoint.clock is not None:
            self._activity.expire(first_hour_kept(checkpoint.clock, self._settings), writes)
            longest = max(self._settings.activity_retention, self._settings.cascade_lifetime)
            checkpoint.forget_days_before(checkpoint.clock - longest - 2 * DAY)
        return Effects(writes, [])

    def _by_cascade(self, events: Columns, erased: set[Key], now: float) -> list[Message]:
        checkpoint = self.checkpoint
        # A delete's tombstone must outlast what it deletes, which may not have been read yet.
        events["time"][events["time"] == UNTIMED] = now if checkpoint.newest is None else checkpoint.newest
        cascades, deletes = events.cascades(), events.are("delete")
        owners = partitions_of(cascades, self._cascade_partitions)
        erasures = list(erased) if self._partition == 0 else []  # every partition has the same ones
        source = self._partition, checkpoint.offset
        messages = []
        for partition in range(self._cascade_partitions):
            own = events.where(
                ((owners == partition) & (cascades != 0)) | deletes
            )  # a delete names no cascade
            if len(own) or erasures:
                records = pack_share(Share(own, erasures, checkpoint.clock, source))
                messages += [Message("reposts", partition, record) for record in records]
        return messages


class _RecordReader:
    """Reads producers' records and Ripplecast's own packets alike, keeping what packets carry besides."""

    def __init__(self, now: float) -> None:
        self._now = now
        self.packets: dict[int, Packet] = {}

    @property
    def erased(self) -> set[Key]:
        return {user for packet in self.packets.values() for user in packet.erased}

    @property
    def rejected_earlier(self) -> list[tuple[int, Rejection]]:
        return [(index, fault) for index, packet in self.packets.items() for fault in packet.rejected]

    def read(self, records: Sequence[bytes | None], first: int) -> Parsed:
        mark = MARK[0]
        packed = {index: each for index, each in enumerate(records, first) if each and each[0] == mark}
        if packed:  # blank records are passed over, and keep the others' numbers right
            records = [b"" if index in packed else each for index, each in enumerate(records, first)]
        parsed = parse(records, self._now, first)
        for index, record in packed.items():
            try:
                packet = self.packets[index] = unpack(record)
            except BadRecord as fault:
                parsed.rejected.append(Rejection(index, str(fault), repr(record[:500])))
            else:
                parsed.events += packet.events
                parsed.ignored += packet.ignored
        return parsed
