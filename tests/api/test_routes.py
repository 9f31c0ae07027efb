"""What each route answers, and how it refuses."""

import json
import math
from datetime import datetime, timedelta
from urllib.parse import quote

import pytest

from ripplecast.times import DAY, HOUR
from tests.api.stream import EVENTS, FANS, cascade
from tests.harness import T0, passing, post, repost

FORECAST = {
    *("id", "as_of", "age", "observed", "seen", "final_size", "low", "high", "state", "partial"),
    *("infectiousness", "paper_estimate", "model"),
}
ODD_IDS = [
    "at://did:plc:ana/app.bsky.feed.post/3k",
    "100%25 %2F%",
    "why?at=1#top",
    "日本語 é 😀",
    "<script>alert(1)</script>",
    '=HYPERLINK("x")',
    "a/forecast",
    "/a//b/",
    "a/../b",
    "two\nlines\n",
    "nul\0",
]


def in_utc(text):
    return datetime.fromisoformat(text).utcoffset() == timedelta(0)


async def test_forecasts_have_the_published_fields(service):
    await service.send(EVENTS)
    now, earlier = await service.forecast("p0"), await service.forecast("p0", at=100)
    history = (await service.get("/cascades/p0/history"))["history"]
    for forecast in (now, earlier, *history):
        assert forecast.keys() >= FORECAST
        assert forecast["id"] == "p0" and in_utc(forecast["as_of"])
    assert (earlier["age"], earlier["observed"], now["observed"]) == (100, 3, 8)
    assert (history[0]["age"], history[-1]) == (0, now)
    assert await service.forecast("p0", at="2m") == await service.forecast("p0", at=120)


@pytest.mark.parametrize("sort", ["final_size", "remaining", "rate"])
async def test_a_ranking_is_a_limited_list_of_forecasts(service, sort):
    await service.send(EVENTS)
    ranked = (await service.get("/cascades", sort=sort, limit=2))["cascades"]
    assert len(ranked) == 2
    assert ranked[0] == await service.forecast("p4") | {"link": None, "surging": False, "sparkline": None}


async def test_user_predictions_have_the_published_fields_and_come_likeliest_first(service):
    await service.send(EVENTS)
    answer = await service.get("/predict/users")
    assert (answer["window_start"], answer["window_end"]) == ("2023-11-17T00:00:00Z", "2023-11-17T12:00:00Z")
    assert answer["model"] == "mle-smooth"
    assert all(each.keys() == {"user", "probability", "will_react"} for each in answer["users"])
    chances = [each["probability"] for each in answer["users"]]
    assert chances == sorted(chances, reverse=True) and len(chances) == 9
    assert (await service.get("/predict/users", limit=2))["users"] == answer["users"][:2]
    assert await service.get("/predict/users", window_start=answer["window_start"]) == answer

    chosen = await service.get("/predict/users", model="mle", user=["author", "fan-1", "fan-1", "nobody"])
    assert [each["user"] for each in chosen["users"]] == ["fan-1", "author"]
    assert (chosen["model"], chosen["unknown_users"]) == ("mle", ["nobody"])


async def test_a_what_if_with_the_users_who_were_active_is_the_prediction(service):
    await service.send(EVENTS)
    answer = await service.http.post("/predict/users", json={"active": ["author", *FANS, "nobody"]})
    assert answer.json() == await service.get("/predict/users") | {"unknown_users": ["nobody"]}


async def test_every_route_answers_before_the_first_event(service):
    assert await service.get("/cascades") == {"cascades": [], "next": None, "searched": None}
    assert await service.get("/dead-letters") == {"dead_letters": []}
    assert (await service.get("/activity"))["users"] == []
    assert (await service.get("/status"))["clock"] is None
    assert "ask again" in (await service.get("/predict/users"))["detail"]
    assert "ask again" in (await service.http.post("/predict/users", json={"active": []})).json()["detail"]
    for path in ("/healthz", "/metrics", "/docs", "/"):
        assert (await service.http.get(path, follow_redirects=True)).status_code == 200


async def test_status_gives_the_clock_lag_models_and_device(service):
    await service.send(EVENTS)
    status = await service.get("/status")
    assert (status["clock"], status["lag"]) == ("2023-11-17T00:04:00Z", {"ingest": 0, "seismic": 0})
    assert (status["counts"]["events"], status["counts"]["reposts"]) == (45, 40)
    assert {"mle", "mle-smooth"} <= set(status["models"]["users"])
    assert status["device"] in ("cpu", "cuda")


async def test_the_pages_of_activity_hold_each_active_user_once(service):
    users = sorted([*ODD_IDS, *FANS, "author"])
    recent = [repost("p", T0 + DAY, user) for user in users if user != "author"]
    await service.send([post("old", T0, "gone"), post("p", T0 + DAY), *recent])
    pages = [await service.get("/activity", limit=5)]
    while pages[-1]["next"] is not None:
        pages.append(await service.get("/activity", limit=5, after=pages[-1]["next"]))
    assert [(len(page["users"]), page["total"]) for page in pages] == [(5, 20)] * 4
    listed = [each for page in pages for each in page["users"]]
    assert listed == [{"user": user, "reacted": user != "author"} for user in users]


@pytest.mark.parametrize("id", ODD_IDS)
def test_any_id_stays_text(served, id):
    body = "\n".join(map(json.dumps, cascade(id, T0 + HOUR, text=id)))
    assert served.http.post("/events?wait=true", content=body).json()["accepted"] == 9
    answer = served.http.get(f"/cascades/{quote(id, safe='')}/forecast")
    assert answer.headers["content-type"] == "application/json"
    assert (answer.json()["id"], answer.json()["text"], answer.json()["observed"]) == (id, id, 8)
    assert served.http.get(f"/cascades/{quote(id, safe='')}/history").json()["id"] == id


async def test_slashes_and_colons_in_an_id_need_no_escaping(service):
    await service.send(cascade(ODD_IDS[0], T0))
    assert (await service.forecast(ODD_IDS[0]))["id"] == ODD_IDS[0]


async def test_an_erasure_takes_exactly_the_user_named(service):
    await service.send([repost("p", T0, user) for user in ["ana", "ana\n", "a/b"]])
    for user in ("ana\n", "a/b"):
        assert (await service.http.delete(f"/users/{quote(user)}")).json() == {"user": user}
    assert [each["user"] for each in (await service.get("/activity"))["users"]] == ["ana"]


@pytest.mark.parametrize(
    ("request_line", "status", "field"),
    [
        ("GET /cascades?sort=size", 422, "sort"),
        ("GET /cascades?limit=0", 422, "limit"),
        ("GET /cascades?limit=ten", 422, "limit"),
        ("GET /cascades/nothing/forecast", 404, "id"),
        ("GET /cascades/nothing/history", 404, "id"),
        ("GET /cascades/%FF/forecast", 404, "id"),
        *(
            (f"GET /cascades/p0/forecast?at={at}", 422, "at")
            for at in ("-1", "nan", "inf", "1e999", "", "xs")
        ),
        ("GET /predict/users?model=best", 422, "model"),
        ("GET /predict/users?window_start=01/02/2024", 422, "window_start"),
        ("GET /predict/users?window_start=0001-01-01T00:00:00Z", 404, "window_start"),
        ("GET /activity?limit=-1", 422, "limit"),
        ("GET /dead-letters?limit=1.5", 422, "limit"),
        ("POST /events?wait=maybe", 422, "wait"),
        ("DELETE /users/", 422, "id"),
        pytest.param("DELETE /users/" + "x" * 257, 422, "id", id="a long id"),
    ],
)
def test_a_bad_parameter_is_named(served, request_line, status, field):
    answer = served.http.request(*request_line.split())
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (status, field)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "truncated"),
        (b"[]", "Expected `object`"),
        (b"{}", "missing required field `active`"),
        (b'{"active": "ana"}', "`$.active`"),
        (b'{"active": ["ana", 7]}', "`$.active[1]`"),
        (b'{"active": [], "model": "mle"}', "unknown field `model`"),
        (b'{"active": ["\xff"]}', "UTF-8"),
        (b'{"active": ["\\ud83d", "bo"]}', "surrogate"),
        pytest.param(b'{"active": ' + b"[" * 10**5, "`$.active[0]`", id="nested"),
    ],
)
def test_a_bad_what_if_is_refused_with_its_cause(served, body, cause):
    answer = served.http.post("/predict/users", content=body)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


@pytest.mark.parametrize("followers", [0, None, 2**31 - 1])
async def test_extreme_cascades_give_finite_numbers(service, followers):
    burst = [repost("burst", T0, f"u{number}", followers=followers) for number in range(50)]
    claim = repost("claim", T0, "u", root_time=0, root_reposts=2**31 - 1, root_followers=followers)
    posts = [post(id, T0, followers=followers) for id in ("burst", "alone")]
    for events in ([*posts, *burst, claim], passing(T0 + HOUR)):
        await service.send(events)
        forecasts = (await service.get("/cascades"))["cascades"]
        for id in ("burst", "alone", "claim"):
            forecasts += (await service.get(f"/cascades/{id}/history"))["history"]
            forecasts += [await service.forecast(id, at=at) for at in (0, 1e-320, 1e308)]
        for forecast in forecasts:
            json.dumps(forecast, allow_nan=False)
            # The encoder would write NaN as null.
            assert forecast["observed"] <= forecast["final_size"] < math.inf
            assert forecast["reposts_per_hour"] >= 0
