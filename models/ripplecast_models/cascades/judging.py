"""Scoring a model on cascades that it has not seen, and the rule by which one replaces another."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from ripplecast_models.cascades import metrics
from ripplecast_models.cascades.examples import STRATA, Example, matured, stratum_of
from ripplecast_models.cascades.forecaster import Forecaster
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import FINAL, Moment, replay

AGES = (600.0, 3_600.0, 21_600.0)
FEWEST_CASCADES = 40
FEWEST_IN_STRATUM = 20
GROUPS = 20
MARGIN = 0.03
STANDARD_ERRORS = 2.0
STRATUM_SLACK = 0.03, 1.25
"""A stratum's median error may be this much worse, added and then multiplied."""
TOP_K_SLACK = 0.05
NO_GROWTH = 0.01


class Row(msgspec.Struct, frozen=True):
    cascades: int
    median_ape: float
    interval_coverage: float | None
    top_k_coverage: float


class Report(msgspec.Struct, frozen=True):
    """Forecasts of final size, for matured cascades that had a repost at the time."""

    cascades: int = 0
    by_age: dict[int, Row] = {}
    """By age in whole seconds."""
    by_size: dict[int, Row] = {}
    """By the least observed size of the stratum, over all the ages."""
    errors: list[float] = []
    """The mean log error, with strata weighted alike, as the parts due to disjoint groups of cascades."""
    error_of_no_growth: float = 0.0
    """The sum of `errors` for a model that says that nothing grows."""


def judged_ages(horizon: float) -> tuple[float, ...]:
    """They shrink with a horizon under a day."""
    return tuple(age * min(horizon / 86_400, 1) for age in AGES)


def final_sizes(forecaster: Forecaster, moments: Sequence[Moment]) -> Floats:
    """For each moment: the forecast, its low and its high. NaN stands for no bound."""
    outlooks = forecaster.outlooks(moments)
    remaining = np.array([(o.remaining[FINAL], o.low[FINAL], o.high[FINAL]) for o in outlooks], np.float64)
    sizes: Floats = remaining.reshape(-1, 3) + np.array([moment.reposts for moment in moments])[:, None]
    return sizes


def score(forecaster: Forecaster, examples: Sequence[Example]) -> Report:
    """The model as it would be served, floor and all."""
    horizon = forecaster.model.horizon
    ages = judged_ages(horizon)
    reposted = [each._replace(strata=each.strata & ~1) for each in matured(examples, horizon)]
    cases = replay(reposted, np.array(ages), horizon, lambda moments: final_sizes(forecaster, moments))
    if not len(cases.example):
        return Report()
    forecast, low, high = cases.values.T
    actual, strata = cases.observed + cases.future[:, FINAL], stratum_of(cases.observed)

    def row(rows: NDArray[np.bool_]) -> Row:
        return Row(
            len(np.unique(cases.example[rows])),
            metrics.percentile(metrics.percentage_errors(forecast[rows], actual[rows]), 0.5),
            metrics.interval_coverage(low[rows], high[rows], actual[rows]),
            metrics.top_k_coverage(forecast[rows], actual[rows]),
        )

    cascades, cascade = np.unique(cases.example, return_inverse=True)
    weights = metrics.stratum_weights(strata)
    return Report(
        len(cascades),
        {math.ceil(ages[slot] - 1e-6): row(cases.slot == slot) for slot in np.unique(cases.slot)},
        {STRATA[stratum]: row(strata == stratum) for stratum in np.unique(strata)},
        np.bincount(cascade % GROUPS, weights * metrics.log_errors(forecast, actual), GROUPS).tolist(),
        float(weights @ metrics.log_errors(cases.observed.astype(np.float64), actual)),
    )


def beats(challenger: Report, incumbent: Report) -> bool:
    """Whether the challenger should take over. Both reports must be of the same examples."""
    if challenger.cascades < FEWEST_CASCADES or challenger.cascades != incumbent.cascades:
        return False
    gains = np.subtract(incumbent.errors, challenger.errors)
    noise = gains.std(ddof=1) * math.sqrt(GROUPS)
    return (
        bool(gains.sum() > max(MARGIN * sum(incumbent.errors), STANDARD_ERRORS * noise))
        and _foresees_growth(challenger)
        and _keeps_every_stratum(challenger, incumbent)
        and _keeps_the_top(challenger, incumbent)
    )


def _foresees_growth(report: Report) -> bool:
    """Saying that nothing grows can beat a bad incumbent, and is still no use, unless it is true."""
    bar = report.error_of_no_growth
    return bar < NO_GROWTH or sum(report.errors) < (1 - MARGIN) * bar


def _keeps_every_stratum(challenger: Report, incumbent: Report) -> bool:
    added, factor = STRATUM_SLACK
    return all(
        row.median_ape <= (incumbent.by_size[least].median_ape + added) * factor
        for least, row in challenger.by_size.items()
        if row.cascades >= FEWEST_IN_STRATUM
    )


def _keeps_the_top(challenger: Report, incumbent: Report) -> bool:
    """Over all the ages, it may miss a small share of the places, and one more by bad luck."""
    places = {age: metrics.top_k(row.cascades) for age, row in challenger.by_age.items()}
    lost = sum(
        k * (incumbent.by_age[age].top_k_coverage - challenger.by_age[age].top_k_coverage)
        for age, k in places.items()
    )
    return lost <= 1 + TOP_K_SLACK * sum(places.values()) + 1e-9
