from itertools import pairwise

import pytest

from ripplecast_seismic import ranking
from tests.harness import T0, delete, passing, pipeline, post, repost

HOUR, DAY = 3600, 86_400


def flat(forecast):
    """For approx, which takes no nested values."""
    return forecast | {"ahead": None} | {each["seconds"]: each["size"] for each in forecast["ahead"]}


def cascade(name, size, start=T0, lasting=600, **fields):
    shares = [repost(name, start + (n + 1) * lasting / size, f"u{n}") for n in range(size)]
    return [post(name, start, **fields), *shares]


async def ranked(service, **params):
    return [forecast["id"] for forecast in (await service.get("/cascades", **params))["cascades"]]


async def test_every_repost_moves_the_forecast_and_silence_lets_it_decay(service):
    await service.send(cascade("p", 50))
    before = await service.forecast("p")
    await service.send([repost("p", T0 + 600, "one-more")])
    sizes = [(await service.forecast("p"))["final_size"]]
    assert sizes[0] > before["final_size"] + 1
    for age in (HOUR, DAY, 7 * DAY):
        await service.send(passing(T0 + age))
        sizes.append((await service.forecast("p"))["final_size"])
    assert all(earlier > later for earlier, later in pairwise(sizes))
    assert (sizes[-1], (await service.forecast("p"))["state"]) == (51, "finished")
    assert (await service.forecast("p", at=600))["final_size"] == pytest.approx(sizes[0], rel=0.005)


async def test_an_age_not_yet_reached_gives_the_present(service):
    await service.send(cascade("p", 5))
    assert flat(await service.forecast("p", at=DAY)) == pytest.approx(flat(await service.forecast("p")))


async def test_history_is_what_each_age_would_have_given(service):
    await service.send(cascade("p", 500, lasting=DAY))
    history = (await service.get("/cascades/p/history"))["history"]
    assert (history[0]["age"], history[0]["observed"]) == (0, 0)
    assert history[-1] == await service.forecast("p")
    for point in history[::7]:
        then = await service.forecast("p", at=point["age"])
        assert point["observed"] == then["observed"]
        assert point["final_size"] == pytest.approx(then["final_size"], rel=0.005)


async def test_each_order_ranks_by_its_own_measure(storage):
    async with pipeline(**storage) as service:
        now = T0 + 8 * DAY
        await service.send(
            cascade("large", 3000)
            + cascade("lasting", 400, now - DAY, DAY)
            + cascade("fast", 8, now - 90, 90)
            + cascade("too-few", 2, now - 90, 90)
            + cascade("too-young", 90, now - 30, 30)
        )
        assert await ranked(service) == ["large", "lasting", "fast"]
        assert await ranked(service, sort="remaining") == ["lasting", "fast", "large"]
        assert await ranked(service, sort="rate", limit=1) == ["fast"]

        await service.send([*passing(now + 45), delete("large", now)])
        assert await ranked(service, sort="rate") == ["too-young", "fast", "lasting"]


async def test_a_cascade_of_unknown_age_does_not_pass_for_a_breakout(service):
    await service.send(cascade("p", 300)[1:])
    assert await ranked(service) == []
    await service.send(passing(T0 + 2 * HOUR))
    assert await ranked(service) == ["p"]


async def test_a_cascade_that_fell_out_of_the_candidates_returns_with_its_next_repost(service, monkeypatch):
    monkeypatch.setattr(ranking, "_KEPT_PER_ORDER", 3)
    await service.send([event for size in range(3, 13) for event in cascade(f"p{size}", size)])
    assert await ranked(service) == ["p12", "p11", "p10"]
    await service.send([repost("p3", T0 + 600, f"late{n}") for n in range(40)])
    assert (await ranked(service))[0] == "p3"


async def test_a_deleted_post_stays_gone_for_the_horizon_however_late_its_delete_came(service):
    await service.send(cascade("p", 50, text="regrettable") + passing(T0 + 13 * DAY))
    await service.send([{"user": "author", "kind": "delete", "id": "p"}, delete("unseen", T0 - 99 * DAY)])
    await service.send(passing(T0 + 21 * DAY))
    await service.send([repost(root, T0 + 21 * DAY, "late") for root in ("p", "unseen", "other")])
    statuses = [
        (await service.http.get(f"/cascades/{id}/forecast")).status_code for id in ("p", "unseen", "other")
    ]
    assert statuses == [404, 404, 200]


async def test_a_cascade_expires_and_comes_back_only_as_partial(service):
    await service.send(cascade("p", 50) + passing(T0 + 14 * DAY))
    assert await ranked(service) == ["p"]
    await service.send(passing(T0 + 15 * DAY))
    assert await ranked(service) == []
    assert (await service.http.get("/cascades/p/forecast")).status_code == 404
    await service.send([*cascade("p", 50), repost("p", T0 + 15 * DAY, "u0", id="anew", root_time=T0)])
    forecast = await service.forecast("p")
    assert (forecast["seen"], forecast["partial"], forecast["state"]) == (1, True, "finished")
    assert (await service.get("/status"))["counts"]["too_late_for_cascades"] == 51


def arrangements(events):
    """The same events as different runs of requests."""
    half = len(events) // 2
    in_turn = [events[first : first + 15] for first in range(0, len(events), 15)]
    return {
        "at once": [events],
        "in turn": in_turn,
        "newest first": [events[half:], events[:half]],
        "twice": [*in_turn, events],
    }


async def forecasts_by_arrangement(tmp_path, events):
    forecasts = []
    for name, requests in arrangements(events).items():
        async with pipeline(data=tmp_path / name) as service:
            for request in requests:
                await service.send(request)
            forecasts.append(await service.forecast("p"))
    return forecasts


async def test_a_repost_with_a_stray_past_date_does_not_harm_its_cascade(tmp_path, service):
    await service.send(cascade("p", 28))
    for forecast in await forecasts_by_arrangement(
        tmp_path, [repost("p", T0 - 3650 * DAY, "stray"), *cascade("p", 28)]
    ):
        assert flat(forecast) == pytest.approx(flat(await service.forecast("p")))


async def test_a_cascade_that_outlives_retention_keeps_the_reposts_within_it(tmp_path):
    events = [event | {"root_time": T0} for event in cascade("p", 40, lasting=20 * DAY)]
    for forecast in await forecasts_by_arrangement(tmp_path, events):
        assert [forecast[field] for field in ("seen", "age", "partial", "state")] == [
            29,
            20 * DAY,
            True,
            "finished",
        ]


async def test_the_author_of_a_cascade_that_outlives_retention_can_still_be_erased(service):
    await service.send(cascade("p", 40, lasting=20 * DAY, text="theirs"))
    assert (await service.forecast("p"))["text"] == "theirs"
    await service.http.delete("/users/author")
    assert (await service.http.get("/cascades/p/forecast")).status_code == 404


@pytest.mark.parametrize("erased_first", [False, True])
async def test_an_unseen_post_whose_id_names_its_erased_author_is_removed(service, erased_first):
    did = "did:plc:ana"
    root = f"at://{did}/app.bsky.feed.post/3k"
    if erased_first:
        await service.http.delete(f"/users/{did}")
    await service.send([repost(each, T0, user, target_user=did) for each in (root, "p") for user in "abc"])
    await service.http.delete(f"/users/{did}")
    assert (await service.http.get(f"/cascades/{root}/forecast")).status_code == 404
    assert (await service.forecast("p"))["seen"] == 3


@pytest.mark.parametrize("days", [3, 20, 3650])
async def test_one_old_event_does_not_hide_that_the_stream_began_in_mid_cascade(service, days):
    await service.send([post("old", T0 - days * DAY)])
    await service.send([event | {"root_time": T0 - 10 * HOUR} for event in cascade("p", 40)[1:]])
    assert (await service.forecast("p"))["partial"]
