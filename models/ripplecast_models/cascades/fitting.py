"""Fits SEISMIC's own constants to a user's cascades: the kernel by likelihood, then α by error."""

import itertools
from collections.abc import Sequence

import numpy as np

from ripplecast_models.cascades import kernel, metrics
from ripplecast_models.cascades.examples import Example, stratum_of
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import FINAL, Moment, life_ages, replay
from ripplecast_models.cascades.seismic import Constants
from ripplecast_models.cascades.training import calibrated, floor_of, teachable

THETAS = np.linspace(0.05, 0.95, 37)
PLATEAUS = 300 * 2 ** np.linspace(-4, 6, 41)
ALPHAS = np.geomspace(0.01, 100, 185)
PLACES = np.linspace(0.1, 0.9, 25)
MOST_DELAYS_EACH = 50
SMALL_ERROR = 0.2


def fit_seismic(examples: Sequence[Example], horizon: float) -> CascadeModel:
    """So few numbers are fitted that the same cascades can calibrate the intervals."""
    chosen = teachable(examples, horizon)
    theta, plateau = _fit_kernel(_reaction_times(chosen, horizon), float(horizon))
    ages = life_ages(PLACES, horizon)
    uncorrected = Constants(theta, plateau, tuple(ages.tolist()), (1.0,) * len(ages))
    constants = uncorrected._replace(alphas=_fit_alphas(chosen, horizon, uncorrected))
    model = calibrated(CascadeModel(horizon, constants=constants), chosen)
    return CascadeModel(horizon, None, constants, floor_of(examples, horizon), model.calibration)


def _reaction_times(examples: Sequence[Example], horizon: float) -> Floats:
    """As in the paper, from cascades that spread little, whose reposts mostly answer the post itself."""
    delays = [each.seconds[:size] for each in examples if (size := each.size(horizon))]
    smaller_half = sorted(delays, key=len)[: len(delays) // 2]
    return np.concatenate([each[:: -(-len(each) // MOST_DELAYS_EACH)] for each in smaller_half])


def _fit_kernel(delays: Floats, horizon: float) -> tuple[float, float]:
    """The likeliest θ and plateau, given that no delay past the horizon is seen."""
    tails = {plateau: np.log(np.maximum(delays / plateau, 1)).mean() for plateau in PLATEAUS.tolist()}

    def log_likelihood(shape: tuple[float, float]) -> float:
        theta, plateau = shape
        seen = kernel.due(np.zeros(1), np.array([horizon]), horizon, theta, plateau)[0, 0]
        return float(-np.log(plateau * (1 + 1 / theta) * seen) - (1 + theta) * tails[plateau])

    return max(itertools.product(THETAS.tolist(), tails), key=log_likelihood)


def _fit_alphas(examples: Sequence[Example], horizon: float, uncorrected: Constants) -> tuple[float, ...]:
    """The paper minimises the median error. On a live stream that is least if nothing grows, so this
    minimises a mean of logs, which is as deaf to outliers, with every stratum counting alike.
    """

    def remaining(moments: Sequence[Moment]) -> Floats:
        return np.array([each.estimate(horizon, uncorrected).remaining for each in moments])

    cases = replay(examples, np.array(uncorrected.ages), horizon, remaining)
    alphas = []
    for slot in range(len(uncorrected.ages)):
        rows = (cases.slot == slot) & (cases.values > 0)
        observed = cases.observed[rows]
        forecasts = observed + ALPHAS[:, None] * cases.values[rows]
        errors = metrics.percentage_errors(forecasts, observed + cases.future[rows, FINAL])
        losses = np.log(errors + SMALL_ERROR) @ metrics.stratum_weights(stratum_of(observed))
        alphas.append(float(ALPHAS[losses.argmin()]) if rows.any() else 1.0)
    return tuple(alphas)
