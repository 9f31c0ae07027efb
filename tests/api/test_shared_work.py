"""Requests that share work each get their own answer, and never a stale one after waiting."""

import asyncio

import pytest

from ripplecast.errors import Unavailable
from ripplecast_api import reuse
from ripplecast_api.batching import Batcher
from ripplecast_seismic import search
from tests.harness import T0, delete, passing, pipeline, post, repost


def cascade(name, size):
    return [post(name, T0), *(repost(name, T0 + 5, f"u{user}") for user in range(size)), *passing(T0 + 600)]


async def test_a_batch_answers_each_asker_though_one_gives_up_and_recovers_from_a_failure():
    batches = []

    async def double(numbers):
        batches.append(numbers)
        if 0 in numbers:
            raise Unavailable("down")
        return [2 * number for number in numbers]

    batcher = Batcher(double)
    first, impatient, last = map(batcher.ask, (1, 2, 3))
    impatient.cancel()
    assert (await first, await last, batches) == (2, 6, [[1, 2, 3]])
    with pytest.raises(Unavailable):
        await batcher.ask(0)
    assert await batcher.ask(4) == 8


async def test_forecasts_asked_together_are_each_their_own(service):
    await service.send([event for size in range(1, 9) for event in cascade(f"c{size}", size)])
    paths = [f"/cascades/c{size}/forecast?above=3" for size in range(9)]
    missing, *found = await asyncio.gather(*map(service.http.get, paths))
    assert missing.status_code == 404
    assert [each.json()["observed"] for each in found] == list(range(1, 9))
    assert [each.json()["probability_above"] for each in found] == [None] * 3 + [1] * 5


async def test_a_list_is_made_once_for_many_and_afresh_after_a_waited_delete(storage, monkeypatch):
    monkeypatch.setattr(reuse, "LONGEST_REUSE", 600)
    made, find_page = [], search.find_page
    monkeypatch.setattr(search, "find_page", lambda *given: made.append(1) or find_page(*given))
    async with pipeline(**storage) as service:
        await service.send(cascade("a", 5) + cascade("b", 4))
        lists = await asyncio.gather(*(service.get("/cascades") for _ in range(20)))
        assert [len(each["cascades"]) for each in lists] == [2] * 20 and len(made) == 1
        assert len((await service.get("/cascades", limit=1))["cascades"]) == 1
        await service.send([delete("a", T0 + 600)])
        assert [each["id"] for each in (await service.get("/cascades"))["cascades"]] == ["b"]
