"""The stream that every contender reads."""

import asyncio
from collections.abc import Callable
from itertools import chain, islice

import msgspec
from aiokafka import AIOKafkaProducer

from ripplecast.events import Event
from ripplecast.keys import key
from ripplecast_ingest.sources.simulator import simulate

START = 1_767_225_600
# Many are never active, and the stream needs 200,000 who are.
USERS = 420_000
POSTS_PER_USER_DAY = 0.6
PARTITIONS = 4

Encoder = Callable[[Event], bytes]
as_json: Encoder = msgspec.json.Encoder().encode


def make_events(seed: int, count: int) -> list[Event]:
    return list(islice(chain.from_iterable(simulate(seed, START, None, USERS, POSTS_PER_USER_DAY)), count))


def produce(address: str, topic: str, events: list[Event], encode: Encoder) -> None:
    async def send() -> None:
        async with AIOKafkaProducer(bootstrap_servers=address, max_batch_size=2**18) as producer:
            await Sender(producer, topic, encode).send(events)

    asyncio.run(send())


class Sender:
    """One record to an event, keyed by cascade so that a stream framework need not repartition."""

    def __init__(self, producer: AIOKafkaProducer, topic: str, encode: Encoder) -> None:
        self._producer, self._topic, self._encode = producer, topic, encode

    async def send(self, events: list[Event]) -> None:
        producer = self._producer
        batches = [producer.create_batch() for _ in range(PARTITIONS)]
        for event in events:
            name, value = event.cascade or event.user, self._encode(event)
            # Not as the reposts topic is divided, which would spare ingest the dividing.
            partition = key(name)[0] % PARTITIONS
            while batches[partition].append(key=name.encode(), value=value, timestamp=None) is None:
                await producer.send_batch(batches[partition], self._topic, partition=partition)
                batches[partition] = producer.create_batch()
        for partition, batch in enumerate(batches):
            if batch.record_count():
                await producer.send_batch(batch, self._topic, partition=partition)
