"""Training `learned`, and calibrating any model."""

import functools
import math
from collections.abc import Sequence

import msgspec
import numpy as np

from ripplecast_models.cascades import features, growth, kernel, network
from ripplecast_models.cascades.calibration import calibrate, calibration_ages
from ripplecast_models.cascades.examples import Example, Ints, matured, thinned
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import SPANS, Cases, Moment, life_ages, replay
from ripplecast_models.errors import ModelError

FEWEST_CASCADES = 50
"""Matured cascades with a repost."""
MOST_IN_STRATUM = 2_000
MEMBERS = 8
AGES_EACH = 32
SHARE_WITHOUT_FOLLOWERS = 0.125
LEAST_FLOOR = 3
EXPORT_TOLERANCE = 1e-3


def train(examples: Sequence[Example], horizon: float, seed: int = 0) -> CascadeModel:
    """Each network is kept from one stretch of time, and its errors there calibrate the ensemble."""
    chosen = teachable(examples, horizon, seed)
    rng = np.random.default_rng(seed)
    kept_from = np.arange(len(chosen)) * MEMBERS // len(chosen)
    describe = functools.partial(_features, horizon=horizon)

    lessons = chosen + [_without_followers(each, rng) for each in chosen]
    places = (np.arange(AGES_EACH) + rng.random((len(lessons), AGES_EACH))) / AGES_EACH
    cases = replay(lessons, life_ages(places, horizon), horizon, describe)
    weights = np.where(cases.example < len(chosen), 1 - SHARE_WITHOUT_FOLLOWERS, SHARE_WITHOUT_FOLLOWERS)
    ensemble = _fit(cases, _draws(weights, kept_from[cases.example % len(chosen)], rng), horizon, rng)

    held_out = replay(chosen, calibration_ages(horizon), horizon, describe)
    inputs = held_out.values.astype(np.float32)
    outputs = ensemble.members(inputs)
    unseen = outputs[kept_from[held_out.example], np.arange(len(inputs))]
    forecasts = growth.remaining(unseen, held_out.observed.astype(np.float64), _due(held_out, horizon))
    return CascadeModel(
        horizon,
        onnx=_exported(ensemble, horizon, inputs, outputs.mean(0)),
        floor=floor_of(examples, horizon),
        calibration=calibrate(held_out._replace(values=forecasts)),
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
    return msgspec.structs.replace(
        model, calibration=calibrate(cases, model.calibration), calibration_below_floor=below_floor
    )


def floor_of(examples: Sequence[Example], horizon: float = math.inf) -> int:
    """The size that the cascades seem to have been chosen for reaching, or 0. A few may fall short of it."""
    # Only the lowest stratum is drawn from all posts.
    drawn = [each for each in examples if each.strata & 1]
    sizes = np.sort([each.size(horizon) for each in matured(drawn, horizon) or drawn])
    if not len(sizes) or (tenth := sizes[len(sizes) // 10]) < LEAST_FLOOR:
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


def _features(moments: Sequence[Moment], horizon: float) -> Floats:
    return features.features(moments, [each.estimate(horizon) for each in moments]).astype(np.float64)


def _without_followers(example: Example, rng: np.random.Generator) -> Example:
    """So that a model taught with follower counts also serves a cascade that lacks them."""
    return example._replace(
        followers=np.broadcast_to(-1.0, len(example.seconds)),
        author_followers=example.author_followers if rng.random() < 0.5 else None,
    )


def _draws(weights: Floats, kept_from: Ints, rng: np.random.Generator) -> Ints:
    allowed = (weights * (kept_from != member) for member in range(MEMBERS))
    shape = (network.STEPS, network.BATCH)
    return np.stack([rng.choice(len(weights), shape, p=each / each.sum()) for each in allowed], axis=1)


def _due(cases: Cases, horizon: float) -> Floats:
    return kernel.due(cases.age, SPANS, float(horizon), kernel.THETA, kernel.PLATEAU)


def _fit(cases: Cases, draws: Ints, horizon: float, rng: np.random.Generator) -> network.Ensemble:
    observed, due = cases.observed.astype(np.float64), _due(cases, horizon)

    def gradient(outputs: network.Singles, rows: Ints) -> Floats:
        return growth.gradient(outputs, observed[rows], due[rows], cases.future[rows])

    return network.fit(cases.values.astype(np.float32), len(SPANS), draws, gradient, rng)


def _exported(
    ensemble: network.Ensemble, horizon: float, inputs: network.Singles, expected: network.Singles
) -> bytes:
    from ripplecast_models.runtime import Regressor

    onnx = network.export(ensemble, {"cascade_features": features.VERSION, "horizon": repr(float(horizon))})
    drift = np.abs(Regressor(onnx, "cpu").run(inputs) - expected).max()
    if not drift <= EXPORT_TOLERANCE:
        raise ModelError(f"the exported model differs from the trained one by {drift:.2g}")
    return onnx
