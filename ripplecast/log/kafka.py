"""The log on Kafka."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    LeaderNotAvailableError,
    NotLeaderForPartitionError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.protocol.offset import OffsetRequest

from ripplecast.errors import Unavailable
from ripplecast.log import Message, Span, Topic
from ripplecast.log.kafka_client import TIMEOUT, connection_options, quietly, started, translated
from ripplecast.log.kafka_consumer import KafkaConsumer
from ripplecast.log.kafka_metadata import TopicMetadata, describe
from ripplecast.settings import Settings

EARLIEST, LATEST = -2, -1
MAX_REPLICAS = 3
DEAD_LETTER_BYTES = 2**30
_SETTLING = (LeaderNotAvailableError, NotLeaderForPartitionError, UnknownTopicOrPartitionError)


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = connection_options(settings)
        self._names: dict[Topic, str] = {
            "events": settings.events_topic or f"{settings.namespace}.events",
            "reposts": f"{settings.namespace}.reposts",
            "dead-letters": f"{settings.namespace}.dead-letters",
            "alerts": f"{settings.namespace}.alerts",
        }
        self._partitions: dict[Topic, int] = {}
        self._producer: Any = None
        self._connecting = asyncio.Lock()

    async def partitions(self, topic: Topic) -> int:
        if topic not in self._partitions:
            await self.spans(topic)
        return self._partitions[topic]

    async def spans(self, topic: Topic) -> list[Span]:
        async with translated():
            client = (await self._connected()).client
            while True:
                # A new topic, or one whose leader is moving, is ready within moments.
                with contextlib.suppress(*_SETTLING):
                    metadata = await describe(client, self._names[topic])
                    if metadata is None:
                        await self._create(client, topic)
                    else:
                        starts = await self._offsets(client, topic, metadata, EARLIEST)
                        ends = await self._offsets(client, topic, metadata, LATEST)
                        self._partitions[topic] = len(ends)
                        return [Span(metadata.id, starts[number], ends[number]) for number in sorted(ends)]
                await asyncio.sleep(0.05)

    async def append(self, messages: Sequence[Message]) -> None:
        try:
            for topic in {message.topic for message in messages}:
                await self.partitions(topic)
            deliveries = []
            for topic, partition, value in messages:
                async with translated():
                    await self._learn_of(self._names[topic], partition)
                    deliveries.append(await self._producer.send(self._names[topic], value, None, partition))
            async with translated():
                await asyncio.gather(*map(asyncio.shield, deliveries))
        except Unavailable:
            self._partitions.clear()  # the topic may have been deleted
            raise

    async def consumer(self, topic: Topic) -> KafkaConsumer:
        await self.spans(topic)
        group = f"{self._settings.namespace}.{topic}"
        consumer = KafkaConsumer(self._names[topic], group, self._options)
        await consumer.start()
        return consumer

    async def newest(self, topic: Topic, count: int) -> list[bytes]:
        span = (await self.spans(topic))[0]
        if span.start == span.end:
            return []
        partition = TopicPartition(self._names[topic], 0)
        reader = await started(AIOKafkaConsumer(auto_offset_reset="earliest", **self._options), self._options)
        values: list[bytes] = []
        try:
            async with translated():
                reader.assign([partition])
                reader.seek(partition, max(span.start, span.end - count))
                while await reader.position(partition) < span.end:
                    values.append((await reader.getone()).value)
        finally:
            await quietly(reader.stop())
        return values[::-1]

    async def close(self) -> None:
        if self._producer:
            await quietly(self._producer.stop())

    async def _connected(self) -> Any:
        async with self._connecting:
            self._producer = self._producer or await self._new_producer()
        return self._producer

    async def _new_producer(self) -> Any:
        # Without idempotence: a repeated record changes nothing, and a send can then time out.
        producer = AIOKafkaProducer(
            acks="all",
            compression_type="snappy",  # aiokafka runs lz4 at its slowest level
            max_batch_size=2**18,
            request_timeout_ms=int(2 * TIMEOUT * 1000),
            **self._options,
        )
        await started(producer, self._options)
        if not producer.client.cluster.brokers():  # it would have nobody to ask again
            await quietly(producer.stop())
            raise Unavailable("Kafka: no broker is ready yet")
        return producer

    async def _learn_of(self, name: str, partition: int) -> None:
        """The producer refuses a partition that was added since it last asked."""
        while partition not in await self._producer.partitions_for(name):
            await self._producer.client.force_metadata_update()

    async def _offsets(self, client: Any, topic: Topic, metadata: TopicMetadata, edge: int) -> dict[int, int]:
        by_leader = defaultdict(list)
        for number, leader in enumerate(metadata.leaders):
            by_leader[leader].append((number, edge))
        offsets = {}
        for leader, wanted in by_leader.items():
            # Uncommitted offsets, so that an open transaction counts as backlog.
            response = await client.send(leader, OffsetRequest(-1, 0, [(self._names[topic], wanted)]))
            for number, error, _, offset, *_ in response.topics[0][1]:
                if error:
                    raise for_code(error)(self._names[topic])
                offsets[number] = offset
        return offsets

    async def _create(self, client: Any, topic: Topic) -> None:
        name, partitions = self._names[topic], self._settings.partitions
        config = {"retention.ms": str(int(self._settings.log_retention * 1000))}
        if topic == "alerts":
            partitions = 1  # they are few, and are read in order
        if topic == "dead-letters":
            partitions = 1
            config = {
                "retention.ms": str(int(self._settings.dead_letter_retention * 1000)),
                "retention.bytes": str(DEAD_LETTER_BYTES),
            }
        replicas = min(len(client.cluster.brokers()), MAX_REPLICAS)
        admin = AIOKafkaAdminClient(**self._options)
        try:
            await admin.start()
            response = await admin.create_topics([NewTopic(name, partitions, replicas, topic_configs=config)])
        finally:
            await admin.close()
        _, error, *reason = response.topic_errors[0]
        if error and error != TopicAlreadyExistsError.errno:
            raise for_code(error)(name, *reason)
