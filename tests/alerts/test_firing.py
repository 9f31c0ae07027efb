import pytest

from ripplecast.errors import Stale, Unavailable
from ripplecast.keys import key
from ripplecast.times import DAY, HOUR
from ripplecast_seismic.alerts import collector, feed
from tests.alerts.support import BIG, add_rule, alerting, cascade, listed, on_topic, until
from tests.faults.interference import intercept
from tests.harness import T0, delete, passing, repost
from tests.stored import stored_bytes

TWEET = "1724567890123456789"


async def fired(service):
    return sorted((alert["kind"], alert["forecast"]["id"]) for alert in await listed(service))


async def test_a_rule_fires_once_for_a_cascade_through_restarts_replays_and_changes(storage):
    events = cascade(TWEET, text="hello") + cascade("small", reposts=3)
    async with alerting(**storage) as service:
        rule = await add_rule(service, {**BIG, "name": "Big"})
        await service.send(events)
        (alert,) = await listed(service)
        assert await on_topic(service, 1) == [alert]
    assert (alert["rule_id"], alert["rule_name"], alert["sequence"]) == (rule["id"], "Big", 1)
    assert alert["link"] == f"https://x.com/i/status/{TWEET}"
    assert (alert["forecast"]["text"], alert["forecast"]["author"]) == ("hello", "author")
    assert alert["forecast"]["final_size"] > 100

    async with alerting(**storage) as service:
        await service.http.put(f"/alerts/rules/{rule['id']}", json={**rule, "size": 101})
        await service.send([*events, repost(TWEET, T0 + 200, "late")])
        await service.send(cascade("next", start=T0 + 300))
        newer, same = await listed(service)
        assert same == alert and newer["forecast"]["id"] == "next"
        assert await on_topic(service, 2) == [alert, newer]


async def test_an_alert_has_the_same_id_in_a_new_store(tmp_path):
    ids = []
    for folder in "ab":
        async with alerting(data=tmp_path / folder) as service:
            await add_rule(service, BIG)
            await service.send(cascade("p"))
            ids += [alert["id"] for alert in await listed(service)]
    assert ids == [ids[0]] * 2


async def test_a_new_rule_inherits_nothing_from_a_deleted_one_that_began_like_it(service):
    huge = {"kind": "forecast", "size": 1000}
    old = await add_rule(service, huge)
    await service.http.put(f"/alerts/rules/{old['id']}", json=BIG)
    await service.send(cascade("p"))
    await service.http.delete(f"/alerts/rules/{old['id']}")
    new = await add_rule(service, huge)
    await service.send([repost("p", T0 + 200, f"late-{number}") for number in range(1001)])
    assert [alert["rule_id"] for alert in await listed(service)] == [new["id"], old["id"]]
    assert new["id"] != old["id"]


async def test_each_kind_fires_on_its_own_cascades(service):
    for rule in (BIG, {"kind": "supercritical"}, {"kind": "author", "author": "ana"}):
        await add_rule(service, rule)
    await add_rule(service, {"kind": "author", "author": "ana", "size": 1000})
    await service.send(
        cascade("big")
        + cascade("hot", reposts=4, followers=1)
        + cascade("hers", reposts=3, user="ana")
        + cascade("hers-early", reposts=2, user="ana")
    )
    assert await fired(service) == [("author", "hers"), ("forecast", "big"), ("supercritical", "hot")]


async def test_a_stray_repost_of_an_old_post_is_no_surge_and_a_revival_is(service):
    await add_rule(service, {"kind": "supercritical"})
    await service.send(cascade("p", followers=1) + passing(T0 + 3 * DAY))
    for count, surging in ((1, False), (60, True)):
        late = (repost("p", T0 + 3 * DAY + each, f"late{each}", followers=1) for each in range(count))
        await service.send(late)
        (row,) = (await service.get("/cascades"))["cascades"]
        assert (row["state"], row["surging"]) == ("supercritical", surging)
        assert await fired(service) == [("supercritical", "p")] * surging


async def test_an_early_cascade_fires_only_once_it_is_a_minute_old(service):
    await add_rule(service, BIG)
    await service.send(cascade("p", reposts=100, seconds=30))
    assert await fired(service) == []
    await service.send(passing(T0 + 61))
    assert await fired(service) == [("forecast", "p")]


async def test_a_partial_cascade_does_not_pass_for_a_young_breakout(service):
    await add_rule(service, BIG)
    await add_rule(service, {"kind": "supercritical"})
    await service.send(cascade("p", followers=1, root_followers=1)[1:])
    assert await fired(service) == []
    await service.send(passing(T0 + HOUR + 60))
    (alert,) = await listed(service)
    assert alert["kind"] == "forecast" and alert["forecast"]["partial"]


async def test_a_new_rule_fires_on_moving_cascades_and_leaves_quiet_ones(service):
    await service.send(cascade("quiet") + cascade("moving", start=T0 + 2 * HOUR))
    await add_rule(service, BIG)
    await service.send(passing(T0 + 4 * HOUR))
    assert await fired(service) == [("forecast", "moving")]
    await service.send([repost("quiet", T0 + 4 * HOUR, "late")])
    assert await fired(service) == [("forecast", "moving"), ("forecast", "quiet")]


async def test_a_finished_cascade_fires_nothing(service):
    await service.send(cascade("p") + passing(T0 + 8 * DAY))
    await add_rule(service, BIG)
    await service.send([repost("p", T0 + 8 * DAY, "late")])
    assert await fired(service) == []


@pytest.mark.parametrize("table", [feed.OUTBOX, feed.TABLE])
@pytest.mark.parametrize("applied", [False, True], ids=["refused", "reply lost"])
async def test_a_failed_write_neither_loses_nor_doubles_an_alert(tmp_path, table, applied):
    faults = [Unavailable("the reply was lost") if applied else Stale("another worker wrote first")]

    def commit(real, cell, expected, value, writes):
        failing = faults and writes.puts.get(table)
        if applied or not failing:
            real(cell, expected, value, writes)
        if failing:
            raise faults.pop()

    async with alerting(data=tmp_path, wrap=intercept("store", "commit", commit)) as service:
        await add_rule(service, BIG)
        await service.send(cascade("p"))
        await service.send([repost("p", T0 + 130, "late"), *cascade("q", start=T0 + 200)])
        alerts = await listed(service)
        assert not faults and [alert["forecast"]["id"] for alert in alerts] == ["q", "p"]
        assert await on_topic(service, 2) == alerts[::-1]


async def test_deletes_and_erasures_leave_no_text_or_name(service):
    await add_rule(service, BIG)
    await add_rule(service, {"kind": "author", "author": "erase-me", "name": "Watch erase-me"})
    await service.send(
        cascade("deleted-post", text="secret words")
        + cascade("erase-me/post", user="erase-me", text="secret words")
        + [repost("unseen", T0 + n, f"u{n}", root_time=T0, target_user="erase-me") for n in range(1, 90)]
    )
    assert len(await listed(service)) == 5
    await service.send([delete("deleted-post", T0 + 130)])
    await service.http.delete("/users/erase-me")

    def traces():
        parts = stored_bytes(service.backend)
        return [part for part in parts if any(word in part for word in (b"secret", b"erase-me", b"deleted-"))]

    await until(lambda: not traces())
    left = [(a["forecast"]["id"], a["forecast"]["author"], a["rule_name"]) for a in await listed(service)]
    assert left == [("unseen", None, None)] * 2
    response = await service.http.post("/alerts/rules", json={"kind": "author", "author": "erase-me"})
    assert response.status_code == 422


async def test_alerts_and_their_marks_expire_by_the_streams_clock(service):
    await add_rule(service, BIG)
    await service.send(cascade("old"))
    await service.send(cascade("new", start=T0 + 6 * DAY))
    assert len(await listed(service)) == 2
    await service.send(passing(T0 + 16 * DAY))
    await until(lambda: not any(key("old") in part for part in stored_bytes(service.backend)))
    assert await fired(service) == [("forecast", "new")]


async def test_only_the_newest_alerts_are_kept_and_pages_skip_the_deleted(service, monkeypatch):
    monkeypatch.setattr(collector, "MAX_KEPT", 6)
    monkeypatch.setattr(collector, "MAX_PER_TURN", 5)
    await add_rule(service, BIG)
    await service.send([event for number in range(8) for event in cascade(f"p{number}")])
    kept = await listed(service)
    assert [alert["sequence"] for alert in kept] == [8, 7, 6, 5, 4, 3]
    assert len(service.backend.store.table(feed.TABLE)) == 6
    await service.send([delete(kept[1]["forecast"]["id"], T0 + 130)])
    first = await service.get("/alerts", limit=3)
    second = await service.get("/alerts", limit=3, before=first["next"])
    assert first["alerts"] + second["alerts"] == [kept[0], *kept[2:]] and second["next"] is None
