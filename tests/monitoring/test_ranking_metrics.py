"""The top cascades and the supercritical count in /metrics."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ripplecast_api import ranking_metrics
from tests.harness import T0, passing, post, repost


def cascade(name, reposts, followers):
    """Reposts over ten minutes. With few followers to explain them, it is supercritical."""
    fans = [
        repost(f"secret-{name}", T0 + 600 * number / reposts, f"secret-fan-{number}", followers=followers)
        for number in range(1, reposts + 1)
    ]
    return [post(f"secret-{name}", T0, "secret-author", followers=followers, text="secret words"), *fans]


@pytest.fixture
def scrape(service, monkeypatch):
    monkeypatch.setattr(ranking_metrics, "LONGEST_REUSE", 0)

    async def scrape(name):
        text = (await service.http.get("/metrics")).text
        assert "secret" not in text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {each.labels.get("rank"): each.value for each in samples if each.name == f"ripplecast_{name}"}

    return scrape


async def test_the_top_ten_are_the_ranking_by_rank_and_name_nobody(service, scrape):
    assert await scrape("top_cascade_forecast") == {}
    await service.send([event for size in range(5, 30) for event in cascade(size, size, 5000)])
    top = (await service.get("/cascades", limit=10))["cascades"]
    assert await scrape("top_cascade_observed") == {str(rank): 30 - rank for rank in range(1, 11)}
    assert list((await scrape("top_cascade_forecast")).values()) == [each["final_size"] for each in top]


async def test_supercritical_cascades_are_counted_outside_the_top_ten_until_they_go_quiet(service, scrape):
    large = [event for number in range(12) for event in cascade(f"large-{number}", 60, 5000)]
    small = [event for number in range(3) for event in cascade(f"small-{number}", 6, 2)]
    await service.send([*large, *small, *cascade("early", 2, 2)])
    assert (await service.forecast("secret-small-0"))["state"] == "supercritical"
    assert await scrape("cascades_supercritical") == {None: 3}
    assert await scrape("cascades_supercritical_cutoff") == {None: 0}
    await service.send(passing(T0 + 86_400))
    assert await scrape("cascades_supercritical") == {None: 0}


async def test_a_count_that_leaves_cascades_out_says_below_what_rate(service, scrape, monkeypatch):
    monkeypatch.setattr(ranking_metrics, "MAX_LIMIT", 2)
    await service.send([event for size in (10, 20, 30) for event in cascade(size, size, 2)])
    assert await scrape("cascades_supercritical") == {None: 2}
    slowest_counted = (await service.forecast("secret-20"))["reposts_per_hour"]
    assert await scrape("cascades_supercritical_cutoff") == {None: slowest_counted}


async def test_scrapes_in_quick_succession_share_one_answer(service, scrape, monkeypatch):
    monkeypatch.setattr(ranking_metrics, "LONGEST_REUSE", 3600)
    monkeypatch.setattr(ranking_metrics, "SHARE_OF_A_CORE", 1e-9)
    assert await scrape("cascades_supercritical") == {None: 0}
    await service.send(cascade("new", 10, 2))
    assert await scrape("cascades_supercritical") == {None: 0}
