"""The seismic worker: keeps every cascade's state, and the candidates for the ranking."""

import time

import msgspec
import numpy as np

from ripplecast.backend import Backend
from ripplecast.clock import Stream
from ripplecast.columns import Columns
from ripplecast.dead_letters import dead_letter
from ripplecast.errors import BadRecord
from ripplecast.events import Rejection
from ripplecast.forecasts import EARLY_REPOSTS
from ripplecast.keys import Key, to_array, to_list
from ripplecast.log import Batch, Message, Span
from ripplecast.shares import Share, unpack_share
from ripplecast.store import Writes
from ripplecast.times import DAY, instant
from ripplecast.worker import Assignment, Effects, Worker
from ripplecast_seismic.checkpoint import SeismicCheckpoint
from ripplecast_seismic.coverage import Coverage, check_partitions, read_coverage, write_coverage
from ripplecast_seismic.learning.sample import Sampler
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
        self._sampler = Sampler(backend.store, self._partition, self._coverage)
        self._awaited: tuple[Stream, Span] | None = None
        self._reached = self.checkpoint.reflects

    def process(self, batch: Batch) -> Effects:
        shares: list[Share] = []
        letters: list[Message] = []
        for offset, record in zip(batch.offsets, batch.values, strict=True):
            try:
                shares.append(unpack_share(record))
            except BadRecord as error:
                fault = Rejection(0, str(error), repr(record and record[:500]))
                letters.append(dead_letter(instant(time.time()), "reposts", self._partition, offset, fault))
        events = Columns.joined([share.events for share in shares])
        self.checkpoint.count(rejected=len(letters))
        self.checkpoint.close_gaps(map(float, events["time"][~events.are("delete")]))
        writes = self._apply(events, {user for share in shares for user in share.erased})
        self.checkpoint.advance_clock(share.clock for share in shares)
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
        self._coverage.clock = checkpoint.clock
        unexpired = msgspec.structs.replace(self._coverage)
        self._advance_cutoff()
        writes = self._apply(Columns.of([]), set())
        messages: list[Message] = []
        if not writes:  # scoring reads the store, so it waits until nothing is expiring
            messages = self._scorer.score(self._coverage, writes)
            checkpoint.reflects = self._reached
        self._sampler.gather(unexpired, writes)  # in the same write as the expiry, so it is never too late
        self._publish_coverage(writes)
        return Effects(writes, messages)

    def _apply(self, events: Columns, erased: set[Key]) -> Writes:
        update = self._writer.apply(events, erased, self._coverage)
        keys, cascades = to_array(update.changed), update.changed.values()
        sizes = np.array([cascade.seen for cascade in cascades], np.int64)
        if len(events):
            self.checkpoint.count(**update.counts)
            self._sampler.note(keys, sizes, np.array([cascade.first for cascade in cascades]), update.writes)
        self._scorer.note(set(to_list(keys[sizes >= EARLY_REPOSTS])), update.removed, update.writes)
        return update.writes

    def _advance_cutoff(self) -> None:
        coverage = self._coverage
        if coverage.clock is not None:
            coverage.cutoff = max(
                coverage.cutoff, (coverage.clock - self._settings.cascade_lifetime) // DAY * DAY
            )

    def _publish_coverage(self, writes: Writes) -> None:
        self._coverage.clock = self.checkpoint.clock
        if self._coverage != self._stored_coverage:
            write_coverage(self._partition, self._coverage, writes)
            self._stored_coverage = msgspec.convert(msgspec.to_builtins(self._coverage), Coverage)
