"""The running service learns, with no manual step."""

import asyncio
import itertools
import sys

import numpy as np
import pytest

from ripplecast.retraining import Inbox
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_seismic.learning import retrainer
from ripplecast_seismic.learning.releases import Candidate
from ripplecast_seismic.learning.review import review
from tests.harness import T0, on_servers, passing
from tests.learning.streams import (
    HORIZON,
    HOUR,
    bursts,
    cascades,
    events,
    examples,
    learning,
    matured_stream,
    model_status,
    reviewed,
    slow_burns,
    until,
)


async def served(service, made):
    """The median error at 10 minutes and the interval's coverage, by the API's own answers."""
    errors, covered = [], []
    for name, _, ages in made:
        if (ages <= 600).any():  # by what was known then: choosing by final size would bias both
            forecast = await service.forecast(name, at=600)
            errors.append(abs(forecast["final_size"] / len(ages) - 1))
            covered.append(forecast["low"] is not None and forecast["low"] <= len(ages) <= forecast["high"])
    return np.median(errors), np.mean(covered)


async def test_a_model_is_promoted_and_another_after_the_stream_shifts(kafka, redis_server):
    async with learning(**on_servers(kafka, redis_server), cascade_retention="5d") as service:
        await service.send(matured_stream(cascades(bursts, T0, 600)))
        first = await reviewed(service)
        assert (first["version"], first["previous_version"], first["intervals"]) == (1, 0, True)
        assert first["by_age"][0]["median_ape"] < 0.15
        metrics = (await service.http.get("/metrics")).text
        assert 'ripplecast_cascades_error{age="300"}' in metrics
        assert 'ripplecast_cascades_coverage{age="300"}' in metrics

        # The stream shifts. Each model is scored on cascades posted after all that it has seen.
        start = T0 + 2 * HORIZON + 2 * HOUR
        shifted, later = (list(cascades(slow_burns, at, 600, 1)) for at in (start, start + 2 * HORIZON))
        await service.send(events(shifted, until=start + 5 * HOUR))
        stale, _ = await served(service, [each for each in shifted if each[1] < start + 4 * HOUR])
        assert stale > 0.8

        await service.send(matured_stream(shifted))
        second = await reviewed(service)
        assert (second["version"], second["model"]) == (2, "learned")
        await service.send(events(later, until=later[0][1] + 5 * HOUR))
        error, coverage = await served(service, [each for each in later if each[1] < later[0][1] + 4 * HOUR])
        assert error < 0.6 and 0.7 < coverage < 0.95


async def test_a_new_install_has_an_interval_for_the_next_hour_within_hours(tmp_path):
    made = list(cascades(slow_burns, T0, 2000))
    async with learning(data=tmp_path, horizon="7d") as service:
        await service.send(events(made, until=T0 + 3 * HOUR))
        status = await reviewed(service)
        assert (status["model"], status["intervals"], status["by_age"]) == ("seismic", False, [])
        hour = [(await service.forecast(name, at=1200, above=1000), ages) for name, _, ages in made[300:440]]
    covered = []
    for forecast, ages in hour:
        ahead = forecast["ahead"]
        assert [forecast["low"], forecast["probability_above"], ahead[1]["low"]] == [None] * 3
        sizes = [forecast["observed"], *(each["size"] for each in ahead), forecast["final_size"]]
        assert sizes == sorted(sizes)
        if forecast["observed"] < 5:  # larger ones are too few yet
            covered.append(ahead[0]["low"] <= (ages <= 1200 + HOUR).sum() <= ahead[0]["high"])
    assert 0.7 < np.mean(covered) < 0.98


async def test_the_chance_of_a_size_agrees_with_the_interval_and_a_rollback_undoes_a_promotion(tmp_path):
    made = list(cascades(slow_burns, T0, 600))
    name = next(name for name, _, ages in made if (ages <= 600).sum() == 4)
    Inbox(tmp_path, "learned").leave(review(Candidate(CascadeModel(HORIZON)), examples(made)).serving)
    async with learning(data=tmp_path, retrain="none") as service:
        await service.send(matured_stream(each for each in made if each[0] == name))
        await model_status(service, lambda status: status["version"] == 1)
        forecast = await service.forecast(name, at=600)
        assert forecast["model"] == "learned" and forecast["low"] < forecast["final_size"] < forecast["high"]
        sizes = 0, forecast["low"], forecast["high"], 1e9
        chances = [(await service.forecast(name, at=600, above=size))["probability_above"] for size in sizes]
        assert chances == pytest.approx([1, 0.9, 0.1, 0], abs=0.03)
        assert (await service.forecast(name, above=len(made) * 100))["probability_above"] == 0

        Inbox(tmp_path, "learned").rollback.touch()
        await model_status(service, lambda status: (status["version"], status["previous_version"]) == (0, 1))
        assert (await service.forecast(name, at=600))["model"] == "seismic-time"


async def test_a_replay_without_end_is_reviewed_all_the_same(tmp_path, monkeypatch):
    clock = itertools.count(T0, 2 * HOUR)
    monkeypatch.setattr(retrainer, "read_clock", lambda _: next(clock))
    async with learning(data=tmp_path) as service:
        await service.send(events(cascades(bursts, T0, 40)))
        assert (await service.get("/status"))["forecasts"]["reviewed_at"] is None
        monkeypatch.setattr(retrainer, "LONGEST_RACE", 0.0)
        await model_status(service, lambda status: status["reviewed_at"])


async def test_a_long_review_is_not_taken_for_a_stall(tmp_path, monkeypatch):
    begun = tmp_path / "begun"
    slow = f"import time; open({str(begun)!r}, 'w'); time.sleep(600)"
    monkeypatch.setattr(retrainer, "COMMAND", [sys.executable, "-c", slow])
    async with learning(data=tmp_path, stall_timeout=0.01) as service:
        await service.send(events(cascades(bursts, T0, 40)) + passing(T0 + HORIZON))
        await until(lambda: asyncio.to_thread(begun.exists), bool)
        await asyncio.sleep(0.02)
        assert not service.services["retrainer"].stuck
