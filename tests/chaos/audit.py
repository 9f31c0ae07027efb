"""What the log itself shows of a run."""

from collections import Counter
from collections.abc import AsyncIterator

from ripplecast.log import Log, Topic
from ripplecast.packets import MARK, unpack
from ripplecast.shares import unpack_share


async def records(log: Log, topic: Topic) -> AsyncIterator[tuple[int, bytes]]:
    """Every record, with its partition. The workers must have stopped, because this joins their group."""
    spans = await log.spans(topic)
    assert all(span.start == 0 for span in spans), f"{topic} has been trimmed"
    positions = dict.fromkeys(range(len(spans)), 0)
    consumer = await log.consumer(topic)
    try:
        while list(positions.values()) != [span.end for span in spans]:
            for batch in await consumer.poll(positions, 0.1):
                positions[batch.partition] = batch.end
                for value in batch.values:
                    yield batch.partition, value
    finally:
        await consumer.close()


async def count_events(log: Log) -> int:
    count = 0
    async for _, record in records(log, "events"):
        count += len(unpack(record).events) if record.startswith(MARK) else 1
    return count


async def count_redeliveries(log: Log) -> int:
    """How many batches ingest passed on more than once.

    A large share of a batch is split over several packets, but only a repeat begins with the same event.
    """
    packets = Counter()
    async for partition, record in records(log, "reposts"):
        share = unpack_share(record)
        packets.update(
            (share.source, partition, *row) for row in share.events.rows[["id", "kind"]][:1].tolist()
        )
    return len({source for (source, *_), times in packets.items() if times > 1})
