"""The CPU that a repost costs, stored and forecast, in a small cascade and in a very large one."""

from itertools import cycle, islice

from benchmarks.bench import Bench, goal, report
from benchmarks.partition import Partition, post, repost
from ripplecast.events import Event
from ripplecast.times import DAY

SMALL, LARGE = 1000, 1_000_000
REPOSTS, DELETES = 2000, 5


def run(bench: Bench) -> None:
    # There are several small cascades, so that none grows by more than a tenth.
    small = costs(bench, SMALL, cascades=REPOSTS * 10 // SMALL)
    large = costs(bench, min(LARGE, bench.size), cascades=1)
    report("Large against small", f"{large / small:.2f} times", goal("at most 1.5", large <= 1.5 * small))


def costs(bench: Bench, size: int, cascades: int) -> float:
    """Each event is a batch of its own, so nothing is shared between them."""
    with bench.redis() as redis:
        partition, posts = Partition(redis.url), [post(number) for number in range(cascades)]
        for each in posts:
            partition.apply([each, *(repost(each, number, number * DAY / size) for number in range(size))])
            partition.queries.forecast(each.id)

        def cost(events: list[Event]) -> float:
            before = partition.cpu_seconds()
            for event, original in zip(events, cycle(posts)):
                partition.apply([event])
                assert partition.queries.forecast(original.id).seen >= size
            return (partition.cpu_seconds() - before) / len(events)

        originals = enumerate(islice(cycle(posts), REPOSTS), size)
        reposts = [repost(original, number, DAY + number - size) for number, original in originals]
        of_repost = cost(reposts)
        of_delete = cost([Event(time=e.time, user=e.user, kind="delete", id=e.id) for e in reposts[:DELETES]])
    report(f"A repost in a cascade of {size:,}", f"{of_repost * 1000:,.2f} ms")
    report("A delete in it", f"{of_delete * 1000:,.2f} ms")
    return of_repost
