"""Memory and storage over a simulated 90-day stream: `python -m benchmarks.soak`."""

import tempfile
from collections.abc import Callable
from itertools import chain, groupby
from pathlib import Path

import msgspec
import psutil
import redis

from benchmarks.deployment import settle
from benchmarks.stream import START
from ripplecast.events import Event
from ripplecast.times import DAY
from ripplecast_ingest.sources.simulator import simulate
from tests.harness import Process, eventually, on_servers
from tests.servers import Kafka, Redis

DAYS, USERS = 90, 3000
MIB = 2**20
# As on an install without PyTorch. A published TWCRN adds the fixed size of its file.
NO_NETWORKS = {"retrain": "habit,learned"}


def send(api: Process, events: list[Event], sent: int) -> int:
    body = msgspec.json.Encoder().encode_lines(events)
    eventually(lambda: api.http.post("/events", content=body).is_success, 900)
    settle(api, sent + len(events))
    return sent + len(events)


def soak(api: Process, storage: str, stored_bytes: Callable[[], int]) -> None:
    print(f"{'day':>4}{'events':>12}{'serve, MiB':>14}{storage + ', MiB':>14}")
    events, sent = chain.from_iterable(simulate(1, START, START + DAYS * DAY, USERS)), 0
    for day, some in groupby(events, lambda event: int(event.time - START) // DAY + 1):
        sent = send(api, list(some), sent)
        if day % 10 == 0:
            resident = psutil.Process(api.process.pid).memory_info().rss
            print(f"{day:>4}{sent:>12,}{resident / MIB:>14.0f}{stored_bytes() / MIB:>14.0f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Process(folder, "serve", settings=NO_NETWORKS) as api:
            soak(api.ready(), "disk", lambda: sum(file.stat().st_size for file in folder.glob("*/*.db*")))
        with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as store:
            client = redis.Redis.from_url(store.url)

            def used() -> int:
                return client.info("memory")["used_memory"]

            with Process(folder, "serve", settings=on_servers(kafka, store) | NO_NETWORKS) as api:
                soak(api.ready(), "Redis", used)


if __name__ == "__main__":
    main()
