"""The three SEISMIC forecasts. docs/cascade-models.md gives the formulas and their reasons."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ripplecast_models.cascades import kernel
from ripplecast_models.cascades.kernel import Floats

ALPHA_AGES = tuple(60.0 * minutes for minutes in (5, 10, 15, 20, 30, 60, 120, 180, 240, 360))
ALPHAS = (0.389, 0.803, 0.772, 0.709, 0.680, 0.562, 0.454, 0.378, 0.352, 0.326)


class Constants(NamedTuple):
    """The reaction time's kernel, and α at two or more rising ages."""

    theta: float
    plateau: float
    ages: tuple[float, ...]
    alphas: tuple[float, ...]


PAPER = Constants(kernel.THETA, kernel.PLATEAU, ALPHA_AGES, ALPHAS)


class Estimate(NamedTuple):
    """What SEISMIC expects of a cascade. The last three need follower counts."""

    remaining: float
    """Reposts to come before the horizon, by `seismic` where it applies and else by `seismic-time`."""
    rate: float
    """Reposts per second, lately."""
    infectiousness: float | None = None
    first_generation: float | None = None
    paper_remaining: float | None = None

    @property
    def model(self) -> str:
        return "seismic-time" if self.infectiousness is None else "seismic"

    @property
    def supercritical(self) -> bool:
        return self.infectiousness is not None and self.paper_remaining is None


def estimate(
    bins: Floats,
    reposts: int,
    posted: float,
    age: float,
    author_followers: float | None,
    horizon: float,
    watched: float = math.inf,
    constants: Constants = PAPER,
) -> Estimate:
    """Forecast at `age` from the bins of `reposts` reposts. Rates use only the last `watched` seconds."""
    remaining, rate, infectiousness, first_generation, unguarded = kernel.estimate(
        bins,
        int(reposts),
        float(posted),
        float(age),
        -1.0 if author_followers is None else float(author_followers),
        float(horizon),
        float(watched),
        constants.theta,
        constants.plateau,
        _alphas(constants),
    )
    if infectiousness < 0:
        return Estimate(remaining, rate)
    return Estimate(remaining, rate, infectiousness, first_generation, None if unguarded < 0 else unguarded)


def curve(exact: Floats, author_followers: float | None, horizon: float) -> Floats:
    """The final size forecast at the age of each repost, from one bin for each, in order of time."""
    followers = -1.0 if author_followers is None else float(author_followers)
    return kernel.curve(exact, followers, float(horizon), _alphas(PAPER))


@functools.lru_cache(maxsize=8)
def _alphas(constants: Constants) -> Floats:
    return np.array([constants.ages, constants.alphas], np.float64)
