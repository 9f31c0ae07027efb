"""SEISMIC's sums, compiled. Zhao, Erdogdu, He, Rajaraman and Leskovec, KDD 2015 (arXiv 1506.02594).

The sums work on bins: rows that each stand for one or more reposts. With one repost to a row
the sums are exact. No compiled function calls one in another file, because numba's cache does not
notice edits there.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The columns of a bin.
TIME = 0  # mean time of its reposts
COUNT = 1
REACH_TIME = 2  # mean time, weighted by followers
REACH = 3  # sum of the known follower counts
UNKNOWN = 4  # reposts whose follower count is unknown
COLUMNS = 5

THETA = 0.2314843
PLATEAU = 300.0
MIN_WINDOW = 300.0
MAX_WINDOW = 7200.0
MIN_EVENTS_IN_WINDOW = 5
EXACT_NEWEST = 6
BINS_PER_DOUBLING = 16
# The window's edge may cut a bin, so none within its reach holds more than this share of the reposts.
MAX_SHARE_NEAR_WINDOW = 1 / 96
MERGE_EVERY = 16

MEAN_FOLLOWERS = 20
SHORTEST_AGE = 1e-9  # below this, rates overflow
RAMP_UP = 60.0
TAPER_FROM = 86_400.0


# Dividing by a reciprocal that is worked out once takes a quarter off the sums.
_DIVIDES_OFTEN = njit(cache=True, error_model="numpy", fastmath={"arcp"})


@_DIVIDES_OFTEN
def _reacted(delay: float, theta: float, plateau: float) -> tuple[float, float]:
    """Φ, the share of reactions that have come after `delay`, and its integral Ψ. `theta` is not 1."""
    if delay <= 0:
        return 0.0, 0.0
    density = 1 / (plateau * (1 + 1 / theta))
    if delay <= plateau:
        return density * delay, density * delay * delay / 2
    scale = density * plateau / theta
    decay = (delay / plateau) ** -theta
    tail = scale * (delay * decay - plateau) / (1 - theta)
    return 1 - scale * decay, density * plateau * plateau / 2 + delay - plateau - tail


@_DIVIDES_OFTEN
def _exposure(delay: float, window: float, theta: float, plateau: float) -> tuple[float, float]:
    """One follower's exposure within the window, and still to come, `delay` after an event."""
    share, integral = _reacted(delay, theta, plateau)
    return share - (integral - _reacted(delay - window, theta, plateau)[1]) / window, 1 - share


@njit(cache=True)
def due(ages: Floats, ahead: Floats, horizon: float, theta: float, plateau: float) -> Floats:
    """For each age, the share of all reactions to a post that come in each time `ahead`, by the horizon."""
    shares = np.empty((len(ages), len(ahead)))
    for row in range(len(ages)):
        past = _reacted(ages[row], theta, plateau)[0]
        for column in range(len(ahead)):
            until = min(ages[row] + ahead[column], horizon)
            shares[row, column] = max(_reacted(until, theta, plateau)[0] - past, 0.0)
    return shares


@njit(cache=True)
def _window(bins: Floats, posted: float, age: float) -> float:
    """Half the age, held between its limits; or back to the sixth-newest event, where events are sparse."""
    newest = np.zeros(EXACT_NEWEST)  # ages, newest first; the post fills the places left over
    for row in range(len(bins) - 1, -1, -1):  # bins are nearly in order, so most are then passed over
        moment = bins[row, TIME] - posted
        for place in range(EXACT_NEWEST if moment > newest[-1] else 0):
            if moment > newest[place]:
                newest[place], moment = moment, newest[place]
    window = min(max(age / 2, MIN_WINDOW), MAX_WINDOW)
    if len(bins) + 1 < MIN_EVENTS_IN_WINDOW or newest[MIN_EVENTS_IN_WINDOW - 1] < age - window:
        return age - float(newest[EXACT_NEWEST - 1])
    return window


@_DIVIDES_OFTEN
def _sums(
    bins: Floats,
    posted: float,
    age: float,
    author_followers: float,
    longest_window: float,
    theta: float,
    plateau: float,
) -> tuple[float, float, float, float, float, float, float, float]:
    """The sums of a forecast at `age`, over bins that hold no later repost.

    They are: the window; the weighted reposts in it; exposure within it and to come, for everyone
    and for one follower of the author; the reposts with a known follower count; and total reach.
    """
    known = reach = 0.0
    for row in range(len(bins)):
        known += bins[row, COUNT] - bins[row, UNKNOWN]
        reach += bins[row, REACH]
    filler = reach / max(known, 1.0)
    window = max(min(_window(bins, posted, age), longest_window), 1e-9)
    post_within, post_to_come = _exposure(age, window, theta, plateau)
    within, to_come = author_followers * post_within, author_followers * post_to_come
    recent = 0.0
    for row in range(len(bins)):
        # A repost stamped just before its post counts as made at once.
        delay = age - max(bins[row, TIME] - posted, 0.0)
        recent += bins[row, COUNT] * max(1 - delay / window, 0.0)
        if bins[row, REACH] > 0:
            now, later = _exposure(age - max(bins[row, REACH_TIME] - posted, 0.0), window, theta, plateau)
            within += bins[row, REACH] * now
            to_come += bins[row, REACH] * later
        if bins[row, UNKNOWN] > 0 and filler > 0:
            now, later = _exposure(delay, window, theta, plateau)
            within += bins[row, UNKNOWN] * filler * now
            to_come += bins[row, UNKNOWN] * filler * later
    return window, recent, within, to_come, post_within, post_to_come, known, reach + author_followers


@njit(cache=True)
def estimate(
    bins: Floats,
    reposts: int,
    posted: float,
    age: float,
    author_followers: float,
    horizon: float,
    watched: float,
    theta: float,
    plateau: float,
    alphas: Floats,
) -> tuple[float, float, float, float, float]:
    """The fields of `seismic.Estimate`. A negative `author_followers` is unknown, as is a negative result."""
    age = age if age >= SHORTEST_AGE else 0.0
    window, recent, within, to_come, post_within, post_to_come, known, reach = _sums(
        bins, posted, age, max(author_followers, 0.0), max(watched, MIN_WINDOW), theta, plateau
    )
    alpha = _alpha(age, alphas)
    scale = alpha * _damping(age, horizon)
    by_time = recent * post_to_come / post_within if post_within > 0 else 0.0
    lived = min(age, window)
    rate = recent / max(lived - lived * lived / (2 * window), 1.0)
    if author_followers < 0 or 2 * known < reposts or reach <= 0 or (within <= 0 < recent):
        return scale * by_time, rate, -1.0, -1.0, -1.0
    infectiousness = recent / within if recent else 0.0
    first_generation = infectiousness * to_come
    branching = MEAN_FOLLOWERS * infectiousness
    blend = min(max(2 * branching - 1, 0.0), 1.0)
    guarded = (1 - blend) * first_generation / max(1 - branching, 0.5) + blend * by_time
    unguarded = alpha * first_generation / (1 - branching) if branching < 1 else -1.0
    return scale * guarded, rate, infectiousness, first_generation, unguarded


@njit(cache=True)
def _alpha(age: float, alphas: Floats) -> float:
    """`alphas` has a row of rising ages, and a row of α at each."""
    ages, values, after = alphas[0], alphas[1], 1
    while after < len(ages) - 1 and ages[after] <= age:
        after += 1
    along = min(max((age - ages[after - 1]) / (ages[after] - ages[after - 1]), 0.0), 1.0)
    return float(values[after - 1] + (values[after] - values[after - 1]) * along)


@njit(cache=True)
def _damping(age: float, horizon: float) -> float:
    taper_from = min(TAPER_FROM, horizon / 2)
    return min(age / RAMP_UP, 1.0) * min(max((horizon - age) / (horizon - taper_from), 0.0), 1.0)


@njit(cache=True)
def curve(exact: Floats, author_followers: float, horizon: float, alphas: Floats) -> Floats:
    """The final size forecast at the age of each repost, from one bin for each, in order of time."""
    sizes, bins = np.empty(len(exact)), np.empty(exact.shape)
    kept = done = merged = 0
    for row in range(len(exact)):
        for column in range(COLUMNS):
            bins[kept, column] = exact[row, column]
        kept, reposts, age = kept + 1, row + 1, exact[row, TIME]
        if reposts < len(exact) and exact[reposts, TIME] == age:
            continue  # those of one instant count together
        if reposts - merged >= MERGE_EVERY:
            kept, merged = merge(bins[:kept], float(reposts)), reposts
        expected = estimate(
            bins[:kept], reposts, 0.0, age, author_followers, horizon, math.inf, THETA, PLATEAU, alphas
        )
        sizes[done:reposts], done = reposts + expected[0], reposts
    return sizes


@njit(cache=True)
def with_reposts(bins: Floats, times: Floats, followers: NDArray[Any]) -> Floats:
    """`bins` and one exact bin for each repost. A negative follower count is unknown."""
    joined = np.empty((len(bins) + len(times), COLUMNS))
    for row in range(len(bins)):
        for column in range(COLUMNS):
            joined[row, column] = bins[row, column]
    for repost in range(len(times)):
        row = len(bins) + repost
        joined[row, TIME] = joined[row, REACH_TIME] = times[repost]
        joined[row, COUNT] = 1
        joined[row, REACH] = max(followers[repost], 0)
        joined[row, UNKNOWN] = followers[repost] < 0
    return joined


@njit(cache=True)
def merge(bins: Floats, reposts: float) -> int:
    """Merge time-sorted bins in place, the older the coarser, and return how many are left."""
    newest = bins[-1, TIME]
    kept = 0
    last_width = last_cell = -1.0
    for row in range(len(bins)):
        delay = newest - bins[row, TIME]
        width = 2.0 ** math.floor(math.log2(max(delay / BINS_PER_DOUBLING, 1.0)))
        cell = bins[row, TIME] // width
        into = kept - 1
        count = bins[into, COUNT] + bins[row, COUNT]
        if (
            row < len(bins) - EXACT_NEWEST
            and width == last_width
            and cell == last_cell
            and (delay - width > MAX_WINDOW or count <= reposts * MAX_SHARE_NEAR_WINDOW)
        ):
            bins[into, TIME] += (bins[row, TIME] - bins[into, TIME]) * bins[row, COUNT] / count
            bins[into, COUNT] = count
            bins[into, UNKNOWN] += bins[row, UNKNOWN]
            bins[into, REACH] += bins[row, REACH]
            if bins[row, REACH] > 0:
                shift = bins[row, REACH_TIME] - bins[into, REACH_TIME]
                bins[into, REACH_TIME] += shift * bins[row, REACH] / bins[into, REACH]
        else:
            for column in range(COLUMNS):
                bins[kept, column] = bins[row, column]
            kept += 1
            last_width, last_cell = width, cell
    return kept
