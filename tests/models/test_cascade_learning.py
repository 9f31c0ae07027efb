"""Training, serving, calibrating and judging cascade models."""

import math
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from ripplecast_models.cascades import features, kernel, network, training
from ripplecast_models.cascades.bins import condensed
from ripplecast_models.cascades.examples import STRATA, Example, stratum_of, thinned
from ripplecast_models.cascades.fitting import fit_seismic
from ripplecast_models.cascades.forecaster import AHEAD, CascadeModel, Forecaster
from ripplecast_models.cascades.judging import beats, score
from ripplecast_models.cascades.moments import replay
from ripplecast_models.cascades.seismic import PAPER, estimate
from ripplecast_models.cascades.training import calibrated, floor_of, train
from ripplecast_models.errors import ModelError
from tests.models.cascade_samples import DAY, HOUR, WEEK, live_like, moment, without_followers

PLAIN = CascadeModel(WEEK)
PAST, LATER = live_like(2500, 1), live_like(2500, 2)
LARGE = [each for each in LATER if len(each.seconds) >= 30]
AGES = [0, 1e-12, 1, 59, 600, HOUR, DAY, WEEK - DAY, WEEK - HOUR, WEEK - 1e-3]


@pytest.fixture(scope="module")
def learned():
    return train(PAST, WEEK)


@pytest.fixture(scope="module")
def models(learned):
    return {"seismic": calibrated(PLAIN, PAST), "fitted": fit_seismic(PAST, WEEK), "learned": learned}


@pytest.fixture(params=["seismic", "fitted", "learned"])
def forecaster(request, models):
    stored = msgspec.msgpack.encode(models[request.param])
    return Forecaster(msgspec.msgpack.decode(stored, type=CascadeModel))


@pytest.fixture
def brief_training(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 300)


def outlooks(model, examples, age):
    return Forecaster(model).outlooks([moment(each, age) for each in examples])


def finals(model, moments):
    return np.array([each.reposts for each in moments]) + Forecaster(model).remaining(moments)[:, -1]


def report(model, examples=LATER):
    return score(Forecaster(model), examples)


def scaled_seismic(factor):
    return replace(PLAIN, constants=PAPER._replace(alphas=tuple(factor * alpha for alpha in PAPER.alphas)))


def test_the_plain_model_is_exactly_seismic():
    moments = [moment(each, age) for each in LATER[:40] for age in AGES]
    for each, outlook in zip(moments, Forecaster(PLAIN).outlooks(moments), strict=True):
        expected = estimate(*each[:5], WEEK)
        assert (outlook.remaining[-1], outlook.model) == (expected.remaining, expected.model)
        assert outlook.low == outlook.high == (None,) * 4
        assert outlook.chance(1) is None


def test_serving_seismic_does_not_import_onnx():
    code = "import sys, ripplecast_models.cascades.training; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_forecasts_and_bounds_are_in_order_at_every_age(forecaster):
    giant = Example(0, np.linspace(0, HOUR, 50_000), np.full(50_000, 2e9), 2e9, WEEK)
    examples = [*LATER[:40], *LARGE[:20], *map(without_followers, LARGE[:5]), giant]
    moments = [moment(each, age) for each in examples for age in AGES]
    for each, outlook in zip(moments, forecaster.outlooks(moments), strict=True):
        # Few examples have a repost in their first minute.
        unbounded = each.age < 60 and outlook.high[-1] is None
        rows = [outlook.remaining] * 3 if unbounded else [outlook.low, outlook.remaining, outlook.high]
        table = np.array(rows, float)
        assert np.isfinite(table).all()
        assert table.min() >= 0
        assert np.diff(table, axis=0).min() >= 0
        assert np.diff(table, axis=1).min() >= 0


def test_nothing_is_forecast_beyond_the_horizon(forecaster):
    near, at, past = forecaster.outlooks([moment(LARGE[0], age) for age in (WEEK - 60, WEEK, 2 * WEEK)])
    assert len(set(near.remaining)) == 1
    assert near.remaining[-1] < 0.01
    for outlook in (at, past):
        assert outlook.remaining == outlook.low == outlook.high == (0,) * 4
        assert (outlook.chance(0), outlook.chance(-1)) == (0, 1)


def test_a_batch_gives_what_each_moment_gives_alone(forecaster):
    moments = [moment(each, age) for each in LARGE[:5] for age in (600, WEEK, HOUR)]
    moments[2] = moments[2]._replace(watched=400.0)
    for each, outlook in zip(moments, forecaster.outlooks(moments), strict=True):
        assert outlook.remaining == pytest.approx(forecaster.outlooks([each])[0].remaining, rel=1e-4)
    assert forecaster.outlooks([]) == []


def test_a_partial_cascade_gets_seismic_and_no_interval(forecaster):
    partial = moment(LARGE[0], HOUR)._replace(watched=900.0)
    assert forecaster.outlooks([partial]) == Forecaster(PLAIN).outlooks([partial])


def coverages(model, examples, age):
    found = outlooks(model, examples, age)
    low, high = (np.array([getattr(outlook, side) for outlook in found]) for side in ("low", "high"))
    came = [[each.size(age + ahead) - each.size(age) for ahead in (*AHEAD, WEEK)] for each in examples]
    return ((low <= came) & (came <= high)).mean(0)


@pytest.mark.parametrize("age", [600, HOUR])
def test_intervals_cover_at_least_four_in_five_where_most_counts_are_0(forecaster, age):
    assert coverages(forecaster.model, LATER, age).min() >= 0.8


def test_intervals_cover_about_four_in_five_large_cascades(brief_training):
    past, later = (live_like(500, seed, appeal=6, spread=0.7) for seed in (5, 6))
    model = replace(train(past, WEEK), floor=0)
    for age in (600, HOUR):
        assert coverages(model, later, age) == pytest.approx(0.81, abs=0.06)


@pytest.mark.parametrize("more", [0, 2, 20])
def test_chances_come_true_as_often_as_they_say(forecaster, more):
    chances = np.array([each.chance(more) for each in forecaster.outlooks([moment(e, 900) for e in LATER])])
    passed = np.array([len(each.seconds) - each.size(900) > more for each in LATER])
    for rows in (chances < chances.mean(), chances >= chances.mean()):
        assert chances[rows].mean() == pytest.approx(passed[rows].mean(), abs=0.07)


def test_chances_fall_with_size_and_agree_with_the_interval(forecaster):
    for outlook in forecaster.outlooks([moment(each, 900) for each in LATER[:30] + LARGE[:30]]):
        chances = [outlook.chance(more) for more in (-1, 0, 0.5, 1, 5, 50, 1e4, 1e300, math.inf)]
        assert chances == sorted(chances, reverse=True)
        assert (chances[0], chances[-1]) == (1, 0)
        assert outlook.chance(outlook.high[-1]) <= 0.1 + 1e-9
        assert outlook.chance(outlook.low[-1] - 1) >= 0.9 - 1e-9


def test_learned_halves_the_error_of_seismic_with_or_without_followers(learned):
    for examples in (LARGE, list(map(without_followers, LARGE))):
        ours, theirs = (report(model, examples).by_age[3600].median_ape for model in (learned, PLAIN))
        assert ours < theirs / 2
    assert outlooks(learned, LARGE[:1], HOUR)[0].model == "learned"


def test_learned_foresees_the_next_hour_better_than_the_kernel(learned):
    came = np.array([each.size(600 + HOUR) - each.size(600) for each in LARGE])
    ours, theirs = ([o.remaining[0] for o in outlooks(model, LARGE, 600)] for model in (learned, PLAIN))
    assert np.median(np.abs(ours - came) / came) < 0.7 * np.median(np.abs(theirs - came) / came)


def test_learned_does_not_jump_between_nearby_ages(learned):
    moments = [moment(each, age) for each in LARGE[:30] for age in np.geomspace(60, WEEK / 1.01, 40)]
    moments = [each for each in moments if each.reposts]
    later = [each._replace(age=1.01 * each.age) for each in moments]
    assert finals(learned, later) == pytest.approx(finals(learned, moments), rel=0.06)


def test_learned_forecasts_alike_from_exact_condensed_and_shuffled_bins(learned):
    exact = [moment(each, age) for each in LARGE[:40] for age in (600, HOUR, DAY)]
    bounded = [each._replace(bins=condensed(each.bins)[::-1].copy()) for each in exact]
    assert sum(len(each.bins) for each in bounded) < 0.8 * sum(each.reposts for each in exact)
    assert finals(learned, bounded) == pytest.approx(finals(learned, exact), rel=0.01)


def test_a_short_horizon_is_learned_too(brief_training):
    past, later = (live_like(600, seed, 1800.0, appeal=2, delay=30) for seed in (1, 2))
    model = train(past, 1800.0)
    assert beats(report(model, later), report(CascadeModel(1800.0), later))
    assert all(len(set(outlook.remaining)) == 1 for outlook in outlooks(model, later[:20], 60))


def test_a_floor_is_found_in_a_selected_archive_and_not_in_a_stream():
    assert floor_of(PAST) == floor_of([each for each in PAST if len(each.seconds)]) == floor_of([]) == 0
    assert floor_of(LARGE) == floor_of([*LARGE, *PAST[:5]]) == 30
    # Large cascades crowd a stratified sample, but they were not drawn from all posts.
    assert floor_of(PAST[:20] + [each._replace(strata=0b11110) for each in LARGE * 3]) == 0


def test_ordinary_posts_in_a_selected_archive_do_not_hide_its_floor():
    for most in (0, 2):
        assert floor_of([*LARGE, *(each for each in PAST if len(each.seconds) <= most)]) == 30


def test_below_its_floor_a_model_serves_seismic_with_intervals_only_from_the_stream(brief_training):
    model = train(live_like(100, 3, appeal=7, spread=0.2), WEEK)
    small = [Example(0, np.array([20.0, 90, 400]), np.full(3, 100.0), 500, WEEK)]
    assert outlooks(replace(model, floor=0), small, 600)[0].remaining[-1] > 10
    assert outlooks(model, small, 600) == outlooks(PLAIN, small, 600)
    past_floor = live_like(1, 4, appeal=8, spread=0.1)
    assert outlooks(model, past_floor, HOUR)[0].model == "learned"
    assert outlooks(calibrated(model, LARGE), small, 600)[0].high[-1] is None
    assert outlooks(calibrated(model, PAST), small, 600)[0].high[-1] < 100


def test_short_horizons_are_calibrated_as_soon_as_they_have_passed():
    young = [each._replace(watched=2 * HOUR) for each in PAST]
    model = calibrated(PLAIN, young)
    (early,), (late,) = (outlooks(model, LARGE[:1], age) for age in (600, DAY))
    assert early.high[0] > 0
    assert (early.high[1:], early.chance(3), late.high) == ((None,) * 3, None, (None,) * 4)
    refreshed = calibrated(calibrated(PLAIN, LATER), young)
    assert outlooks(refreshed, LARGE[:1], 600)[0].high[-1] is not None


def test_there_is_no_interval_without_evidence():
    assert calibrated(PLAIN, []) == calibrated(PLAIN, PAST[:20]) == PLAIN
    tiny = calibrated(PLAIN, [each for each in PAST if len(each.seconds) < 3])
    assert outlooks(tiny, LARGE[:1], DAY)[0].high == (None,) * 4


def test_an_example_teaches_only_the_strata_for_which_it_was_drawn():
    example = Example(0, np.arange(1.0, 21), np.zeros(20), None, WEEK, strata=1 << STRATA.index(3))
    cases = replay([example], np.arange(25.0), WEEK, lambda moments: np.array([m.reposts for m in moments]))
    assert cases.values.tolist() == list(range(3, 10))
    assert cases.future[:, -1].tolist() == list(range(17, 10, -1))


def test_thinning_bounds_each_stratum_and_keeps_the_rare_ones():
    reached = stratum_of([len(each.seconds) for each in PAST])
    kept = thinned(PAST, 100)
    for stratum in range(len(STRATA)):
        assert sum(each.strata >> stratum & 1 for each in kept) == min((reached >= stratum).sum(), 100)


@pytest.mark.parametrize("fit", [train, fit_seismic])
def test_too_few_matured_cascades_are_refused_with_the_reason(fit):
    with pytest.raises(ModelError, match=r"needs 50 cascades .* there are 10$"):
        fit(LARGE[:10] + [each._replace(watched=DAY) for each in PAST], WEEK)


def test_an_export_that_differs_from_its_source_is_refused(monkeypatch, brief_training):
    export = network.export
    monkeypatch.setattr(network, "export", lambda e, about: export(e._replace(mean=e.mean + 0.1), about))
    with pytest.raises(ModelError, match="differs"):
        train(LARGE[:60], WEEK)


def test_a_corrupt_or_mismatched_model_is_refused(learned, monkeypatch):
    flipped = bytearray(learned.onnx)
    flipped[len(flipped) // 2] ^= 1
    for change, reason in [
        ({"onnx": bytes(flipped)}, "checksum"),
        ({"onnx": learned.onnx[:999]}, "cannot be loaded"),
        ({"horizon": DAY}, "another horizon"),
        ({"horizon": math.nan}, "out of range"),
        ({"calibration": learned.calibration[4:]}, "wrong size"),
        ({"constants": PAPER._replace(theta=1.0)}, "kernel"),
        ({"constants": PAPER._replace(alphas=(1.0,))}, "kernel"),
    ]:
        with pytest.raises(ModelError, match=reason):
            Forecaster(replace(learned, **change))
    monkeypatch.setattr(features, "VERSION", "next")
    with pytest.raises(ModelError, match="train it again"):
        Forecaster(learned)


def test_fitting_recovers_the_kernel_that_made_the_cascades():
    rng, delays = np.random.default_rng(0), np.geomspace(0.1, WEEK, 2000)
    shares = kernel.due(np.zeros(1), delays, WEEK, 0.6, 1200.0)[0]
    times = [np.sort(np.interp(rng.uniform(0, shares[-1], 40), shares, delays)) for _ in range(400)]
    examples = [Example(place, each, np.full(40, -1.0), None, WEEK) for place, each in enumerate(times)]
    model = replace(fit_seismic(examples[:300], WEEK), floor=0)
    assert model.constants.theta == pytest.approx(0.6, abs=0.06)
    assert model.constants.plateau == pytest.approx(1200, rel=0.2)
    assert beats(report(model, examples[300:]), report(PLAIN, examples[300:]))


def test_a_better_model_wins_but_only_with_enough_evidence(learned):
    assert beats(report(learned), report(PLAIN))
    assert not beats(report(PLAIN), report(learned))
    assert not beats(report(learned, LARGE[:30]), report(PLAIN, LARGE[:30]))
    assert not beats(report(learned, []), report(PLAIN, []))


def test_saying_that_nothing_grows_cannot_win():
    mostly_dead = [Example(0, np.array([5.0]), np.array([100.0]), 100, WEEK)] * 3000 + LATER
    still = report(scaled_seismic(0), mostly_dead)
    for incumbent in (report(PLAIN, mostly_dead), report(scaled_seismic(30), mostly_dead)):
        assert all(still.by_age[age].median_ape < row.median_ape for age, row in incumbent.by_age.items())
        assert not beats(still, incumbent)


def test_noise_does_not_promote():
    class Noisy(Forecaster):
        def outlooks(self, moments):
            found = super().outlooks(moments)
            return [o._replace(remaining=(o.remaining[-1] * rng.lognormal(0, 0.5),) * 4) for o in found]

    rng = np.random.default_rng(0)
    reports = [score(Noisy(PLAIN), LARGE[:60]) for _ in range(60)]
    errors = [sum(each.errors) for each in reports]
    assert max(errors) > 1.1 * min(errors)
    assert sum(beats(one, other) for one in reports for other in reports) < 0.04 * len(reports) ** 2


def test_a_model_that_loses_the_top_or_a_stratum_does_not_win(learned):
    good, incumbent = report(learned), report(PLAIN)
    blind = {age: replace(row, top_k_coverage=row.top_k_coverage / 2) for age, row in good.by_age.items()}
    assert not beats(replace(good, by_age=blind), incumbent)
    lopsided = good.by_size | {30: replace(good.by_size[30], median_ape=1.0)}
    assert not beats(replace(good, by_size=lopsided), incumbent)
