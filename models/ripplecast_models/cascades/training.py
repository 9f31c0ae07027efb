"""Training `learned`, and calibrating any model."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from ripplecast_models.cascades import features, growth, kernel, network
from ripplecast_models.cascades.calibration import FEWEST, calibrate, calibration_ages
from ripplecast_models.cascades.examples import Example, Ints, matured, thinned
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.cascades.judging import judged_ages
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import SPANS, Cases, Moment, life_ages, replay
from ripplecast_models.errors import ModelError

FEWEST_CASCADES = 50
"""Matured cascades with a repost."""
MOST_IN_STRATUM = 2_000
LEAST_FLOOR, FEWEST_FOR_A_FLOOR = 3, 20
EXPORT_CHECKS, EXPORT_TOLERANCE = 2_000, 1e-3

STRETCHES, MEMBERS = 8, 16
STEPS, BATCH = 1_500, 128
MOMENTS, AGES_EACH = 30_000, (16, 96)
WEIGHT_WITHOUT_FOLLOWERS = 0.1
EMPHASIS, EMPHASIS_WIDTH = 3.0, 1.8
TOLERANCE, TOLERANCE_FALL = 0.35, 0.35
"""The log error past which a miss pulls less, and the power of age by which that shrinks."""


def train(examples: Sequence[Example], horizon: float, seed: int = 0) -> CascadeModel:
    """Each network is kept from one stretch of time, and its errors there calibrate the ensemble."""
    chosen = teachable(examples, horizon, seed)
    stretches = np.arange(len(chosen)) * STRETCHES // len(chosen)
    ensemble = _fit(chosen, stretches, horizon, np.random.default_rng(seed))

    cases = _featured(chosen, calibration_ages(horizon), horizon)
    inputs = cases.values.astype(np.float32)
    unseen = np.empty((len(inputs), len(SPANS)), np.float32)
    for stretch in range(STRETCHES):
        rows = stretches[cases.example] == stretch
        unseen[rows] = ensemble.members(inputs[rows])[stretch::STRETCHES].mean(0)
    forecasts = growth.remaining(unseen, cases.observed.astype(np.float64), _due(cases, horizon))
    return CascadeModel(
        horizon,
        onnx=_exported(ensemble, horizon, inputs[:: 1 + len(inputs) // EXPORT_CHECKS]),
        floor=floor_of(examples, horizon),
        calibration=calibrate(cases._replace(values=forecasts)),
    )


def calibrated(model: CascadeModel, examples: Sequence[Example]) -> CascadeModel:
    """The model with fresh intervals, from examples that it did not train on. They need not have matured."""
    horizon, chosen = model.horizon, thinned(examples, MOST_IN_STRATUM)
    cases = replay(chosen, calibration_ages(horizon), horizon, Forecaster(model).remaining)
    below_floor = model.calibration_below_floor
    if model.floor and not floor_of(examples, horizon):
        # It will not serve smaller cascades, so its errors on them must not widen its intervals.
        cases = Cases(*(column[cases.observed >= model.floor] for column in cases))  # type: ignore[arg-type]
        below_floor = calibrated(CascadeModel(horizon, calibration=below_floor), examples).calibration
    # It borrows little: a stratified sample is rich in large cascades, and those err differently.
    calibration = calibrate(cases, model.calibration, enough=FEWEST)
    return msgspec.structs.replace(model, calibration=calibration, calibration_below_floor=below_floor)


def floor_of(examples: Sequence[Example], horizon: float = math.inf) -> int:
    """The size that the cascades seem to have been chosen for reaching, or 0. A few may fall short of it."""
    # Only the lowest stratum is drawn from all posts.
    drawn = [each for each in examples if each.strata & 1]
    sizes = np.sort([each.size(horizon) for each in matured(drawn, horizon) or drawn])
    # Ordinary posts mixed into a selected archive do not teach that a cascade of 3 reposts may die.
    under_way = [(least, sizes[sizes >= least]) for least in (1, LEAST_FLOOR)]
    floors = [
        _floor(some, LEAST_FLOOR * least) for least, some in under_way if len(some) >= FEWEST_FOR_A_FLOOR
    ]
    return max([_floor(sizes, LEAST_FLOOR), *floors])


def _floor(sizes: Ints, least: int) -> int:
    if not len(sizes) or (tenth := sizes[len(sizes) // 10]) < least:
        return 0
    return int(sizes[sizes.searchsorted(0.8 * tenth)])


def teachable(examples: Sequence[Example], horizon: float, seed: int = 0) -> list[Example]:
    """A bounded sample of the matured examples, oldest first."""
    chosen = thinned(matured(examples, horizon), MOST_IN_STRATUM, seed)
    reposted = sum(each.size(horizon) > 0 for each in chosen)
    if reposted < FEWEST_CASCADES:
        raise ModelError(
            f"training needs {FEWEST_CASCADES} cascades that have a repost and have reached the horizon, "
            f"and there are {reposted}"
        )
    return chosen


def _fit(
    examples: list[Example], stretches: Ints, horizon: float, rng: np.random.Generator
) -> network.Ensemble:
    lessons = examples + [_without_followers(each, rng) for each in examples]
    count = int(np.clip(MOMENTS // len(examples), *AGES_EACH))
    places = (np.arange(count) + rng.random((len(lessons), count))) / count
    cases = _featured(lessons, life_ages(places, horizon), horizon)
    observed, due = cases.observed.astype(np.float64), _due(cases, horizon)

    # Forecasts matter most about the middle judged age, which is usually an hour.
    lateness = cases.age / judged_ages(horizon)[1]
    weights = 1 + EMPHASIS * np.exp(-(np.log(lateness + 1e-9) ** 2) / (2 * EMPHASIS_WIDTH**2))
    weights[cases.example >= len(examples)] *= WEIGHT_WITHOUT_FOLLOWERS
    tolerance = TOLERANCE * (lateness + 0.1) ** -TOLERANCE_FALL

    def gradient(outputs: network.Singles, rows: Ints, done: float) -> Floats:
        # At first every forecast is far off, so the tolerance starts wide.
        easing = max(0.4 / done, 1) ** 0.5
        return growth.gradient(
            outputs, observed[rows], due[rows], cases.future[rows], easing * tolerance[rows]
        )

    draws = _draws(weights, stretches[cases.example % len(examples)], rng)
    return network.fit(cases.values.astype(np.float32), len(SPANS), draws, gradient, rng)


def _featured(examples: Sequence[Example], ages: Floats, horizon: float) -> Cases:
    def describe(moments: Sequence[Moment]) -> Floats:
        return features.features(moments, [each.estimate(horizon) for each in moments]).astype(np.float64)

    return replay(examples, ages, horizon, describe)


def _without_followers(example: Example, rng: np.random.Generator) -> Example:
    """So that a model taught with follower counts also serves a cascade that lacks them."""
    if example.author_followers is None:
        return example._replace(strata=0)
    return example._replace(
        followers=np.broadcast_to(-1.0, len(example.seconds)),
        author_followers=example.author_followers if rng.random() < 0.5 else None,
    )


def _draws(weights: Floats, stretches: Ints, rng: np.random.Generator) -> Ints:
    allowed = [weights * (stretches != member % STRETCHES) for member in range(MEMBERS)]
    if not all(each.any() for each in allowed):
        raise ModelError("too few of the cascades were drawn at a size that they had before the horizon")
    return np.stack([rng.choice(len(weights), (STEPS, BATCH), p=each / each.sum()) for each in allowed], 1)


def _due(cases: Cases, horizon: float) -> Floats:
    return kernel.due(cases.age, SPANS, float(horizon), kernel.THETA, kernel.PLATEAU)


def _exported(ensemble: network.Ensemble, horizon: float, inputs: network.Singles) -> bytes:
    from ripplecast_models.runtime import Regressor

    onnx = network.export(ensemble, {"cascade_features": features.VERSION, "horizon": repr(float(horizon))})
    drift = np.abs(Regressor(onnx, "cpu").run(inputs) - ensemble.members(inputs).mean(0)).max()
    if not drift <= EXPORT_TOLERANCE:
        raise ModelError(f"the exported model differs from the trained one by {drift:.2g}")
    return onnx
