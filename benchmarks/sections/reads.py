"""Requests a second beside an empty FastAPI route, and their latency while ingesting.

The store holds as many cascades and users as five sevenths of `--events`: a million by default.
"""

import asyncio
import itertools
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import httpx
import numpy as np
from aiokafka import AIOKafkaProducer

from benchmarks import learned
from benchmarks.bench import Bench, goal, report
from benchmarks.deployment import Deployment, deployed
from benchmarks.load import request_rate, timed_requests
from benchmarks.stream import START, Sender, as_json
from ripplecast.events import Event
from ripplecast.times import HOUR
from tests.harness import eventually
from tests.servers import free_port

SECONDS = 4.0
INGEST_RATE, EVENTS_PER_SEND = 10_000, 200
SMALL_CASCADES, SMALL_SIZE = 10_000, 20
NOW = START + 13 * HOUR


def run(bench: Bench) -> None:
    count = bench.size * 5 // 7
    small = min(SMALL_CASCADES, count)
    routes = {
        f"Forecasts of {small:,} cascades of {SMALL_SIZE} reposts": [
            f"/cascades/{number}/forecast" for number in range(1, small)
        ],
        f"The forecast of a cascade of {count:,}": ["/cascades/0/forecast"],
        f"The top 100 of {count:,} cascades": ["/cascades"],
        f"The top 100 of {count:,} users": ["/predict/users"],
    }
    with deployed(bench) as deployment, empty_route() as empty_port:
        deployment.read_backlog(population(count, small))
        learned.check_served(deployment.api)
        assert deployment.api.http.get("/predict/users").json()["total"] >= count
        empty = asyncio.run(request_rate(empty_port, ["/"], SECONDS))
        report("An empty route", f"{empty:,.0f} a second")
        for name, paths in routes.items():
            rate = asyncio.run(request_rate(deployment.api.port, paths, SECONDS))
            report(
                name, f"{rate:,.0f} a second", f"{rate / empty:.2f} times " + goal("0.5", 2 * rate >= empty)
            )
        print(f"  99th percentile of one client's requests, at {INGEST_RATE:,} events a second")
        reposts = more_reposts(count, small)
        for name, paths in routes.items():
            p99 = 1000 * np.percentile(asyncio.run(while_ingesting(deployment, reposts, paths)), 99)
            report(name, f"{p99:.1f} ms", goal("under 25 ms", p99 < 25))


def population(count: int, small: int) -> list[Event]:
    """Each user posts once, in a window that has closed. Cascade 0 is reposted by all."""
    posts = [
        Event(time=START + 10 * HOUR + HOUR * n / count, user=f"u{n}", kind="post", id=str(n), followers=500)
        for n in range(count)
    ]
    shares = [(0, user) for user in range(count)]
    shares += [(root, (root + 1 + user) % count) for user in range(SMALL_SIZE) for root in range(1, small)]
    times = np.linspace(START + 11 * HOUR, NOW, len(shares)).tolist()
    return posts + [repost(moment, *share) for moment, share in zip(times, shares, strict=True)]


def repost(moment: float, root: int, user: int) -> Event:
    return Event(time=moment, user=f"u{user}", kind="repost", root=str(root), followers=user % 900)


def more_reposts(count: int, small: int) -> Iterator[Event]:
    roots = np.random.default_rng(0).zipf(1.3, 10**6) % small
    for sent, root in enumerate(itertools.cycle(roots.tolist())):
        yield repost(NOW + sent / INGEST_RATE, root, count + sent)


async def while_ingesting(
    deployment: Deployment, events: Iterator[Event], paths: Sequence[str]
) -> list[float]:
    async def send() -> None:
        async with AIOKafkaProducer(bootstrap_servers=deployment.address, max_batch_size=2**18) as producer:
            sender, began = Sender(producer, deployment.topic, as_json), time.monotonic()
            for sent in range(0, int(INGEST_RATE * (SECONDS + 1)), EVENTS_PER_SEND):
                await asyncio.sleep(began + sent / INGEST_RATE - time.monotonic())
                await sender.send(list(itertools.islice(events, EVENTS_PER_SEND)))

    sending = asyncio.create_task(send())
    await asyncio.sleep(1)
    delays = await timed_requests(deployment.api.port, itertools.cycle(paths), SECONDS, rest=0.005)
    await sending
    return delays


@contextmanager
def empty_route() -> Iterator[int]:
    port = free_port()
    options = ["--port", str(port), "--log-level", "warning", "--no-access-log"]
    server = subprocess.Popen([sys.executable, "-m", "uvicorn", "benchmarks.empty_route:app", *options])
    try:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/").is_success)
        yield port
    finally:
        server.terminate()
        server.wait()
