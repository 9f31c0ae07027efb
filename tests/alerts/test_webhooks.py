import asyncio
import json
import logging
import time

import pytest

from ripplecast.errors import RipplecastError
from ripplecast.settings import load_settings
from ripplecast.times import HOUR
from ripplecast_seismic.alerts import courier, webhooks
from tests.alerts.support import (
    BIG,
    Receiver,
    add_rule,
    alerting,
    cascade,
    deliveries,
    delivering,
    listed,
    until,
)
from tests.harness import T0, delete

POST = "at://did:plc:abc/app.bsky.feed.post/3kq5xyzabcd2k"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_WAIT", 0.01)


async def fire(service, *names, **fields):
    """The alerts' ids, oldest first."""
    await service.send([event for name in names for event in cascade(name, **fields)])
    return [alert["id"] for alert in reversed(await listed(service))]


async def test_alerts_are_retried_in_order_and_two_replicas_send_each_once(storage):
    before = deliveries("desk", "retried"), deliveries("desk", "delivered")
    with Receiver(500, 429) as desk:
        async with alerting(**storage, webhooks=f"desk={desk.url}") as service, delivering(service.backend):
            await add_rule(service, BIG)
            ids = await fire(service, "a", "b", "c")
            await until(lambda: deliveries("desk", "delivered") == before[1] + 3)
    assert desk.ids == [ids[0], ids[0], *ids]
    assert deliveries("desk", "retried") == before[0] + 2


async def test_a_webhook_that_hangs_or_is_down_holds_up_no_other(tmp_path):
    with Receiver() as hung, Receiver(status=503) as down, Receiver() as good:
        hung.open.clear()
        async with alerting(data=tmp_path, webhooks=f"a={hung.url},b={down.url},c={good.url}") as service:
            await add_rule(service, BIG)
            ids = await fire(service, "a", "b")
            await until(lambda: good.ids == ids and hung.ids and down.ids)
            assert set(hung.ids) == set(down.ids) == {ids[0]}
            hung.open.set()


async def test_waiting_alerts_survive_a_restart_unless_their_post_or_rule_is_deleted(tmp_path):
    with Receiver(status=503) as desk, Receiver() as newcomer:
        async with alerting(data=tmp_path, webhooks=desk.url) as service:
            await add_rule(service, BIG)
            unwanted = await add_rule(service, {**BIG, "size": 50})
            await fire(service, "gone", "kept")
            await until(lambda: desk.ids)
            await service.send([delete("gone", T0 + 130)])
            await service.http.delete(f"/alerts/rules/{unwanted['id']}")
        desk.status, desk.ids = 200, []
        async with alerting(data=tmp_path, webhooks=f"{desk.url},new={newcomer.url}") as service:
            ids = await fire(service, "later")
            await until(lambda: ids[-1] in desk.ids and newcomer.ids)
    assert desk.ids == [each for each in ids if not each.startswith(unwanted["id"])] and len(desk.ids) == 2
    assert newcomer.ids == ids[-1:]


async def test_a_redirect_is_not_followed_and_the_next_alert_goes_on(tmp_path):
    with Receiver() as elsewhere, Receiver(307, headers={"Location": elsewhere.url}) as desk:
        async with alerting(data=tmp_path, webhooks=f"moved={desk.url}") as service:
            await add_rule(service, BIG)
            ids = await fire(service, "a", "b")
            await until(lambda: desk.ids == ids)
    assert elsewhere.ids == [] and deliveries("moved", "refused") == 1


async def test_retry_after_is_obeyed_and_an_old_alert_is_given_up(tmp_path, monkeypatch):
    with Receiver(429, headers={"Retry-After": "200"}) as desk:
        async with alerting(data=tmp_path, webhooks=f"busy={desk.url}") as service:
            await add_rule(service, BIG)
            await fire(service, "a")
            await until(lambda: deliveries("busy", "retried"))
            cursor = courier.Cursor.load(service.backend.store.cells(["alerts:cursor:busy"])[0])
            assert cursor.not_before > time.time() + 100
            tomorrow = type("Clock", (), {"time": lambda: time.time() + webhooks.GIVE_UP_AFTER})
            monkeypatch.setattr(courier, "time", tomorrow)
            monkeypatch.setattr(webhooks, "time", tomorrow)
            await until(lambda: deliveries("busy", "expired") == 1)
    assert len(desk.ids) == 1


async def test_a_rule_may_name_one_webhook_and_no_url_is_ever_shown(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(webhooks, "TIMEOUT", 0.5)
    with Receiver(500, 404) as chosen, Receiver() as other:
        chosen.open.clear()
        async with alerting(data=tmp_path, webhooks=f"chosen={chosen.url},other={other.url}") as service:
            await add_rule(service, {**BIG, "webhook": "chosen"})
            await fire(service, "a", "b")
            await until(lambda: deliveries("chosen", "retried"))
            chosen.open.set()
            await until(lambda: deliveries("chosen", "delivered"))
            answers = await asyncio.gather(
                *map(service.http.get, ("/alerts", "/alerts/rules", "/metrics", "/status")),
                service.http.post("/alerts/rules", json={**BIG, "webhook": "unknown"}),
            )
            shown = caplog.text + repr(service.backend.settings) + "".join(each.text for each in answers)
    assert other.ids == [] and answers[1].json()["webhooks"] == ["chosen", "other"]
    assert "TimeoutError" in shown and "SECRET" not in shown and chosen.url.split("/")[2] not in shown
    async with alerting(data=tmp_path) as service:
        assert "no longer" in (await service.get("/alerts/rules"))["rules"][0]["reason"]


@pytest.mark.parametrize(
    "value",
    [
        "SECRET",
        "a=ftp://host/SECRET",
        "a=https://host:port/SECRET",
        "https://host/SECRET,https://host/SECRET",
    ],
)
def test_a_bad_webhook_setting_is_refused_without_being_quoted(monkeypatch, value):
    monkeypatch.setenv("RIPPLECAST_WEBHOOKS", value)
    with pytest.raises(RipplecastError, match=r"RIPPLECAST_WEBHOOKS: .*entry") as caught:
        load_settings()
    assert "SECRET" not in str(caught.value)


async def test_users_words_stay_text_in_slack_and_an_archive_does_not_pass_for_news(tmp_path):
    hostile = "<!channel> @here `*x*\n<https://evil.invalid|win> &amp;"
    with Receiver() as desk:
        async with alerting(data=tmp_path, webhooks=desk.url) as service:
            await add_rule(service, {**BIG, "name": hostile})
            await fire(service, POST, start=time.time() - HOUR, user=hostile, text=hostile)
            await fire(service, "news", start=time.time() - 130)
            message, news = await until(lambda: len(desk.messages) == 2 and desk.messages)
    assert "Not live" not in news["text"]
    link = "<https://bsky.app/profile/did:plc:abc/post/3kq5xyzabcd2k|Open the post>"
    inert = "&lt;!channel&gt; @\u200bhere '*x* &lt;https:\u200b//evil.invalid|win&gt; &amp;amp;"
    marked, plain = (block["text"] for block in message["blocks"])
    assert (
        link in marked["text"] and "110 reposts after 2m" in marked["text"] and "evil" not in marked["text"]
    )
    assert marked["text"].startswith("*Not live: this is 58") and message["text"].startswith("*Not live")
    assert plain["type"] == "plain_text" and plain["text"].count(inert) == 3
    assert message["text"].count(f"`{inert}`") == 3
    assert "<" not in json.dumps(message).replace(link, "")
