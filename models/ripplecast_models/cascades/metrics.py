"""How good forecasts of final size are. A forecast that is NaN or infinite is no prediction."""

import math
from bisect import bisect

import numpy as np

from ripplecast_models.cascades.examples import Ints
from ripplecast_models.cascades.kernel import Floats

LARGEST_K = 100
WORST_LOG_ERROR = math.log(10)
FULL_STRATUM = 40


def percentage_errors(forecast: Floats, actual: Floats) -> Floats:
    """As fractions. No prediction is an infinite error."""
    return np.where(np.isfinite(forecast), np.abs(forecast - actual) / actual, np.inf)


def percentile(errors: Floats, share: float) -> float:
    ordered, rank = np.sort(errors), share * (len(errors) - 1)
    below, above = float(ordered[int(rank)]), float(ordered[int(np.ceil(rank))])
    # NumPy's own gives NaN beside an infinite error.
    return above if above == np.inf else below + (above - below) * (rank % 1)


def top_k(cascades: int) -> int:
    """A tenth of the cascades, within limits."""
    return min(max(cascades // 10, 1), LARGEST_K)


def top_k_coverage(forecast: Floats, actual: Floats) -> float:
    """The share of the true top k in the forecast top k. Tied forecasts share the places left to them."""
    k = top_k(len(actual))
    forecast = np.where(np.isfinite(forecast), forecast, -1.0)
    is_top, cut = actual >= np.sort(actual)[-k], np.sort(forecast)[-k]
    above = forecast > cut
    return float((is_top[above].sum() + (k - above.sum()) * is_top[forecast == cut].mean()) / k)


def interval_coverage(low: Floats, high: Floats, actual: Floats) -> float | None:
    """Among the cascades that have an interval."""
    given = ~np.isnan(low)
    return float(((low <= actual) & (actual <= high))[given].mean()) if given.any() else None


def log_errors(forecast: Floats, actual: Floats) -> Floats:
    return np.minimum(np.abs(np.log(forecast / actual)), WORST_LOG_ERROR)


def stratum_weights(strata: Ints) -> Floats:
    """Weights that sum to 1. Each stratum counts alike, except that a nearly empty one counts for less."""
    weights = 1 / np.maximum(np.bincount(strata), FULL_STRATUM)[strata]
    return np.asarray(weights / weights.sum())


def kendall_tau(first: Floats, second: Floats) -> float | None:
    """τ-b, which allows for ties. None if either side is all one value."""
    ranks = [np.unique(side, return_inverse=True)[1] for side in (first, second)]
    joint = ranks[0] * len(first) + ranks[1]
    pairs = len(first) * (len(first) - 1) // 2
    first_ties, second_ties, joint_ties = map(_tied_pairs, (*ranks, joint))
    if pairs in (first_ties, second_ties):
        return None
    discordant = _inversions(ranks[1][joint.argsort()])
    lead = pairs - first_ties - second_ties + joint_ties - 2 * discordant
    return lead / math.sqrt((pairs - first_ties) * (pairs - second_ties))


def _tied_pairs(ranks: Ints) -> int:
    counts = np.unique(ranks, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2


def _inversions(ranks: Ints) -> int:
    earlier: list[int] = []
    count = 0
    for rank in ranks.tolist():
        place = bisect(earlier, rank)
        count += len(earlier) - place
        earlier.insert(place, rank)
    return count
