"""What cascades take in Redis, with their journal."""

from benchmarks.bench import Bench, goal, report
from benchmarks.partition import Partition, post, repost
from ripplecast.events import Event
from ripplecast.times import DAY

PER_REPOST, PER_CASCADE = 64, 400


def run(bench: Bench) -> None:
    posts = [post(number) for number in range(bench.size // 7)]
    each = stored(bench, posts) / len(posts)
    report(
        "A post that nobody reposts", f"{each:.0f} bytes", goal(f"under {PER_CASCADE}", each < PER_CASCADE)
    )
    for size in (10, 100, 1000, 10_000):
        some = posts[: max(len(posts) // size, 1)]
        reposts = [repost(original, n, n * DAY / size) for n in range(size) for original in some]
        each = (stored(bench, some + reposts) - PER_CASCADE * len(some)) / len(reposts)
        name = f"A repost in cascades of {size:,}, after {PER_CASCADE} a cascade"
        report(name, f"{each:.0f} bytes", goal(f"under {PER_REPOST}", each < PER_REPOST))

    events = [event for event in bench.events if event.cascade]
    cascades = len({event.cascade for event in events if event.kind != "delete"})
    allowed = PER_REPOST * sum(event.kind == "repost" for event in events) + PER_CASCADE * cascades
    used = stored(bench, events)
    report(
        "The whole stream", f"{used / 2**20:,.0f} MiB", goal(f"under {allowed / 2**20:,.0f}", used < allowed)
    )


def stored(bench: Bench, events: list[Event]) -> int:
    """Bytes, besides the originals' ids and texts."""
    originals = (event for event in events if event.kind not in ("repost", "delete"))
    labels = sum(len(f"{event.id}{event.text or ''}".encode()) for event in originals)
    with bench.redis() as redis:
        partition = Partition(redis.url)
        before = partition.stored_bytes()
        partition.apply(events)
        return partition.stored_bytes() - before - labels
