"""The forecast that users see, and the Python function that gives one from arrays."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ripplecast.times import DEFAULT_HORIZON, HOUR, parse_duration
from ripplecast_models.cascades.bins import NO_BINS, with_reposts
from ripplecast_models.cascades.forecaster import AHEAD, Moment, Outlook, plain
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.seismic import curve

EARLY_AGE = 60
EARLY_REPOSTS = 3

State = Literal["early", "growing", "supercritical", "finished"]


@dataclass(slots=True)
class Ahead:
    """The size expected `seconds` from now, or at the horizon if that is sooner, with its 80% interval."""

    seconds: float
    size: float
    low: float | None
    high: float | None


@dataclass(slots=True, kw_only=True)
class Forecast:
    """A cascade's expected size at the horizon. Sizes count reposts and leave out the post."""

    id: str | None = None
    as_of: datetime | None = None
    age: float
    observed: int
    seen: int
    final_size: float
    low: float | None = None
    high: float | None = None
    ahead: list[Ahead] = field(default_factory=list)
    probability_above: float | None = None
    state: State
    partial: bool = False
    infectiousness: float | None
    paper_estimate: float | None
    model: str
    reposts_per_hour: float
    author: str | None = None
    text: str | None = None
    simulated: bool = False

    def __getitem__(self, name: str) -> Any:
        """Fields can be read as they are from the REST API's JSON."""
        return getattr(self, name)


def report(
    outlook: Outlook, age: float, horizon: float, seen: int, observed: int, sampling: float = 1.0
) -> Forecast:
    """The forecast for a model's outlook. Each repost seen stands for `sampling` real ones."""
    expected = outlook.estimate
    state: State = "supercritical" if expected.supercritical else "growing"
    if age >= horizon:
        state = "finished"
    elif age < EARLY_AGE or seen < EARLY_REPOSTS:
        state = "early"
    *ahead, final = [
        Ahead(
            seconds,
            observed + sampling * remaining,
            None if low is None else observed + sampling * low,
            None if high is None else observed + sampling * high,
        )
        for seconds, remaining, low, high in zip(
            (*AHEAD, horizon), outlook.remaining, outlook.low, outlook.high, strict=True
        )
    ]
    return Forecast(
        age=age,
        observed=observed,
        seen=seen,
        final_size=final.size,
        low=final.low,
        high=final.high,
        ahead=ahead,
        state=state,
        infectiousness=expected.infectiousness,
        paper_estimate=None if expected.paper_remaining is None else observed + expected.paper_remaining,
        model=outlook.model,
        reposts_per_hour=sampling * expected.rate * HOUR,
    )


def chance_above(forecast: Forecast, outlook: Outlook, size: float) -> float | None:
    """That the cascade ends with more than `size` reposts. What is certain needs no calibration."""
    if forecast.observed > size or forecast.state == "finished":
        return float(forecast.observed > size)
    return outlook.chance(size - forecast.observed)


def forecast(
    seconds: ArrayLike,
    followers: ArrayLike | None = None,
    at: float | str | None = None,
    horizon: float | str = DEFAULT_HORIZON,
) -> Forecast:
    """Forecast one cascade from the seconds since its post, as it stood at age `at`.

    The first entry at 0 s is the post, and the rest are reposts, in any order. `followers` runs
    beside `seconds`, with None or NaN where unknown. `at` defaults to the newest repost's age.

    >>> forecast([0, 20, 45, 130, 400], [900, 40, 15, 220, 8], at="10m").observed
    4
    """
    ages, counts, author_followers = _reposts(seconds, followers)
    age, limit = float(ages.max(initial=0)) if at is None else _duration("at", at), _horizon(horizon)
    bins = with_reposts(NO_BINS, ages[ages <= age], counts[ages <= age])
    (outlook,) = plain(limit).outlooks([Moment(bins, len(bins), 0.0, age, author_followers)])
    return report(outlook, age, limit, seen=len(bins), observed=len(bins))


def forecast_curve(
    seconds: ArrayLike, followers: ArrayLike | None = None, horizon: float | str = DEFAULT_HORIZON
) -> Floats:
    """The `final_size` that `forecast` gives at the age of each repost, in order of time, to within 0.5%."""
    ages, counts, author_followers = _reposts(seconds, followers)
    order = np.argsort(ages, kind="stable")
    return curve(with_reposts(NO_BINS, ages[order], counts[order]), author_followers, _horizon(horizon))


def _reposts(seconds: ArrayLike, followers: ArrayLike | None) -> tuple[Floats, Floats, float | None]:
    """Their ages, their follower counts with -1 for unknown, and the author's count."""
    ages = _numbers("seconds", seconds)
    if not np.isfinite(ages).all():
        raise ValueError("seconds must be finite")
    counts = np.full(len(ages), np.nan) if followers is None else _numbers("followers", followers)
    if len(counts) != len(ages):
        raise ValueError(f"followers has {len(counts)} entries, but seconds has {len(ages)}")
    if np.isinf(counts).any():
        raise ValueError("followers must be finite, or NaN where unknown")
    reposted, author_followers = np.ones(len(ages), np.bool_), None
    if len(ages) and ages[post := ages.argmin()] == 0:
        reposted[post] = False
        author_followers = None if np.isnan(counts[post]) else float(counts[post])
    return ages[reposted], np.where(np.isnan(counts), -1, counts)[reposted], author_followers


def _horizon(horizon: float | str) -> float:
    if (limit := _duration("horizon", horizon)) == 0:
        raise ValueError("horizon must be more than 0")
    return limit


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers") from error
    if numbers.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence")
    if (numbers < 0).any():
        raise ValueError(f"{name} must not be negative")
    return numbers


def _duration(name: str, value: float | str) -> float:
    seconds = parse_duration(value) if isinstance(value, str) else float(value)
    if not 0 <= seconds < math.inf:
        raise ValueError(f"{name} must be a finite number of seconds, 0 or more")
    return seconds
