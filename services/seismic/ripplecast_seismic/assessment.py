"""From a stored cascade to its forecast, allowing for what the stream did not show."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ripplecast.clock import MAX_STEP
from ripplecast.forecasts import Forecast, report
from ripplecast.times import instant
from ripplecast_models.cascades.bins import NO_BINS, condensed, with_reposts
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.forecaster import Moment, Outlook
from ripplecast_models.cascades.kernel import Floats
from ripplecast_seismic.cascade import UNKNOWN, WITHDRAWN, Cascade, Reposts, counting
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.origin import posting_time

WHOLE_SHARE = 0.8
"""A cascade is partial if the stream showed less than this of the platform's own count."""
_EARLY_LIFE_IN_HORIZONS = 1 / 7


class Evidence(NamedTuple):
    """The reposts up to some moment."""

    bins: Floats
    seen: int
    withdrawn: int
    reported: tuple[int, int] | None


class Reading(NamedTuple):
    """A cascade at one age: what a model is shown, and what it is not."""

    cascade: Cascade
    moment: Moment
    observed: int
    sampling: float
    partial: bool
    interrupted: bool

    def forecast(self, outlook: Outlook, horizon: float) -> Forecast:
        cascade, moment = self.cascade, self.moment
        forecast = report(outlook, moment.age, horizon, moment.reposts, self.observed, self.sampling)
        if self.interrupted and forecast.state == "supercritical":
            forecast.state = "growing"  # the exposure that went unseen inflates infectiousness
        forecast.id, forecast.as_of = cascade.id, instant(moment.posted + moment.age)
        forecast.author, forecast.text = cascade.author, cascade.text
        forecast.partial, forecast.simulated = self.partial, cascade.simulated
        return forecast


class Assessment:
    def __init__(self, cascade: Cascade, coverage: Coverage) -> None:
        self.cascade = cascade
        self._coverage = coverage
        stated = posting_time(cascade, coverage.clock or 0.0)
        self.age_is_a_guess = stated is None
        self.posted = cascade.first if stated is None else stated
        # A cascade may run a little ahead of the clock, which waits for the slowest partition.
        clock = max(coverage.clock or 0.0, cascade.first, self.posted)
        self.now = max(clock, cascade.last) if cascade.last <= clock + MAX_STEP else clock
        self.age = self.now - self.posted

    @property
    def has_strays(self) -> bool:
        """Some repost is dated far ahead, so the bins cannot give the present."""
        return self.cascade.last > self.now

    def present(self) -> Reading:
        cascade = self.cascade
        return self._reading(
            self.age, Evidence(cascade.bins(), cascade.seen, cascade.withdrawn, cascade.reported)
        )

    def past(self, reposts: Reposts, ages: Sequence[float]) -> Iterator[Reading]:
        """The cascade as it stood at rising `ages`, from all the reposts in time order."""
        counted, running = counting(reposts), _running_counts(reposts)
        withdrawn = reposts["time"][reposts["user"] == WITHDRAWN]
        moments = self.posted + np.array(ages)
        ends = (
            times.searchsorted(moments, "right").tolist()
            for times in (counted["time"], withdrawn, running["time"])
        )
        bins, binned = NO_BINS, 0
        for age, seen, gone, known in zip(ages, *ends, strict=True):
            bins = with_reposts(
                condensed(bins), counted["time"][binned:seen], counted["followers"][binned:seen]
            )
            binned = seen
            counts = running["reported"][:known]
            reported = (int(counts.min()), int(counts.max())) if known else None
            yield self._reading(age, Evidence(bins, seen, gone, reported))

    def example(self, reposts: Reposts, shortest_outage: float = 0.0) -> Example | None:
        """The cascade as a model may learn from it, or None if it was not watched whole."""
        horizon = self._coverage.horizon
        # It would seem to have died when the feed stopped.
        early_life = self.posted, self.posted + _EARLY_LIFE_IN_HORIZONS * horizon
        outages = (since for since, until in self._coverage.silences if until - since >= shortest_outage)
        cut_short = any(early_life[0] <= since < early_life[1] for since in outages)
        if cut_short or self.present().partial:
            return None
        # Not its own age, which its reposts can carry past the clock: those that grew would mature first.
        watched = min(max((self._coverage.clock or 0.0) - self.posted, 0.0), horizon)
        counted = counting(reposts)
        counted = counted[counted["time"] <= self.posted + watched]
        seconds, followers = (
            np.maximum(counted["time"] - self.posted, 0),
            counted["followers"].astype(np.float64),
        )
        return Example(self.posted, seconds, followers, self.cascade.followers, watched)

    def _reading(self, age: float, evidence: Evidence) -> Reading:
        cascade, as_of = self.cascade, self.posted + age
        began_unwatched, last_gap = self._began_unwatched(), self._last_gap(as_of)
        unwatched_until = max(began_unwatched, last_gap)
        interrupted = unwatched_until > self.posted or self.age_is_a_guess
        lowest, highest = evidence.reported or (0, 0)
        shown = evidence.seen + evidence.withdrawn
        partial = interrupted or shown < WHOLE_SHARE * highest

        # Only a count that rose while we watched shows that the stream is a sample.
        sampling, growth = 1.0, highest - lowest + 1
        if 0 < shown < WHOLE_SHARE * growth and last_gap <= max(self.posted, cascade.first):
            sampling = (highest if not interrupted and 2 * growth >= highest else growth) / shown

        watched = as_of - unwatched_until if unwatched_until > self.posted else math.inf
        if partial:  # any finite time marks it as unlike the cascades that a model learns from
            watched = min(watched, sys.float_info.max)
        moment = Moment(evidence.bins, evidence.seen, self.posted, age, cascade.followers, watched)
        observed = max(evidence.seen, highest) if partial else evidence.seen
        return Reading(cascade, moment, observed, sampling, partial, interrupted)

    def _began_unwatched(self) -> float:
        """The time before which the stream was silent, or its reposts have expired."""
        resumed = (until for since, until in self._coverage.silences if since < self.posted < until)
        cascade = self.cascade
        # The first event was plainly watched, unless it is a stray date from before an unseen post.
        stray = cascade.posted is None and cascade.first < self.posted
        return min(max(next(resumed, 0.0), self._coverage.cutoff), cascade.last if stray else cascade.first)

    def _last_gap(self, as_of: float) -> float:
        """The end of the latest gap that had opened by `as_of`."""
        ends = (
            as_of if gap.until is None else gap.until
            for gap in self._coverage.gaps
            if (gap.since or 0.0) < as_of
        )
        return max(ends, default=0.0)


def _running_counts(reposts: Reposts) -> Reposts:
    """The reposts whose platform count is one of three that rise in turn.

    A count taken when an archive was fetched is much the same on every repost. It is from the
    future of any earlier age, and this leaves it out.
    """
    known = reposts[reposts["reported"] != UNKNOWN]
    rises = np.diff(known["reported"]) > 0
    middles = rises[:-1] & rises[1:]
    running: Reposts = known[np.pad(middles, 1, "edge")] if len(middles) else known[:0]
    return running
