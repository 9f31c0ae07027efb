"""Paging and CSV, for cascades and for user predictions."""

import csv
import io

import httpx
import pytest

from ripplecast.errors import Unavailable
from ripplecast.times import DAY, HOUR
from ripplecast_api.app import create_app
from ripplecast_api.export import csv_response
from ripplecast_seismic import shown
from tests.api.stream import EVENTS, FANS, cascade
from tests.harness import T0, Pipeline, delete, passing, pipeline, post, repost

TWEET = "1234567890123456789"
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\uff1d1", "'quoted"]


def cascades(count):
    sized = (cascade(f"c{number}", T0, FANS[: 3 + number % 6]) for number in range(count))
    return [event for events in sized for event in events] + passing(T0 + 600)


def ids(page):
    return [each["id"] for each in page["cascades"]]


def users(page):
    return [each["user"] for each in page["users"]]


async def pages_after(service, path, page, **params):
    pages = [page]
    while pages[-1]["next"]:
        pages.append(await service.get(path, after=pages[-1]["next"], **params))
    return pages


async def table(service, path, **params):
    answer = await service.http.get(path, params=params)
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline=""))), answer


@pytest.mark.parametrize("sort", ["final_size", "rate"])
async def test_the_pages_of_a_quiet_ranking_are_the_whole_ranking_in_order(service, sort):
    await service.send(cascades(24))
    first = await service.get("/cascades", sort=sort, limit=8)
    pages = await pages_after(service, "/cascades", first, sort=sort, limit=8)
    assert [len(ids(page)) for page in pages] == [8, 8, 8]
    assert [id for page in pages for id in ids(page)] == ids(await service.get("/cascades", sort=sort))


async def test_no_cascade_comes_twice_or_is_skipped_while_forecasts_move_and_replicas_take_turns(storage):
    async with pipeline(**storage) as service:
        transport = httpx.ASGITransport(create_app(service.backend))
        replica = Pipeline(
            service.backend, {}, httpx.AsyncClient(transport=transport, base_url="http://localhost")
        )
        await service.send(cascades(260))
        everything = ids(await service.get("/cascades", limit=1000))
        page = await service.get("/cascades", limit=70)
        listed = ids(page)
        while page["next"]:
            rising, falling = next(id for id in reversed(everything) if id not in listed), listed[-1]
            await service.send(
                [repost(rising, T0 + 590, f"new-{number}", followers=50) for number in range(30)]
                + [delete(f"{falling}/{fan}", T0 + 600) for fan in FANS[3:]]
            )
            reader = replica if len(listed) % 140 == 0 else service
            page = await reader.get("/cascades", limit=70, after=page["next"])
            assert ids(page)[0] == rising
            listed += ids(page)
        assert sorted(listed) == sorted(everything) and len(listed) == 260


async def test_old_cursors_make_way_and_say_that_they_have_expired(service, monkeypatch):
    monkeypatch.setattr(shown, "MAX_CARRIED", 0)
    monkeypatch.setattr(shown, "MAX_STORED_LISTS", 3)
    await service.send(cascades(10))
    cursors = [(await service.get("/cascades", limit=limit))["next"] for limit in range(1, 6)]
    assert len(service.backend.store.table("shown")) == 3
    answers = [await service.http.get("/cascades", params={"after": cursor}) for cursor in cursors]
    assert [answer.status_code for answer in answers] == [410, 410, 200, 200, 200]
    assert "start again" in answers[0].json()["detail"]

    monkeypatch.setattr(shown, "MAX_STORED_BYTES", 100)
    await service.get("/cascades", limit=9)
    assert sum(map(len, service.backend.store.table("shown").values())) <= 100


async def test_a_full_store_still_serves_a_long_first_page(service, monkeypatch):
    def full(*_):
        raise Unavailable("the store is full")

    await service.send(cascades(5))
    monkeypatch.setattr(shown, "MAX_CARRIED", 0)
    monkeypatch.setattr(service.backend.store, "commit", full)
    page = await service.get("/cascades", limit=2)
    assert len(ids(page)) == 2
    assert (await service.http.get("/cascades", params={"after": page["next"]})).status_code == 410


async def test_a_cursor_that_is_damaged_or_of_another_query_is_refused(service):
    await service.send(EVENTS)
    ranked, predicted = [
        (await service.get(path, limit=1))["next"] for path in ("/cascades", "/predict/users")
    ]
    for path, params in [
        *(
            (path, {"after": junk})
            for path in ("/cascades", "/predict/users")
            for junk in ("x", "é", "AAAAAAAA")
        ),
        ("/cascades", {"after": ranked[:-2]}),
        ("/cascades", {"after": predicted}),
        ("/cascades", {"after": ranked, "sort": "rate"}),
        ("/cascades", {"after": ranked, "q": "p"}),
        ("/predict/users", {"after": ranked}),
        ("/predict/users", {"after": predicted, "model": "mle"}),
        ("/predict/users", {"after": predicted, "user": "author"}),
    ]:
        answer = await service.http.get(path, params=params)
        assert (answer.status_code, answer.json()["detail"][:6]) == (422, "after:"), params


async def test_the_pages_of_a_prediction_keep_its_window_and_model_until_it_is_dropped(service):
    await service.send(EVENTS)
    whole = await service.get("/predict/users", model="mle")
    first = await service.get("/predict/users", model="mle", limit=3)
    await service.send(passing(T0 + 2 * DAY + 13 * HOUR))
    assert (await service.get("/predict/users"))["window_start"] != whole["window_start"]
    pages = await pages_after(service, "/predict/users", first, limit=3)
    assert [each for page in pages for each in page["users"]] == whole["users"] and len(pages) == 3
    assert {(page["model"], page["window_start"]) for page in pages} == {("mle", whole["window_start"])}

    await service.send(passing(T0 + 6 * DAY))
    assert (await service.http.get("/predict/users", params={"after": first["next"]})).status_code == 410


async def test_a_revised_prediction_is_paged_on_only_if_nobody_would_be_skipped(service):
    await service.send(EVENTS)
    everyone = users(await service.get("/predict/users"))
    first = await service.get("/predict/users", limit=3)
    await service.http.delete(f"/users/{everyone[5]}")
    rest = await service.get("/predict/users", after=first["next"])
    assert users(rest) == everyone[3:5] + everyone[6:]
    await service.http.delete(f"/users/{everyone[0]}")
    assert (await service.http.get("/predict/users", params={"after": first["next"]})).status_code == 410


async def test_csv_holds_what_json_does_and_pages_by_a_header(service):
    await service.send(EVENTS)
    for path, listed, name, number in [
        ("/cascades", "cascades", "id", "final_size"),
        ("/predict/users", "users", "user", "probability"),
    ]:
        first, answer = await table(service, path, format="csv", limit=2)
        rest, last = await table(service, path, format="csv", after=answer.headers["next-cursor"])
        assert "next-cursor" not in last.headers
        expected = [(each[name], each[number]) for each in (await service.get(path))[listed]]
        assert [(row[name], float(row[number])) for row in first + rest] == expected


@pytest.mark.parametrize("separator", ";\t")
def test_a_spreadsheet_that_splits_at_another_separator_finds_no_formula(separator):
    rows = [("p", f"a{separator}{formula}{separator}\n{formula}") for formula in FORMULAS]
    text = csv_response("posts", ["id", "text"], rows, "spreadsheet", None).body.decode()
    cells = [cell.strip(' "\t') for line in text.splitlines() for cell in line.split(separator)]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\uff1d"))] == []


@pytest.mark.parametrize("format", ["csv", "spreadsheet"])
async def test_formulas_stay_text_and_every_id_can_be_read_back(service, format):
    names = [*FORMULAS, TWEET, "007", 'a,"b"\r\nc', "日本語"]
    posts = [event for name in names for event in cascade(name, T0, user=name, text=name)]
    await service.send([*posts, post("late", T0 + 13 * HOUR, FANS[0])])
    ranked, answer = await table(service, "/cascades", format=format)
    predicted, _ = await table(service, "/predict/users", format=format)
    marked = {*FORMULAS, TWEET, "007"} if format == "spreadsheet" else set(FORMULAS)
    expected = {f"'{name}" if name in marked else name for name in names}
    if format == "spreadsheet":
        expected ^= {"'\t=1", "'\t'=1"}  # a tab may start a cell
    for column in ("id", "author", "text"):
        assert {row[column] for row in ranked} == expected
    assert {row["user"] for row in predicted} == expected | set(FANS)
    assert answer.content.startswith(b"\xef\xbb\xbf") == (format == "spreadsheet")
