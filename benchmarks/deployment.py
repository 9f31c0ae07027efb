"""Ripplecast's services as processes of their own, on Kafka and a new Redis."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

from benchmarks import learned
from benchmarks.bench import Bench
from benchmarks.stream import Encoder, as_json, produce
from ripplecast.events import Event
from ripplecast.store.redis import RedisStore
from tests.harness import Process, eventually, on_servers
from tests.servers import Redis

WARM_UP_SHARE = 0.02
"""This much of a stream is read before CPU is counted, so that loading libraries is left out."""


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def settle(api: Process, count: int) -> None:
    eventually(lambda: api.http.post("/events?wait=true").status_code == 200, 900)
    assert api.http.get("/status").json()["counts"]["events"] == count


def split_for_warm_up(events: list[Event]) -> tuple[list[Event], list[Event]]:
    first = int(len(events) * WARM_UP_SHARE)
    return events[:first], events[first:]


@dataclass
class Deployment:
    address: str
    settings: dict[str, str]
    redis: Redis
    api: Process
    workers: dict[str, Process]
    sent: int = 0

    @property
    def topic(self) -> str:
        return f"{self.settings['namespace']}.events"

    def warm_up(self, events: list[Event], encode: Encoder = as_json) -> list[Event]:
        """Send the start of a stream, and return the rest."""
        first, rest = split_for_warm_up(events)
        self.read_backlog(first, encode)
        return rest

    def read_backlog(self, events: list[Event], encode: Encoder = as_json) -> dict[str, float]:
        """Each process's CPU-seconds for `events`. Like the peers, ingest finds them all waiting."""
        paused = [psutil.Process(each.process.pid) for name, each in self.workers.items() if "ingest" in name]
        for process in paused:
            process.suspend()
        produce(self.address, self.topic, events, encode)
        spent = self.stopwatch()
        for process in paused:
            process.resume()
        self.settle(len(events))
        return spent()

    def settle(self, newly_sent: int) -> None:
        self.sent += newly_sent
        settle(self.api, self.sent)

    def stopwatch(self) -> Callable[[], dict[str, float]]:
        pids = {name: worker.process.pid for name, worker in self.workers.items()} | {"Redis": self.redis.pid}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        return lambda: {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}


@contextmanager
def deployed(
    bench: Bench, workers: tuple[str, ...] = ("ingest", "seismic", "predictor")
) -> Iterator[Deployment]:
    """A worker's name is its service, and anything after a space that tells it from its replicas."""
    with ExitStack() as stack:
        redis, folder = stack.enter_context(bench.redis()), bench.folder()
        settings = on_servers(bench.kafka, redis)
        learned.publish(RedisStore(redis.url, settings["namespace"]), bench.seed)
        processes = {
            name: stack.enter_context(Process(folder, "run", name.split()[0], settings=settings))
            for name in (*workers, "api")
        }
        for process in processes.values():
            process.ready()
        api = processes.pop("api")
        settle(api, 0)
        yield Deployment(bench.kafka.address, settings, redis, api, processes)
