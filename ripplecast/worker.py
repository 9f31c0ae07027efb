"""The loop that turns a topic's records into stored state, with each record's effect made once."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ripplecast.backend import Backend
from ripplecast.checkpoints import Checkpoint, cell_name
from ripplecast.clock import Stream, read_stream
from ripplecast.errors import Stale, Unavailable
from ripplecast.gathering import Gathering
from ripplecast.log import Batch, Consumer, Message, Span, Topic
from ripplecast.service import RETRIES, TICK, WORK_SECONDS, Service, logger
from ripplecast.store import Writes

# A trickle of events is left to gather this long, because a batch costs a few round trips at any size.
SHORTEST_TURN = 0.025
# While there is a backlog, ticks take at most one part in this many of the time.
WORK_PER_TICK = 10
# Events wait during a tick, so after this long a busy worker leaves its other partitions to the next one.
# It still gets round them all in a few ticks, since `wait=true` and the API's measure of lag depend on that.
LONGEST_TICK = 0.01
MOST_TICKS_PER_ROUND = 4
ACKNOWLEDGE_EVERY = 2.0
# A larger batch writes each cascade once for more events. So a busy worker goes on reading for a multiple of
# the CPU that its last batches took, and for the longest time while the stream is far behind in any case.
# One that is keeping up never waits.
GATHERING_PER_WORK = 3
LONGEST_GATHERING = 1.0
FAR_BEHIND_RECORDS = 30_000


class Effects(NamedTuple):
    writes: Writes
    messages: list[Message]


class Handler(Protocol):
    """One partition's logic. It runs in a thread, and is thrown away when a commit fails."""

    @property
    def checkpoint(self) -> Checkpoint: ...

    def process(self, batch: Batch) -> Effects: ...

    def tick(self, stream: Stream, span: Span) -> Effects:
        """Follow the clock. `span` is of the handler's own partition, and was read after `stream`."""


class Assignment(NamedTuple):
    """What a handler is made from."""

    partition: int
    stored: bytes | None
    """The partition's checkpoint."""
    cascade_partitions: int


@dataclass
class _Claim:
    cell: str
    stored: bytes | None
    handler: Handler
    progressed_at: float = field(default_factory=time.monotonic)
    ticked_at: float = -math.inf

    def process(self, batch: Batch) -> Effects:
        effects = self.handler.process(batch)
        self.handler.checkpoint.offset = batch.end
        return effects


class Worker(Service):
    def __init__(
        self, name: str, topic: Topic, backend: Backend, handler: Callable[[Backend, Assignment], Handler]
    ) -> None:
        super().__init__(name, backend)
        self._topic: Topic = topic
        self._new_handler = handler
        self._consumer: Consumer | None = None
        self._claims: dict[int, _Claim] = {}
        self._ticked_at = self._tick_cost = self._work_cost = self._acknowledged_at = 0.0
        self._idle, self._keeping_up, self._far_behind = True, True, False

    def progressed_at(self) -> float:
        return min([super().progressed_at(), *(claim.progressed_at for claim in self._claims.values())])

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            if self._consumer:
                await self._consumer.close()

    async def reset(self) -> None:
        self._claims.clear()

    async def turn(self) -> None:
        began = time.monotonic()
        consumer = self._consumer = self._consumer or await self.backend.log.consumer(self._topic)
        assigned = consumer.assigned()
        self._claims = {number: claim for number, claim in self._claims.items() if number in assigned}
        if unclaimed := assigned - self._claims.keys():
            await self._claim(unclaimed)
        rest = TICK if self._keeping_up else max(TICK, WORK_PER_TICK * self._tick_cost)
        if unclaimed or began - self._ticked_at >= rest:
            await self._tick(math.inf if unclaimed or self._idle else LONGEST_TICK)
        if self._claims.keys() != assigned:
            return

        batches = await self._gather(consumer)
        self._idle, cpu_before = not batches, time.process_time()
        if batches:
            await self._process(batches)
        self._work_cost = time.process_time() - cpu_before
        if began - self._acknowledged_at >= ACKNOWLEDGE_EVERY and self._claims:
            self._acknowledged_at = began
            await consumer.acknowledge(self._positions())
        if (spare := began + SHORTEST_TURN - time.monotonic()) > 0:
            await asyncio.sleep(spare)

    async def _gather(self, consumer: Consumer) -> list[Batch]:
        patience = min(GATHERING_PER_WORK * (self._work_cost - SHORTEST_TURN), LONGEST_GATHERING)
        deadline = time.monotonic() + (LONGEST_GATHERING if self._far_behind else patience)
        gathering = Gathering(self._positions())
        self._keeping_up = True
        while batches := await self._poll(consumer, gathering.positions):
            gathering.add(batches)
            self._keeping_up = gathering.is_small and not self._far_behind
            if self._keeping_up or gathering.full or time.monotonic() >= deadline:
                break
            if gathering.is_trickling:
                await asyncio.sleep(SHORTEST_TURN)
        return list(gathering.batches.values())

    async def _poll(self, consumer: Consumer, positions: dict[int, int]) -> list[Batch]:
        try:
            return await consumer.poll(positions, TICK / 2)
        except Unavailable:
            # Kafka's client rides out outages unseen. From some faults that it reports, it never recovers.
            self._consumer = None
            await consumer.close()
            raise

    async def _commit(self, work: Callable[[], dict[int, Effects]]) -> None:
        """The order that every guarantee rests on.

        1. The handler works out the effects from the stored state, and changes nothing outside itself.
        2. Messages go to the log. If they are sent twice, their readers drop the repeats.
        3. The writes and the new checkpoint go to the store together, unless the checkpoint has changed.

        After a failure at any step, work begins again from whichever checkpoint the store holds.
        The partitions take each step together, so that they share one request to the log.
        """
        effects = await asyncio.to_thread(work)
        if messages := [message for each in effects.values() for message in each.messages]:
            await self.backend.log.append(messages)
        for number, fault in (await asyncio.to_thread(self._write, effects)).items():
            self._drop(number, "stale", str(fault))

    def _write(self, effects: dict[int, Effects]) -> dict[int, Stale]:
        refused = {}
        for number, (writes, _) in effects.items():
            claim = self._claims[number]
            if writes or claim.handler.checkpoint.dump() != claim.stored:
                value = claim.handler.checkpoint.dump_next()
                try:
                    self.backend.store.commit(claim.cell, claim.stored, value, writes)
                    claim.stored = value
                except Stale as fault:
                    refused[number] = fault
        return refused

    async def _process(self, batches: list[Batch]) -> None:
        claims = {batch.partition: self._claims[batch.partition] for batch in batches}
        with WORK_SECONDS.labels(self.name).time():
            await self._commit(
                lambda: {each.partition: claims[each.partition].process(each) for each in batches}
            )
        for claim in claims.values():
            claim.progressed_at = time.monotonic()

    async def _claim(self, partitions: set[int]) -> None:
        cascade_partitions = len(await self.backend.log.spans("reposts"))
        for number in partitions:
            cell = cell_name(self.name, number)
            (stored,) = await asyncio.to_thread(self.backend.store.cells, [cell])
            assignment = Assignment(number, stored, cascade_partitions)
            handler = await asyncio.to_thread(self._new_handler, self.backend, assignment)
            # The first tick stores the new epoch. That fences off the last owner at once, and finds
            # a full store before each retry has sent its batch's messages again.
            handler.checkpoint.dump_next()
            self._claims[number] = _Claim(cell, stored, handler)

    async def _tick(self, longest: float) -> None:
        began = time.monotonic()
        stream = await read_stream(self.backend)
        unread = sum(span.end for span in stream.spans) - sum(stream.read.offsets)
        self._far_behind = unread > FAR_BEHIND_RECORDS
        spans = stream.spans if self._topic == "events" else await self.backend.log.spans(self._topic)
        cells = await asyncio.to_thread(self.backend.store.cells, [c.cell for c in self._claims.values()])
        for (number, claim), stored in zip(list(self._claims.items()), cells, strict=True):
            # An idle worker writes nothing, so this is how it learns that the store was emptied.
            if stored != claim.stored or number >= len(spans):
                self._drop(number, "changed", "its checkpoint or its topic has changed")
                continue
            checkpoint = claim.handler.checkpoint
            if gap := checkpoint.resume(spans[number]):
                logger.warning("%s has a gap in partition %d: %s", self.name, number, gap.reason)
            if checkpoint.offset == spans[number].end:
                claim.progressed_at = time.monotonic()
                checkpoint.close_gaps([] if stream.clock is None else [stream.clock])
        await self._commit(lambda: self._tick_handlers(stream, spans, time.monotonic() + longest))
        self._ticked_at = time.monotonic()
        self._tick_cost = self._ticked_at - began

    def _tick_handlers(self, stream: Stream, spans: list[Span], deadline: float) -> dict[int, Effects]:
        effects = {}
        for number, claim in sorted(self._claims.items(), key=lambda item: item[1].ticked_at):
            effects[number] = claim.handler.tick(stream, spans[number])
            claim.ticked_at = time.monotonic()
            if claim.ticked_at > deadline and MOST_TICKS_PER_ROUND * len(effects) >= len(self._claims):
                break
        return effects

    def _drop(self, number: int, cause: str, reason: str) -> None:
        logger.info("%s will load partition %d again: %s", self.name, number, reason)
        RETRIES.labels(self.name, cause).inc()
        del self._claims[number]

    def _positions(self) -> dict[int, int]:
        return {number: claim.handler.checkpoint.offset for number, claim in self._claims.items()}
