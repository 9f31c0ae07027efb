"""What becomes training data."""

import numpy as np
import pytest

from ripplecast.keys import key, to_array
from ripplecast.store import Writes
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.cascades.examples import STRATA, matured
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.learning import draws
from ripplecast_seismic.learning.sample import read_examples
from ripplecast_seismic.learning.watch_list import MOST_IN_COHORT, WatchList
from tests.harness import T0, delete, passing, pipeline, post, repost
from tests.learning.streams import HORIZON, HOUR, bursts, cascades, matured_stream
from tests.stored import stored_bytes

DAY = 24 * HOUR


def watch_list(store, clock=None):
    return WatchList(store, 0, Coverage(1, HORIZON, clock))


async def test_whole_cascades_outlive_their_retention_as_nameless_examples(storage):
    stream = [
        *passing(T0),
        post("died", T0 + 10, text="secret text"),
        post("grew", T0 + 20, followers=7),
        *(repost("grew", T0 + 20 + age, f"user-{age}", followers=age) for age in (1, 2, 3, HORIZON + 9)),
        repost("began-earlier", T0 + 30, "ana", root_time=T0 - HOUR),
        post("sampled", T0 + 40),
        repost("sampled", T0 + 50, "ana", root_reposts=500),
        post("deleted", T0 + 60),
        delete("deleted", T0 + 70),
    ]
    async with pipeline(**storage, horizon=HORIZON) as service:
        await service.send(stream + passing(T0 + 5 * DAY))
        assert (await service.http.get("/cascades/grew/forecast")).status_code == 404
        died, grew = matured(read_examples(service.backend.store), HORIZON)
        assert not any(b"secret text" in part or b"grew" in part for part in stored_bytes(service.backend))
    assert (died.posted, len(died.seconds), died.strata) == (T0 + 10, 0, 0b1)
    assert (grew.seconds.tolist(), grew.followers.tolist()) == ([1, 2, 3], [1, 2, 3])
    assert (grew.author_followers, grew.strata) == (7, 0b111)


async def test_a_cascade_cut_short_by_a_dead_feed_teaches_nothing(tmp_path):
    stream = [post("long-before", T0), post("just-before", T0 + 5 * HOUR), *passing(T0 + 3 * DAY)]
    async with pipeline(data=tmp_path, horizon=HORIZON) as service:
        await service.send(stream)
        assert [each.posted for each in read_examples(service.backend.store)] == [T0]


async def test_a_repost_dated_before_its_post_does_not_get_a_cascade_copied_unfinished(tmp_path):
    posted = T0 + 6 * HOUR
    async with pipeline(data=tmp_path, horizon=HORIZON) as service:
        await service.send([post("p", posted), repost("p", T0, "ana"), *passing(T0 + HORIZON + HOUR)])
        assert not service.backend.store.table("examples")


async def test_a_stray_cascade_far_ahead_has_not_matured(tmp_path):
    far = T0 + 300 * DAY
    async with pipeline(data=tmp_path, horizon=HORIZON) as service:
        await service.send(passing(T0))
        await service.send([post("stray", far), repost("stray", far + HORIZON, "ana")])
        assert [each.watched for each in read_examples(service.backend.store)] == [0]


def test_a_cascade_from_before_the_watch_began_cannot_get_in_by_growing():
    store, writes = SqliteStore(), Writes()
    keys, sizes, firsts = to_array([key("old"), key("new")]), np.array([5, 5]), np.array([T0 - 1, T0 + 1])
    watch_list(store, T0).note(keys[:0], sizes[:0], firsts[:0], writes)  # a store from before learning
    store.commit("cell", None, b"", writes)
    restarted = watch_list(store, T0 + HOUR)
    restarted.note(keys, sizes, firsts, Writes())
    assert set(restarted.followed()["key"]) == {keys[1]}


def test_a_repost_after_the_horizon_gives_no_second_draw():
    store, clock = SqliteStore(), T0 + 2 * HORIZON
    running = watch_list(store)
    running.take_matured(clock, Writes())
    running.note(to_array([key("long-lived")]), np.array([5]), np.array([T0]), writes := Writes())
    store.commit("cell", None, b"", writes)
    restarted = watch_list(store, clock)
    restarted.note(to_array([key("long-lived")]), np.array([6]), np.array([T0]), Writes())
    assert len(running.followed()) == len(restarted.followed()) == 0


async def test_the_sample_is_bounded_and_favours_the_recent(tmp_path, monkeypatch):
    monkeypatch.setattr(draws, "MOST_IN_STRATUM", np.full(len(STRATA), 20))
    async with pipeline(data=tmp_path, horizon=HORIZON) as service:
        for day in range(0, 6, 2):
            await service.send(matured_stream(cascades(bursts, T0 + day * DAY, 200, seed=day)))
        examples = read_examples(service.backend.store)
        assert len(service.backend.store.table("examples")) == len(examples)
    for stratum in range(4):
        posted = [each.posted for each in examples if each.strata >> stratum & 1]
        assert len(posted) == 20 and np.median(posted) > T0 + 4 * DAY


@pytest.mark.parametrize("batches", [1, 7])
def test_being_drawn_for_a_stratum_says_nothing_of_what_came_after(batches):
    rng, count = np.random.default_rng(0), 30_000
    keys, finals = to_array(key(str(number)) for number in range(count)), rng.choice([0, 5, 500], count)
    store, stored = SqliteStore(), None
    for batch in range(1, batches + 1):
        writes = Writes()  # and a restart at every batch
        watch_list(store).note(keys, finals * batch // batches, np.full(count, T0), writes)
        store.commit("cell", stored, stored := bytes([batch]), writes)
    assert sum(map(len, store.lists(["watched:0"])[0])) < 5_000 * draws.ENTRY.itemsize
    drawn = watch_list(store).take_matured(T0 + 2 * HORIZON, Writes())
    for stratum, least in enumerate(STRATA[:7]):
        reached = keys[finals >= least]
        lowest = reached[np.argsort(draws.draws(reached))[:MOST_IN_COHORT]]
        assert set(drawn["key"][drawn["stratum"] == stratum]) == set(lowest)
