"""The three SEISMIC forecasts. docs/cascade-models.md gives the formulas and their reasons."""

import math
from bisect import bisect
from typing import NamedTuple

from ripplecast_models.cascades import kernel
from ripplecast_models.cascades.kernel import Floats

MEAN_FOLLOWERS = 20
SHORTEST_AGE = 1e-9  # below this, rates overflow
RAMP_UP = 60.0
TAPER_FROM = 86_400.0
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
    age = age if age >= SHORTEST_AGE else 0.0
    theta, plateau, ages, alphas = constants
    window, recent, within, to_come, post_within, post_to_come, known, reach = kernel.sums(
        bins,
        float(posted),
        float(age),
        float(author_followers or 0),
        max(watched, kernel.MIN_WINDOW),
        theta,
        plateau,
    )
    alpha = _alpha(age, ages, alphas)
    scale = alpha * _damping(age, horizon)
    by_time = recent * post_to_come / post_within if post_within > 0 else 0.0
    lived = min(age, window)
    rate = recent / max(lived - lived * lived / (2 * window), 1.0)
    if author_followers is None or 2 * known < reposts or reach <= 0 or (within <= 0 < recent):
        return Estimate(scale * by_time, rate)
    infectiousness = recent / within if recent else 0.0
    first_generation = infectiousness * to_come
    branching = MEAN_FOLLOWERS * infectiousness
    blend = min(max(2 * branching - 1, 0.0), 1.0)
    guarded = (1 - blend) * first_generation / max(1 - branching, 0.5) + blend * by_time
    unguarded = alpha * first_generation / (1 - branching) if branching < 1 else None
    return Estimate(scale * guarded, rate, infectiousness, first_generation, unguarded)


def _alpha(age: float, ages: tuple[float, ...], alphas: tuple[float, ...]) -> float:
    after = min(max(bisect(ages, age), 1), len(alphas) - 1)
    along = (age - ages[after - 1]) / (ages[after] - ages[after - 1])
    return alphas[after - 1] + (alphas[after] - alphas[after - 1]) * min(max(along, 0.0), 1.0)


def _damping(age: float, horizon: float) -> float:
    taper_from = min(TAPER_FROM, horizon / 2)
    return min(age / RAMP_UP, 1.0) * min(max((horizon - age) / (horizon - taper_from), 0.0), 1.0)
