"""Events per CPU-second, from Kafka to the store. The broker's CPU is left out for everyone."""

import redis

from benchmarks import learned, peers
from benchmarks.bench import Bench, report, report_multiple, report_rate
from benchmarks.deployment import deployed
from benchmarks.partition import stored_bytes
from ripplecast.events import Event

# Its cost grows with the cascades, so giving it only the start of the stream flatters it.
BASELINE_SHARE = 0.05
FAILS_UNDER_TIMES_THE_BASELINE = 10


def run(bench: Bench) -> None:
    events = bench.events
    with deployed(bench) as deployment:
        rest = deployment.warm_up(events)
        ours = bench.kafka_rate = report_rate("Ripplecast", len(rest), deployment.read_backlog(rest))
        learned.check_served(deployment.api)
        with redis.Redis.from_url(deployment.redis.url) as client:
            report("All of Redis, for each event", f"{stored_bytes(client) / len(events):.0f} bytes")
    topic, count, few = deployment.topic, len(events), round(len(events) * BASELINE_SHARE)
    report_rate("aiokafka and msgspec, only decoding", count, peers.bare_loop(bench, topic, count, Event))
    quix = report_rate("Quix Streams, only counting", count, peers.quix(bench, topic, count))
    baseline = report_rate("Event by event", few, peers.event_by_event(bench, topic, few))
    report_multiple("Against Quix Streams", ours / quix, 2)
    report_multiple("Against event by event", ours / baseline, 25)
    if ours < FAILS_UNDER_TIMES_THE_BASELINE * baseline:
        bench.failures.append(f"Ripplecast is under {FAILS_UNDER_TIMES_THE_BASELINE} times the baseline")
