"""How a worker shares a turn among its partitions."""

import pytest

from ripplecast import worker
from ripplecast.backend import open_backend
from ripplecast.checkpoints import Checkpoint, cell_name
from ripplecast.log import Batch, Message
from ripplecast.settings import Settings
from ripplecast.store import Writes
from ripplecast.worker import Effects, Worker
from tests.harness import on_servers

PARTITIONS = range(3)


class Counting(Worker):
    def __init__(self, backend):
        super().__init__("counting", "events", backend, lambda _, given: Counter(given, self.ticked))
        self.ticked = []

    async def feed(self):
        await self.backend.log.append([Message("events", number, b"x") for number in PARTITIONS])

    def stored_counts(self):
        cells = self.backend.store.cells([cell_name(self.name, number) for number in PARTITIONS])
        return [Checkpoint.load(cell).counts.get("records") for cell in cells]


class Counter:
    def __init__(self, assignment, ticked):
        self.checkpoint = Checkpoint.load(assignment.stored)
        self._partition, self._ticked = assignment.partition, ticked

    def process(self, batch):
        self.checkpoint.count(records=len(batch.values))
        return Effects(Writes(), [])

    def tick(self, stream, span):
        self._ticked.append(self._partition)
        return Effects(Writes(), [])


@pytest.fixture
async def counting(kafka, redis_server):
    """A worker that has claimed every partition."""
    async with open_backend(
        Settings(**on_servers(kafka, redis_server), partitions=len(PARTITIONS))
    ) as backend:
        counting = Counting(backend)
        while len(counting.ticked) < len(PARTITIONS):
            await counting.turn()
        counting.ticked.clear()
        yield counting
        counting.stopping.set()
        await counting.run()


@pytest.mark.parametrize(("ticks_per_round", "each_tick"), [(3, 1), (2, 2)])
async def test_a_busy_worker_with_slow_ticks_takes_its_partitions_in_turn(
    counting, monkeypatch, ticks_per_round, each_tick
):
    monkeypatch.setattr(worker, "MOST_TICKS_PER_ROUND", ticks_per_round)
    for name in ("LONGEST_TICK", "WORK_PER_TICK"):
        monkeypatch.setattr(worker, name, 0)
    turns = []
    while len(turns) < 2 * len(PARTITIONS):
        busy = not counting._idle
        await counting.feed()
        await counting.turn()
        if busy and counting.ticked:
            turns.append(counting.ticked.copy())
        elif counting.ticked:  # an idle worker ticks them all
            turns.clear()
        counting.ticked.clear()
    assert {len(turn) for turn in turns} == {each_tick}
    order = [number for turn in turns for number in turn]
    assert sorted(order[:3]) == list(PARTITIONS)
    assert order == order[:3] * 2 * each_tick


async def test_a_stale_partition_does_not_undo_the_others_of_its_turn(counting):
    store, cell = counting.backend.store, cell_name("counting", 1)
    store.commit(cell, *store.cells([cell]), Checkpoint().dump_next(), Writes())
    await counting._process([Batch(number, [b"x"], [0], 1) for number in PARTITIONS])
    assert counting.stored_counts() == [1, None, 1]
    assert counting._claims.keys() == {0, 2}


async def test_a_poll_gets_all_that_has_arrived_since_the_last(counting):
    async def ends_after(position):
        while not (batches := await counting._consumer.poll({0: position, 1: 0, 2: 0}, 0.1)):
            pass
        return [batch.end for batch in batches]

    record = [Message("events", 0, b"x")]
    await counting.backend.log.append(record)
    assert await ends_after(0) == [1]
    for _ in range(5):
        await counting.backend.log.append(record)
    assert await ends_after(1) == [6]


@pytest.mark.parametrize(("size", "waits"), [(1, False), (2**18, True)])
async def test_after_a_slow_batch_a_worker_waits_for_more_only_if_much_has_arrived(counting, size, waits):
    polls = [[Batch(0, [bytes(size)], [0], 1)], [Batch(0, [b"later"], [1], 2)], []]

    async def poll(consumer, positions):
        return polls.pop(0)

    counting._poll, counting._work_cost = poll, 10.0
    (batch,) = await counting._gather(counting._consumer)
    assert batch.end == (2 if waits else 1)
