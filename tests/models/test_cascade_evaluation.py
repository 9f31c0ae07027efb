"""The contract of every cascade model, the baselines' formulas, and the metrics."""

import functools
import itertools
import math
from unittest import mock

import numpy as np
import pytest

from ripplecast_models.cascades import baselines, metrics, training
from ripplecast_models.cascades.evaluation import MODELS, Scores, Training, evaluate, exact_moments
from ripplecast_models.cascades.examples import Example
from ripplecast_models.errors import ModelError
from tests.models.cascade_samples import DAY, HOUR, WEEK, live_like, moment, without_followers

PAST, LATER = live_like(200, 1, appeal=2, spread=1.5), live_like(60, 2, appeal=2, spread=1.5)
MAY_ABSTAIN = ("dpm", "seismic-paper")
every_model = pytest.mark.parametrize("name", MODELS)


@functools.cache
def fitted(name, again=False):
    with mock.patch.object(training, "STEPS", 100):
        return MODELS[name](Training(PAST, WEEK))


def timed(seconds):
    return Example(0, np.asarray(seconds, float), np.full(len(seconds), -1.0), None, WEEK)


@every_model
@pytest.mark.parametrize("age", [1, 600, 6 * HOUR, WEEK - 1])
def test_a_forecast_is_at_least_the_observed_size_and_within_its_interval(name, age):
    odd = [timed([0]), timed([0] * 500), timed([age] * 3), *map(without_followers, LATER[:10])]
    moments, _ = exact_moments(LATER + odd, age, WEEK)
    forecast, low, high = fitted(name)(moments).T
    observed = np.array([each.reposts for each in moments])
    assert not ((forecast < observed) | (low > forecast) | (high < forecast) | (low < observed)).any()
    taught = any(each.size(age) for each in PAST)
    assert np.isfinite(forecast).all() or name in MAY_ABSTAIN or (name.startswith("lr") and not taught)


@every_model
def test_a_model_is_repeatable_and_forecasts_each_cascade_on_its_own(name):
    moments, _ = exact_moments(LATER, HOUR, WEEK)
    alone = np.concatenate([fitted(name, again=True)([each]) for each in moments])
    np.testing.assert_allclose(alone, fitted(name)(moments), rtol=1e-4)


@every_model
def test_with_nothing_to_learn_from_a_model_works_or_says_why(name):
    if name in ("learned", "seismic-fitted"):
        with pytest.raises(ModelError, match="there are 0"):
            MODELS[name](Training([], WEEK))
    else:
        scores = evaluate(MODELS[name](Training([], WEEK)), LATER, HOUR, WEEK).overall
        assert (scores.unpredicted == 1) == name.startswith("lr")
        assert scores.interval_coverage is None


def test_a_moment_holds_nothing_from_later():
    (only,), finals = exact_moments([timed([5, 60, 61, WEEK + 1]), timed([61])], 60, WEEK)
    assert (only.bins[:, 0].tolist(), finals.tolist()) == ([5, 60], [3])


def test_lr_multiplies_by_the_geometric_mean_growth():
    past = [moment(timed([1] * size), 60) for size in (1, 10)]
    assert baselines.log_linear(past, np.array([2.0, 80]), [moment(timed([1] * 5), 60)]) == pytest.approx(20)


def test_lr_d_recovers_a_power_law_in_size_and_followers():
    moments, _ = exact_moments(PAST, HOUR, WEEK)
    finals = np.array([3 * each.reposts**1.1 * (1 + each.author_followers) ** 0.2 for each in moments])
    assert baselines.log_linear_with_degree(moments[9:], finals[9:], moments[:9]) == pytest.approx(finals[:9])


def test_dpm_continues_a_power_law_from_its_peak():
    counts = np.round([500, *(100_000 * np.arange(1, DAY // 300) ** -1.6)]).astype(int)
    cascade = timed(np.repeat(300 * np.arange(len(counts)) + 150, counts))
    remaining = baselines.dynamic_poisson(moment(cascade, HOUR), DAY) - cascade.size(HOUR)
    assert remaining == pytest.approx(counts.sum() - cascade.size(HOUR), rel=0.05)


def test_dpm_moves_its_peak_on_while_the_integral_diverges():
    def forecast(*counts):
        cascade = timed(np.repeat(300 * np.arange(len(counts)) + 150, counts))
        return baselines.dynamic_poisson(moment(cascade, 300 * len(counts)), WEEK) - sum(counts)

    assert forecast(100, 99, 98, 97, 40, 16) == pytest.approx(forecast(0, 0, 0, 97, 40, 16))
    assert math.isnan(forecast(10, 20, 30))


def test_rpm_forecasts_the_cascades_of_its_own_process():
    rng, errors = np.random.default_rng(0), []
    for _ in range(9):
        # Time is changed so that the decay t^-1.6 is flat, and each wait is exponential.
        waits = rng.exponential(np.expm1(-0.05) / np.expm1(-0.05 * np.arange(1, 20_000)) / 200)
        left = 1 - 0.6 * np.cumsum(waits)
        cascade = timed(left[left > 0] ** (-1 / 0.6) - 1)
        remaining = baselines.reinforced_poisson(moment(cascade, 60), WEEK) - cascade.size(60)
        errors.append(remaining / (cascade.size(WEEK) - cascade.size(60)) - 1)
    assert np.median(np.abs(errors)) < 0.15


def test_every_metric_on_a_case_worked_by_hand():
    examples = [
        timed([1] * seen + [DAY] * more) for seen, more in [(1, 9), (2, 18), (5, 35), (6, 74), (0, 3)]
    ]
    nothing = math.nan
    rows = np.array([[11, 5, 15], [14, 12, 16], [20, nothing, nothing], [nothing] * 3])
    result = evaluate(lambda _: rows, examples, HOUR, WEEK)
    assert result.overall == pytest.approx(Scores(4, 0.4, math.inf, math.inf, 1, 0, 0.25, 0.5, 0.6, 0.5))
    assert {least: scores.median_ape for least, scores in result.by_size.items()} == pytest.approx(
        {1: 0.2, 3: math.inf}
    )


def test_kendall_tau_agrees_with_counting_every_pair():
    first, second = np.random.default_rng(0).integers(0, 6, (2, 60)).astype(float)
    second += first
    signs = np.sign(
        [(first[i] - first[j], second[i] - second[j]) for i, j in itertools.combinations(range(60), 2)]
    )
    expected = signs.prod(1).sum() / math.sqrt(np.abs(signs).sum(0).prod())
    assert metrics.kendall_tau(first, second) == pytest.approx(expected)
    assert metrics.kendall_tau(first, np.ones(60)) is None


def test_tied_forecasts_get_no_more_of_the_top_than_chance():
    actual = np.arange(100.0)
    assert metrics.top_k_coverage(np.ones(100), actual) == pytest.approx(0.1)
    assert metrics.top_k_coverage(np.roll(actual, -4), actual) == pytest.approx(0.6)
