"""The log: partitioned topics of records, read in order from an offset."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

Topic = Literal["events", "reposts", "dead-letters", "alerts"]


class Span(NamedTuple):
    """The offsets that a partition holds. A topic that is deleted and made again has a new id."""

    topic_id: str
    start: int
    end: int


class Message(NamedTuple):
    topic: Topic
    partition: int
    value: bytes


class Batch(NamedTuple):
    """Consecutive records of one partition, and the offset to go on from."""

    partition: int
    values: list[bytes | None]
    offsets: list[int]
    end: int


class Consumer(Protocol):
    """One member of the group that shares out a topic's partitions."""

    def assigned(self) -> set[int]: ...

    async def poll(self, positions: Mapping[int, int], wait: float) -> list[Batch]:
        """Read on from an offset in each partition. Raises Stale if the log no longer holds one."""

    async def acknowledge(self, positions: Mapping[int, int]) -> None:
        """Tell the log how far the store has got. Nothing is ever resumed from this."""

    async def close(self) -> None: ...


class Log(Protocol):
    """Topics are made on first use. Calls raise Unavailable when the log is down or full."""

    async def partitions(self, topic: Topic) -> int:
        """The number of partitions when it was last looked up."""

    async def spans(self, topic: Topic) -> list[Span]: ...

    async def append(self, messages: Sequence[Message]) -> None:
        """Return once every message is durable. After a failure, any of them may be there."""

    async def consumer(self, topic: Topic) -> Consumer: ...

    async def newest(self, topic: Topic, count: int) -> list[bytes]:
        """The last records of partition 0, newest first."""

    async def close(self) -> None: ...
