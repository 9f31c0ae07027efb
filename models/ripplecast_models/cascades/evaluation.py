"""Every cascade model behind one interface, and scoring them at given ages."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ripplecast_models.cascades import baselines, metrics
from ripplecast_models.cascades.bins import NO_BINS, with_reposts
from ripplecast_models.cascades.examples import STRATA, Example, stratum_of
from ripplecast_models.cascades.fitting import fit_seismic
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.cascades.judging import final_sizes
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import Moment
from ripplecast_models.cascades.training import calibrated, train


class Training(NamedTuple):
    examples: Sequence[Example]
    horizon: float
    seed: int = 0


Predict = Callable[[Sequence[Moment]], Floats]
"""From one or more moments of one age, each with a repost, to rows of final size, low and high, or NaN."""
Model = Callable[[Training], Predict]
"""Raises ModelError if it has too little to learn from."""


class Scores(NamedTuple):
    """Errors are fractions of the true size. None means that there is nothing to measure."""

    cascades: int
    median_ape: float | None = None
    p75_ape: float | None = None
    p95_ape: float | None = None
    kendall_tau: float | None = None
    top_k_coverage: float | None = None
    unpredicted: float | None = None
    interval_coverage: float | None = None
    interval_width: float | None = None
    without_interval: float | None = None


class Result(NamedTuple):
    overall: Scores
    by_size: dict[int, Scores]
    """By the least observed size of the stratum."""


def evaluate(
    predict: Predict, examples: Sequence[Example], age: float, horizon: float, min_size: int = 1
) -> Result:
    """On the matured `examples` that had `min_size` reposts at that age."""
    moments, actual = exact_moments(examples, age, horizon, min_size)
    if not moments:
        return Result(Scores(0), {})
    rows, strata = predict(moments), stratum_of([each.reposts for each in moments])
    by_size = {
        STRATA[each]: _scores(rows[strata == each], actual[strata == each]) for each in np.unique(strata)
    }
    return Result(_scores(rows, actual), by_size)


def exact_moments(
    examples: Sequence[Example], age: float, horizon: float, min_size: int = 1
) -> tuple[list[Moment], Floats]:
    """The moments, which hold nothing later than `age`, and their final sizes."""
    moments, finals = [], []
    for each in examples:
        if (size := each.size(age)) >= min_size:
            bins = with_reposts(NO_BINS, each.seconds[:size], each.followers[:size])
            moments.append(Moment(bins, size, 0.0, age, each.author_followers))
            finals.append(each.size(horizon))
    return moments, np.array(finals, np.float64)


def _scores(rows: Floats, actual: Floats) -> Scores:
    forecast, low, high = rows.T
    errors, predicted = metrics.percentage_errors(forecast, actual), np.isfinite(forecast)
    widths = ((high - low) / actual)[~np.isnan(low)]
    return Scores(
        cascades=len(actual),
        median_ape=metrics.percentile(errors, 0.5),
        p75_ape=metrics.percentile(errors, 0.75),
        p95_ape=metrics.percentile(errors, 0.95),
        kendall_tau=metrics.kendall_tau(forecast[predicted], actual[predicted]),
        top_k_coverage=metrics.top_k_coverage(forecast, actual) if predicted.any() else None,
        unpredicted=float((~predicted).mean()),
        interval_coverage=metrics.interval_coverage(low, high, actual),
        interval_width=metrics.percentile(widths, 0.5) if len(widths) else None,
        without_interval=1 - len(widths) / len(actual),
    )


def _points(sizes: ArrayLike) -> Floats:
    return np.outer(np.asarray(sizes, np.float64), [1, np.nan, np.nan])


def _each_alone(size: Callable[[Moment, float], float]) -> Model:
    return lambda training: lambda moments: _points([size(each, training.horizon) for each in moments])


def _by_age(regress: Callable[[Sequence[Moment], Floats, Sequence[Moment]], Floats]) -> Model:
    def predict(training: Training, moments: Sequence[Moment]) -> Floats:
        past, finals = exact_moments(training.examples, moments[0].age, training.horizon)
        return _points(regress(past, finals, moments) if past else [math.nan] * len(moments))

    return lambda training: functools.partial(predict, training)


def _paper(moment: Moment, horizon: float) -> float:
    remaining = moment.estimate(horizon).paper_remaining
    return math.nan if remaining is None else moment.reposts + remaining


def _served(model: CascadeModel) -> Predict:
    """The model itself is scored, though the service would keep it from cascades below its floor."""
    return functools.partial(final_sizes, Forecaster(msgspec.structs.replace(model, floor=0)))


def _seismic(training: Training) -> Predict:
    return _served(calibrated(CascadeModel(training.horizon), training.examples))


def _seismic_time(training: Training) -> Predict:
    examples = [each._replace(author_followers=None) for each in training.examples]
    predict = _seismic(training._replace(examples=examples))
    return lambda moments: predict([each._replace(author_followers=None) for each in moments])


MODELS: dict[str, Model] = {
    "observed": _each_alone(lambda moment, _: moment.reposts),
    "lr": _by_age(baselines.log_linear),
    "lr-d": _by_age(baselines.log_linear_with_degree),
    "dpm": _each_alone(baselines.dynamic_poisson),
    "rpm": _each_alone(baselines.reinforced_poisson),
    "seismic-paper": _each_alone(_paper),
    "seismic": _seismic,
    "seismic-time": _seismic_time,
    "seismic-fitted": lambda training: _served(fit_seismic(training.examples, training.horizon)),
    "learned": lambda training: _served(train(*training)),
}
SEEDED = ("learned",)
