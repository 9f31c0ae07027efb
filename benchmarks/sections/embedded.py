"""Events per CPU-second of `serve` on embedded storage, through `POST /events`."""

import msgspec

from benchmarks import learned
from benchmarks.bench import Bench, report_multiple, report_rate
from benchmarks.deployment import cpu_seconds, settle, split_for_warm_up
from ripplecast.events import Event
from ripplecast.store.sqlite import SqliteStore
from tests.harness import Process, eventually

EVENTS_PER_REQUEST = 5000


def send(api: Process, events: list[Event]) -> None:
    for first in range(0, len(events), EVENTS_PER_REQUEST):
        body = msgspec.json.Encoder().encode_lines(events[first : first + EVENTS_PER_REQUEST])
        eventually(lambda body=body: api.http.post("/events", content=body).is_success, 900)


def run(bench: Bench) -> None:
    first, rest = split_for_warm_up(bench.events)
    folder = bench.folder()
    learned.publish(SqliteStore(folder / "store.db"), bench.seed)
    with Process(folder, "serve", "--data", str(folder)) as api:
        send(api.ready(), first)
        settle(api, len(first))
        before = cpu_seconds(api.process.pid)
        send(api, rest)
        settle(api, len(first) + len(rest))
        ours = report_rate("Ripplecast", len(rest), {"serve": cpu_seconds(api.process.pid) - before})
        learned.check_served(api)
    if bench.kafka_rate:
        report_multiple("Against Kafka and Redis", ours / bench.kafka_rate, 1)
