"""A member of a Kafka consumer group that reads only from offsets that it is given."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from ripplecast.allocator import keep_freed_memory
from ripplecast.errors import Stale, Unavailable
from ripplecast.log import Batch
from ripplecast.log.kafka_client import quietly, started

BATCH_BYTES = 2 * 2**20
# How long a dead worker's partitions wait for a new owner.
SESSION_SECONDS = 10

# aiokafka copies each decoded record into an object of 11 fields, which takes longer than parsing its JSON.
# It has no option for this. The decoded record has the value, key and offset, so consumers are given that.
PartitionRecords._consumer_record = lambda _records, _partition, record: record


class KafkaConsumer(ConsumerRebalanceListener):
    def __init__(self, topic: str, group: str, options: dict[str, Any]) -> None:
        self._topic = topic
        self._options = options
        self._positions: dict[int, int] = {}
        self._rebalancing = True
        self._consumer = AIOKafkaConsumer(
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # a reset would hide a gap
            isolation_level="read_committed",
            max_partition_fetch_bytes=BATCH_BYTES,
            fetch_max_wait_ms=100,  # a fetch that waits on quiet partitions holds up the busy ones
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=SESSION_SECONDS * 100,
            metadata_max_age_ms=2000,  # how soon added partitions and a recreated topic are noticed
            **options,
        )

    async def start(self) -> None:
        keep_freed_memory()
        # Subscribing afterwards lets the group form in the background, however long that takes.
        await started(self._consumer, self._options)
        self._consumer.subscribe([self._topic], listener=self)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._positions.clear()
        self._rebalancing = True

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._positions.clear()
        self._rebalancing = False
        for partition in assigned:
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)

    def assigned(self) -> set[int]:
        return {partition.partition for partition in self._consumer.assignment()}

    async def poll(self, positions: Mapping[int, int], wait: float) -> list[Batch]:
        # A seek made during a rebalance is lost, and the group's own offset would then pass for ours.
        for partition in () if self._rebalancing else self._consumer.assignment():
            wanted = positions.get(partition.partition)
            if wanted is not None and wanted != self._positions.get(partition.partition):
                self._consumer.seek(partition, wanted)
                self._positions[partition.partition] = wanted
            if partition.partition in self._positions:
                self._consumer.resume(partition)
        batches = []
        fetched = await self._fetch(wait)
        for partition in self._consumer.assignment():
            if partition.partition not in self._positions:
                continue
            # The position also moves past aborted records and transaction markers.
            end = await self._consumer.position(partition)
            if end != self._positions[partition.partition]:
                self._positions[partition.partition] = end
                records = fetched.get(partition, ())
                values, offsets = [record.value for record in records], [record.offset for record in records]
                batches.append(Batch(partition.partition, values, offsets, end))
        if batches:  # or the client would fetch at once, and the next poll would get what is a whole turn old
            self._consumer.pause(*self._consumer.assignment())
        return batches

    async def _fetch(self, wait: float) -> dict[TopicPartition, list[Any]]:
        try:
            # During a rebalance, getmany waits without regard to its own timeout.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait + 1):
                    return dict(await self._consumer.getmany(timeout_ms=int(wait * 1000)))
        except (OffsetOutOfRangeError, NoOffsetForPartitionError) as error:
            self._positions.clear()
            raise Stale(f"{self._topic} no longer holds the stored offset") from error
        except KafkaError as error:
            self._positions.clear()
            raise Unavailable(f"Kafka: {error}") from error
        return {}

    async def acknowledge(self, positions: Mapping[int, int]) -> None:
        offsets = {TopicPartition(self._topic, number): offset for number, offset in positions.items()}
        await quietly(self._consumer.commit(offsets))

    async def close(self) -> None:
        await quietly(self._consumer.stop())
