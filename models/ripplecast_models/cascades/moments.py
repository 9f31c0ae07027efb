"""A cascade as it stands at one age, and replaying examples to get such moments with their futures."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ripplecast_models.cascades.bins import NO_BINS, condensed, with_reposts
from ripplecast_models.cascades.examples import Example, Ints, stratum_of
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.seismic import PAPER, Constants, Estimate, estimate

AHEAD = (3_600.0, 21_600.0, 86_400.0)
SPANS = np.array([*AHEAD, math.inf])
"""What a forecast looks over: each time ahead, and then all the way to the horizon."""
FINAL = len(AHEAD)

_MOST_EXACT = 200
_BATCH = 2_048


class Moment(NamedTuple):
    bins: Floats
    reposts: int
    posted: float
    age: float
    author_followers: float | None
    watched: float = math.inf
    """Finite for a partial cascade, whose rates use only this many of the last seconds."""

    def estimate(self, horizon: float, constants: Constants = PAPER) -> Estimate:
        bins, reposts, posted, age, author_followers, watched = self
        return estimate(bins, reposts, posted, age, author_followers, horizon, watched, constants)


class Cases(NamedTuple):
    """Moments of examples, one to a row."""

    example: Ints
    slot: Ints
    """The index of the age among those asked for."""
    age: Floats
    observed: Ints
    future: Floats
    """The reposts that came over each of `SPANS`; NaN where that time has not passed."""
    values: Floats
    """What `describe` made of the moment."""


def replay(
    examples: Sequence[Example],
    ages: Floats,
    horizon: float,
    describe: Callable[[Sequence[Moment]], Floats],
) -> Cases:
    """Each example at those `ages` that it may teach. They rise: one row for all, or a row for each."""
    ages = np.broadcast_to(ages, (len(examples), ages.shape[-1]))
    ends = np.minimum(ages[..., None] + np.append(0.0, SPANS), horizon)
    sizes = np.zeros(ends.shape, np.int64)
    for index, each in enumerate(examples):
        sizes[index] = each.seconds.searchsorted(ends[index], "right")
    passed = ends[..., 1:] <= np.array([each.watched for each in examples]).reshape(-1, 1, 1)
    masks = np.array([each.strata for each in examples], np.int64).reshape(-1, 1)
    observed = sizes[..., 0]
    taught = passed[..., 0] & (masks >> stratum_of(observed) & 1 == 1)

    values, batch = [], list[Moment]()
    for each, at, seen, wanted in zip(examples, ages, observed, taught, strict=True):
        batch += _moments(each, at[wanted].tolist(), seen[wanted].tolist())
        if len(batch) >= _BATCH:
            values.append(describe(batch))
            batch = []
    values.append(describe(batch))
    future = np.where(passed, sizes[..., 1:] - sizes[..., :1], np.nan)
    example, slot = np.nonzero(taught)
    return Cases(example, slot, ages[taught], observed[taught], future[taught], np.concatenate(values))


def _moments(example: Example, ages: list[float], sizes: list[int]) -> Iterator[Moment]:
    """Large cascades are condensed as they go, as the service does."""
    seconds, followers = example.seconds, example.followers
    exact = with_reposts(NO_BINS, seconds[:_MOST_EXACT], followers[:_MOST_EXACT])
    bins, binned = NO_BINS, 0
    for age, size in zip(ages, sizes, strict=True):
        if size <= _MOST_EXACT:
            bins = exact[:size]
        elif size > binned:
            bins = condensed(with_reposts(bins, seconds[binned:size], followers[binned:size]))
        binned = size
        yield Moment(bins, size, 0.0, age, example.author_followers)


def life_ages(places: Floats, horizon: float) -> Floats:
    """The ages at places from 0 to 1 in a cascade's life: close together at first, and again at the end."""
    start, end, lowest, highest = _life_scale(horizon)
    odds = np.exp(lowest + (highest - lowest) * places)
    ages: Floats = np.clip((odds * end - start) / (1 + odds), 0.0, horizon)
    return ages


def life_places(ages: Floats, horizon: float) -> Floats:
    """The inverse of `life_ages`, for ages up to the horizon."""
    start, end, lowest, highest = _life_scale(horizon)
    places: Floats = (np.log((ages + start) / (end - ages)) - lowest) / (highest - lowest)
    return places


def _life_scale(horizon: float) -> tuple[float, float, float, float]:
    start, end = min(20.0, horizon / 500), 1.2 * horizon
    return start, end, math.log(start / end), math.log((horizon + start) / (end - horizon))
