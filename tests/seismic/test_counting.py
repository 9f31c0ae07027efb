import random
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ripplecast.keys import to_array
from ripplecast_seismic.key_index import KeyIndex
from tests import oracle
from tests.harness import T0, delete, post, repost
from tests.seismic.partition import Partition


def messy_stream(rng):
    """Users who repost twice, tied seconds, reposts without ids, and deletes of posts and reposts."""
    events = [post(f"p{number}", T0 + number, f"u{number}", followers=5000) for number in range(4)]
    for number in range(rng.choice([10, 80, 600])):
        user = rng.randrange(200)
        event = repost(f"p{min(rng.randrange(6), 3)}", T0 + 4 + int(rng.expovariate(1 / 900)), f"u{user}")
        event |= {"id": f"r{number}", "followers": user}
        if rng.random() < 0.2:
            del event["id"]
        events.append(event)
    named = [event for event in events if "id" in event]
    return events + [delete(event["id"], event["time"] + 5) for event in rng.sample(named, len(named) // 8)]


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.sampled_from([1, 9, 10_000]), st.sets(st.sampled_from(["u1", "u7", "u50"])))
def test_cascades_depend_on_the_set_of_events_alone(seed, batch_size, erased):
    rng = random.Random(seed)
    events = messy_stream(rng)
    arrivals = events + rng.choices(events, k=len(events) // 2)
    rng.shuffle(arrivals)
    size = max(batch_size, len(arrivals) // 60)
    batches = [arrivals[first : first + size] for first in range(0, len(arrivals), size)]
    partition, erase_at = Partition(), rng.randrange(len(batches))
    for number, batch in enumerate(batches):
        if rng.random() < 0.1:
            partition.restart()
        partition.apply(batch, erased if number == erase_at else ())

    expected = oracle.cascades(events, erased)
    for name in ("p0", "p1", "p2", "p3"):
        if name not in expected:
            assert partition.forecast(name) is None
            continue
        posted, seconds, followers = expected[name]
        for at in (None, 700):
            forecast = partition.forecast(name, now=posted + 20_000, at=at)
            assert forecast.observed == sum(second <= forecast.age for second in seconds[1:])
            assert forecast.final_size == pytest.approx(
                oracle.final_size(seconds, followers, at or 20_000), rel=0.005
            )


def test_a_user_counts_at_their_earliest_undeleted_repost():
    partition = Partition()
    partition.apply(
        [post("p", T0), repost("p", T0 + 10, "u", id="first"), repost("p", T0 + 500, "u", id="second")]
    )
    assert [partition.forecast("p", at=age).observed for age in (20, 500)] == [1, 1]
    partition.apply([delete("first", T0 + 600), delete("first", T0 + 601)])
    assert [partition.forecast("p", at=age).observed for age in (20, 500)] == [0, 1]


def test_a_deleted_repost_does_not_make_a_cascade_look_sampled():
    partition = Partition()
    partition.apply([post("p", T0), *(repost("p", T0 + n, f"u{n}", root_reposts=n) for n in (1, 2, 3))])
    partition.apply([delete("p/u2", T0 + 9)])
    forecast = partition.forecast("p")
    assert (forecast.observed, forecast.partial) == (2, False)


def test_the_same_id_in_two_cascades_is_two_reposts():
    partition = Partition()
    for name in "ab":
        partition.apply([repost(name, T0, "u", id="1")])
    assert [partition.forecast(name).seen for name in "ab"] == [1, 1]


def test_a_repost_reads_and_writes_no_more_in_a_large_cascade_than_in_a_small_one():
    def bytes_moved(size):
        partition = Partition()
        partition.apply([post("p", T0), *(repost("p", T0 + n * 3600 / size, f"u{n}") for n in range(size))])
        lists = partition.store.lists
        partition.store.lists = lambda names: pytest.fail("an archive was read") if names else lists(names)
        writes = partition.apply([repost("p", T0 + 3601, "newcomer"), repost("p", T0, "u0")]).writes
        assert partition.forecast("p").observed == size + 1
        values = [
            *writes.puts["cascades"].values(),
            *(item for items in writes.pushes.values() for item in items),
        ]
        return sum(map(len, values))

    assert bytes_moved(100_000) <= 1.5 * bytes_moved(1000)


@given(st.lists(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 2**64 - 1)), max_size=30), max_size=12))
def test_the_key_index_agrees_with_a_list(batches):
    index, pairs = KeyIndex(), []
    for batch in batches:
        index.add(*np.array(batch, np.uint64).reshape(-1, 2).T)
        pairs += batch
    wanted = np.arange(45, dtype=np.uint64)[::-2]
    assert index.contains(wanted).tolist() == [any(key == each for key, _ in pairs) for each in wanted]
    assert sorted(index.values(wanted).tolist()) == sorted(value for key, value in pairs if key in wanted)
    assert not len(index.values(to_array([])))


@given(st.randoms(), st.integers(1, 12))
def test_what_reposts_say_of_the_original_does_not_depend_on_their_batches(rng, size):
    events = [
        repost("p", T0 + 1, "a"),
        repost("p", T0 + 2, "b", root_followers=70, root_reposts=9),
        repost("p", T0 + 2, "c", root_followers=60, root_time=T0 - 5),
        repost("p", T0 + 3, "d", root_followers=50, root_reposts=4, root_time=T0, target_user="ana"),
        repost("p", T0 + 4, "e", text="hi"),
        repost("q", T0 + 9, "a"),
    ]
    rng.shuffle(events)
    partition, cascades = Partition(), {}
    for first in range(0, len(events), size):
        partition.restart()
        cascades |= {each.id: each for each in partition.apply(events[first : first + size]).changed.values()}
    told = attrgetter("first", "last", "root_time", "followers", "reported", "author", "text")
    assert told(cascades["p"]) == (T0 + 1, T0 + 4, T0 - 5, 60, (4, 9), "ana", "hi")
    assert told(cascades["q"]) == (T0 + 9, T0 + 9, None, None, None, None, None)
