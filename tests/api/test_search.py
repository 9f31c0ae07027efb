"""Searching the ranking, and a cascade's amplifiers."""

from ripplecast.times import HOUR
from tests.api.stream import FANS, cascade
from tests.harness import T0, delete, passing, post, repost

TWEET = "1724580000000000000"
NEWS = [
    *cascade("flood", T0, user="Ana", text="Flood closes the Straße bridge"),
    *cascade("vote", T0 + HOUR, FANS[:4], user="bo", text="The bridge vote is tonight"),
    *cascade(TWEET, T0 + 2 * HOUR, FANS[:6], user="Ana"),
    *cascade("quiet one", T0, FANS[:1], user="cy", text="A bridge too quiet"),
    *passing(T0 + 3 * HOUR),
]


async def found(service, **params):
    return {each["id"] for each in (await service.get("/cascades", **params))["cascades"]}


async def test_words_and_filters_narrow_the_ranking(service):
    await service.send(NEWS)
    between = (await service.forecast("vote"))["final_size"] + 0.01
    for params, expected in [
        ({}, {"flood", "vote", TWEET}),
        ({"q": "BRIDGE"}, {"flood", "vote"}),
        ({"q": "strasse ana"}, {"flood"}),
        ({"q": TWEET[:6]}, {TWEET}),
        ({"q": ".*"}, set()),
        ({"author": "Ana"}, {"flood", TWEET}),
        ({"author": "An"}, set()),
        ({"max_age": "2h"}, {"vote", TWEET}),
        ({"min_age": 7200, "max_age": 7200}, {"vote"}),
        ({"max_age": 0}, set()),
        ({"min_size": between}, {"flood", TWEET}),
        ({"max_size": between}, {"vote"}),
        ({"q": "bridge", "author": "Ana"}, {"flood"}),
    ]:
        assert await found(service, **params) == expected, params


async def test_an_exact_id_finds_an_unranked_cascade_and_the_answer_says_what_was_searched(service):
    await service.send(NEWS)
    assert await found(service, q="quiet") == set()
    assert "exact id" in (await service.get("/cascades", q="quiet"))["searched"]
    assert await found(service, q=" quiet one ", min_size=1000) == {"quiet one"}
    assert await found(service, id=["quiet one", "vote", "unknown"]) == {"quiet one", "vote"}
    assert [each["id"] for each in (await service.get("/cascades", q="vote"))["cascades"]] == ["vote"]
    await service.send([delete("quiet one", T0 + 3 * HOUR)])
    assert await found(service, q="quiet one") == set()


async def test_a_search_reaches_far_below_the_first_page(service):
    large = [event for number in range(200) for event in cascade(f"c{number}", T0, FANS[:5])]
    await service.send([*large, *cascade("small", T0, FANS[:3], text="needle"), *passing(T0 + HOUR)])
    assert await found(service, q="needle", limit=1) == {"small"}


async def test_a_row_has_its_link_and_if_asked_its_counts_over_time(service):
    steady = [repost(TWEET, T0 + 10 * number - 5, f"u{number}") for number in range(1, 231)]
    await service.send([post(TWEET, T0), *steady, *passing(T0 + 2300)])
    (row,) = (await service.get("/cascades", sparkline=True))["cascades"]
    assert row["link"] == f"https://x.com/i/status/{TWEET}"
    assert (len(row["sparkline"]), row["sparkline"][0], row["sparkline"][-1]) == (24, 0, 230)
    assert all(abs(count - 10 * place) <= 7 for place, count in enumerate(row["sparkline"]))


async def test_amplifiers_are_named_largest_first_and_leave_when_deleted_or_erased(service):
    crowd = [repost("a/b", T0 + 200 * number, f"u{number}", followers=number) for number in range(1, 61)]
    await service.send([post("a/b", T0), *crowd, repost("a/b", T0 + 1, "uncounted"), *passing(T0 + 4 * HOUR)])
    answer = await service.get("/cascades/a/b/amplifiers", limit=50)
    assert (answer["ranked_by"], answer["total"]) == ("followers", 61)
    assert [each["user"] for each in answer["amplifiers"]] == [f"u{number}" for number in range(60, 10, -1)]
    assert answer["amplifiers"][0] == {"user": "u60", "followers": 60, "share": 60 / 1830, "age": 12_000}

    await service.send([delete("a/b/u60", T0 + 4 * HOUR)])
    await service.http.delete("/users/u59")
    assert (await service.get("/cascades/a/b/amplifiers"))["amplifiers"][0]["user"] == "u58"
    await service.send([delete("a/b", T0 + 4 * HOUR)])
    assert (await service.http.get("/cascades/a/b/amplifiers")).status_code == 404


async def test_without_follower_counts_the_amplifiers_are_the_earliest(service):
    await service.send(
        [post("p", T0), repost("p", T0 + 9, "bo"), repost("p", T0 + 5, "cy"), post("none", T0)]
    )
    answer = await service.get("/cascades/p/amplifiers")
    assert answer["ranked_by"] == "time"
    assert answer["amplifiers"] == [
        {"user": "cy", "followers": None, "share": None, "age": 5},
        {"user": "bo", "followers": None, "share": None, "age": 9},
    ]
    assert (await service.get("/cascades/none/amplifiers"))["amplifiers"] == []
