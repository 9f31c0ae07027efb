"""From Kafka to a visible forecast, at a steady 10,000 events a second.

Among the events go probes: each is the first repost of a cascade of its own, and is timed from just before
it is sent until `GET` gives its forecast. They are looked for one at a time, so a slow one adds to the next.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

import msgspec
import numpy as np
from aiokafka import AIOKafkaProducer

from benchmarks import learned
from benchmarks.bench import Bench, goal, report, report_rate
from benchmarks.deployment import Deployment, deployed
from benchmarks.load import connected
from benchmarks.stream import Sender, as_json
from ripplecast.events import Event

RATE = 10_000
SHARE_OF_THE_STREAM = 1 / 5
EVENTS_PER_SEND, EVENTS_PER_PROBE = 200, 600
POLL_SECONDS = 0.005


def run(bench: Bench) -> None:
    count = int(bench.size * SHARE_OF_THE_STREAM)
    rest = at_real_speed(bench.events[count : 2 * count])
    with deployed(bench) as deployment:
        deployment.read_backlog(bench.events[:count])  # so that there is a ranking to keep up
        learned.check_served(deployment.api)  # the API loads the model at its first forecast
        spent, began = deployment.stopwatch(), time.monotonic()
        delays = asyncio.run(probe(deployment, rest))
        report(
            f"{len(delays):,} probes, in events a second", f"{len(rest) / (time.monotonic() - began):,.0f}"
        )
        deployment.settle(len(rest) + len(delays))
        report_rate("Events per CPU-second at this pace", len(rest), spent())
    median, p99 = np.percentile(delays, [50, 99]) * 1000
    report("Median", f"{median:,.0f} ms")
    report("99th percentile", f"{p99:,.0f} ms", goal("under 250 ms", p99 < 250))


def at_real_speed(events: list[Event]) -> list[Event]:
    """The events redated, so that the stream's clock runs as fast as the wall's while they are sent."""
    start = events[0].time
    scale = len(events) / RATE / (events[-1].time - start)

    def redated(moment: float | None) -> float | None:
        return moment if moment is None or moment < start else start + (moment - start) * scale

    return [msgspec.structs.replace(e, time=redated(e.time), root_time=redated(e.root_time)) for e in events]


async def probe(deployment: Deployment, events: list[Event]) -> list[float]:
    sent: asyncio.Queue[tuple[str, float]] = asyncio.Queue()

    async def send() -> None:
        async with AIOKafkaProducer(bootstrap_servers=deployment.address, max_batch_size=2**18) as producer:
            sender, began = Sender(producer, deployment.topic, as_json), time.monotonic()
            for first in range(0, len(events), EVENTS_PER_SEND):
                await asyncio.sleep(began + first / RATE - time.monotonic())
                some = events[first : first + EVENTS_PER_SEND]
                if first % EVENTS_PER_PROBE == 0:
                    root, now = f"probe-{first}", some[-1].time
                    some.append(Event(time=now, user="prober", kind="repost", root=root, simulated=True))
                    sent.put_nowait((root, time.monotonic()))
                await sender.send(some)

    async def watch(get: Callable[[str], Awaitable[int]]) -> float:
        root, sent_at = await sent.get()
        async with asyncio.timeout(60):
            while await get(f"/cascades/{root}/forecast") != 200:  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
        return time.monotonic() - sent_at

    async with asyncio.TaskGroup() as tasks, connected(deployment.api.port) as get:
        tasks.create_task(send())
        return [await watch(get) for _ in range(0, len(events), EVENTS_PER_PROBE)]
