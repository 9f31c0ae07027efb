"""The seismic worker: keeps every cascade's state, and the candidates for the ranking."""

import time

import msgspec

from ripplecast.backend import Backend
from ripplecast.clock import Stream
from ripplecast.dead_letters import dead_letter
from ripplecast.errors import BadRecord
from ripplecast.events import Event, Rejection
from ripplecast.forecasts import EARLY_REPOSTS
from ripplecast.keys import Key
from ripplecast.log import Batch, Message, Span
from ripplecast.packets import Packet, unpack
from ripplecast.store import Writes
from ripplecast.times import DAY, instant
from ripplecast.worker import Assignment, Effects, Worker
from ripplecast_seismic.checkpoint import SeismicCheckpoint
from ripplecast_seismic.coverage import Coverage, check_partitions, read_coverage, write_coverage
from ripplecast_seismic.scoring import Scorer
from ripplecast_seismic.writer import CascadeWriter


def seismic_worker(backend: Backend) -> Worker:
    return Worker("seismic", "reposts", backend, SeismicHandler)


class SeismicHandler:
    def __init__(self, backend: Backend, assignment: Assignment) -> None:
        self.checkpoint = SeismicCheckpoint.load(assignment.stored)
        self._settings = backend.settings
        self._partition = assignment.partition
        coverages = read_coverage(backend.store)
        check_partitions(coverages, assignment.cascade_partitions)
        self._stored_coverage = coverages.get(self._partition)
        self._coverage = msgspec.structs.replace(
            self._stored_coverage or Coverage(assignment.cascade_partitions, 0.0),
            horizon=self._settings.horizon,
        )
        self._writer = CascadeWriter(backend.store, self._partition, self.checkpoint.days)
        self._scorer = Scorer(backend, self._partition)
        self._awaited: tuple[Stream, Span] | None = None
        self._reached = self.checkpoint.reflects

    def process(self, batch: Batch) -> Effects:
        packets: list[Packet] = []
        letters: list[Message] = []
        for offset, record in zip(batch.offsets, batch.values, strict=True):
            try:
                packets.append(unpack(record))
            except BadRecord as error:
                fault = Rejection(0, str(error), repr(record and record[:500]))
                letters.append(dead_letter(instant(time.time()), "reposts", self._partition, offset, fault))
        events = [event for packet in packets for event in packet.events]
        self.checkpoint.count(rejected=len(letters))
        self.checkpoint.close_gaps(event.time for event in events if event.kind != "delete")
        writes = self._apply(events, {user for packet in packets for user in packet.erased})
        self.checkpoint.advance_clock(packet.clock for packet in packets)
        self._publish_coverage(writes)
        return Effects(writes, letters)

    def tick(self, stream: Stream, span: Span) -> Effects:
        # A view of the stream holds for this partition once everything sent before it has been read.
        checkpoint = self.checkpoint
        for view, sent in filter(None, (self._awaited, (stream, span))):
            if sent.topic_id == checkpoint.topic_id and sent.end <= checkpoint.offset:
                checkpoint.advance_clock([view.clock])
                self._reached, self._awaited = view.read, None
            elif self._awaited is None:
                self._awaited = view, sent
        self._coverage.silences, self._coverage.gaps = stream.silences, stream.gaps + checkpoint.gaps
        self._advance_coverage()
        writes = self._apply([], set())
        messages: list[Message] = []
        if not writes:  # scoring reads the store, so it waits until nothing is expiring
            messages = self._scorer.score(self._coverage, writes)
            checkpoint.reflects = self._reached
        self._publish_coverage(writes)
        return Effects(writes, messages)

    def _apply(self, events: list[Event], erased: set[Key]) -> Writes:
        update = self._writer.apply(events, erased, self._coverage)
        if events:
            self.checkpoint.count(**update.counts)
        rankable = {key for key, cascade in update.changed.items() if cascade.seen >= EARLY_REPOSTS}
        self._scorer.note(rankable, update.removed, update.writes)
        return update.writes

    def _advance_coverage(self) -> None:
        coverage = self._coverage
        coverage.clock = self.checkpoint.clock
        if coverage.clock is not None:
            coverage.cutoff = max(
                coverage.cutoff, (coverage.clock - self._settings.cascade_lifetime) // DAY * DAY
            )

    def _publish_coverage(self, writes: Writes) -> None:
        self._advance_coverage()
        if self._coverage != self._stored_coverage:
            write_coverage(self._partition, self._coverage, writes)
            self._stored_coverage = msgspec.convert(msgspec.to_builtins(self._coverage), Coverage)
