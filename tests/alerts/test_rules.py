import asyncio
import dataclasses

import pytest

from ripplecast.forecasts import forecast
from ripplecast_seismic.alerts.rules import MAX_RULES, Rule, Sieve
from tests.alerts.support import BIG, add_rule, cascade
from tests.harness import T0

BAD_RULES = [
    ({"kind": "viral"}, "kind: "),
    ({"kind": "forecast"}, "size: "),
    ({"kind": "lower_bound", "size": 0}, "size: "),
    ({"kind": "forecast", "size": True}, "size: "),
    ({"kind": "forecast", "size": 2**63}, "size: "),
    ({"kind": "author"}, "author: "),
    ({"kind": "author", "author": "a" * 257}, "author: "),
    ({**BIG, "author": "ana"}, "author: "),
    ({**BIG, "name": "n" * 101}, "name: "),
    ({**BIG, "url": "https://hooks.invalid/x"}, "url: "),
    ({**BIG, "webhook": "https://hooks.invalid/x"}, "webhook: "),
    ([BIG], "rule: "),
]


async def test_rules_are_made_replaced_and_deleted(service):
    made = await add_rule(service, {**BIG, "name": "Big"})
    assert await add_rule(service, {**BIG, "name": "Big"}) == made
    path = f"/alerts/rules/{made['id']}"
    replaced = (await service.http.put(path, json={**made, "size": 50})).json()
    assert replaced == {**made, "size": 50}
    again = await add_rule(service, {**BIG, "name": "Big"})
    assert (await service.get("/alerts/rules"))["rules"] == [replaced, again]
    assert (await service.http.delete(path)).json() == {"id": made["id"]}
    assert (await service.http.delete(path)).status_code == 404
    assert (await service.http.put(path, json=BIG)).status_code == 404
    assert (await service.get("/alerts/rules"))["rules"] == [again]


async def test_a_bad_rule_is_refused_with_its_field_named(service):
    for rule, start in BAD_RULES:
        response = await service.http.post("/alerts/rules", json=rule)
        assert (response.status_code, response.json()["detail"][: len(start)]) == (422, start)
    for body in (b"", b"{", b'{"name": "\xff"}', b'{"name": "\\ud800"}', b"[" * 100_000):
        assert (await service.http.post("/alerts/rules", content=body)).status_code == 422
    assert (await service.http.post("/alerts/rules", content=b" " * 2**21)).status_code == 413
    assert (await service.get("/alerts/rules"))["rules"] == []


async def test_rules_made_at_once_are_all_kept_up_to_the_limit(service):
    for first in range(1, MAX_RULES, 5):
        await asyncio.gather(*(add_rule(service, {**BIG, "size": first + more}) for more in range(5)))
    response = await service.http.post("/alerts/rules", json={"kind": "supercritical"})
    assert response.status_code == 422 and "limit" in response.text
    assert len((await service.get("/alerts/rules"))["rules"]) == MAX_RULES


async def test_a_rule_that_cannot_fire_yet_says_why(service):
    async def reasons():
        rules = (await service.get("/alerts/rules"))["rules"]
        assert all(rule["can_fire"] == (rule["reason"] is None) for rule in rules)
        return [rule["reason"] for rule in rules]

    for rule in (BIG, {"kind": "lower_bound", "size": 5}, {"kind": "supercritical"}):
        await add_rule(service, rule)
    await service.send(cascade("bare"))
    plain, bounded, supercritical = await reasons()
    assert plain is None and "calibrated" in bounded and "follower counts" in supercritical
    await service.send(cascade("counted", start=T0 + 200, followers=50))
    assert (await reasons())[2] is None


@pytest.mark.parametrize(
    ("watched", "authors", "advice"),
    [
        ("nasa.bsky.social", ["did:plc:abc", None], "a DID"),
        ("@nasa", ["11348282"], "a number"),
        ("did:plc:xyz", ["did:plc:abc"], None),
        ("ana", ["bo", "12"], None),
    ],
)
def test_a_rule_that_watches_a_handle_says_how_the_stream_names_authors(watched, authors, advice):
    forecasts = [dataclasses.replace(forecast(range(100)), author=author) for author in authors]
    reason = Rule(kind="author", author=watched).obstacle(forecasts)
    assert advice in reason if advice else reason is None


def test_a_lower_bound_rule_waits_for_an_interval_and_then_judges_by_it():
    rule, growing = Rule(kind="lower_bound", size=50), forecast(range(100))
    assert growing.final_size > 50 and not rule.is_met(growing) and rule.obstacle([growing])
    growing.low = 50
    assert not rule.is_met(growing) and rule.obstacle([growing]) is None
    growing.low = 51
    assert rule.is_met(growing)


@pytest.mark.parametrize(
    "rule",
    [
        Rule(kind="forecast", size=99),
        Rule(kind="lower_bound", size=99),
        Rule(kind="supercritical"),
        Rule(kind="author", author="ana"),
    ],
)
def test_the_sieve_passes_what_meets_a_rule_and_holds_back_the_rest(rule):
    big, small = forecast(range(100), [1] * 100), forecast([0, 30, 60, 90])
    big.low, big.author = 100, "ana"
    sieve = Sieve([rule, Rule(kind="forecast", size=10**9)])
    assert rule.is_met(big) and sieve.passes(big) and not sieve.passes(small)
