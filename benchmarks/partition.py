"""One partition of cascades on Redis, driven without Kafka or the other services."""

import time

import redis

from benchmarks.stream import START
from ripplecast.events import Event
from ripplecast.store.redis import RedisStore
from ripplecast.times import DEFAULT_HORIZON
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.writer import CascadeWriter

BATCH = 20_000
_FIRST_ID = 10**18


def post(number: int) -> Event:
    """Ids have 19 digits and users 10, as on Twitter."""
    return Event(time=START, user=str(10**9 + number), kind="post", id=str(_FIRST_ID + number), followers=500)


def repost(original: Event, number: int, age: float) -> Event:
    return Event(
        time=START + age,
        user=str(2 * 10**9 + number),
        kind="repost",
        id=f"{original.id}/{number}",
        followers=number % 1000,
        target_user=original.user,
        root=original.id,
        root_time=START,
    )


class Partition:
    def __init__(self, url: str) -> None:
        self._store, self._client = RedisStore(url, "ripplecast"), redis.Redis.from_url(url)
        self._writer = CascadeWriter(self._store, 0, set())
        self._coverage = Coverage(1, DEFAULT_HORIZON, silences=[(0, START)])
        self._cell: bytes | None = None
        self.queries = CascadeQueries(self._store, {0: self._coverage})

    def apply(self, events: list[Event]) -> None:
        for first in range(0, len(events), BATCH):
            update = self._writer.apply(events[first : first + BATCH], (), self._coverage)
            self._store.commit("checkpoint", self._cell, b"written", update.writes)
            self._cell = b"written"

    def cpu_seconds(self) -> float:
        """This process's and Redis's."""
        used = self._client.info("cpu")
        return time.process_time() + used["used_cpu_sys"] + used["used_cpu_user"]

    def stored_bytes(self) -> int:
        return stored_bytes(self._client)


def stored_bytes(client: redis.Redis) -> int:
    """Without the buffers of clients and of the append-only file, which come and go."""
    memory = client.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"]
