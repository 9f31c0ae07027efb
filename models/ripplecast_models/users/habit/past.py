"""Looking back from a window, over running totals of hours.

An age is in hours before the predicted window. Nothing uses the calendar, so the rhythms hold in any
time zone, and in a log whose times count from 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float32]
Totals = NDArray[np.integer[Any]]
"""Running totals of hours: row `h` counts those before hour `h`."""
Ages = NDArray[np.int_]

DAY, WEEK = 24, 168


class Past:
    """The past as seen from one window, which starts at hour `start` and lasts for `length`."""

    def __init__(self, start: int, length: int, look_back: int) -> None:
        self._start, self._length, self.reach = start, length, min(start, look_back)
        self.every = np.arange(length, max(self.reach, length) + 1, length)
        """The ages at which earlier windows began."""
        self.daily = np.arange(-(-length // DAY) * DAY, self.reach + 1, DAY)
        """The same, for the predicted hours on earlier days."""

    def since(self, totals: Totals, ages: Ages) -> Totals:
        counts: Totals = totals[self._start] - totals[self._start - np.minimum(ages, self.reach)]
        return counts

    def windows(self, totals: Totals, ages: Ages) -> Totals:
        ends, starts = self._start - ages + self._length, self._start - np.minimum(ages, self.reach)
        counts: Totals = totals[ends] - totals[starts]
        return counts

    def surprise(self, crowd: Totals, span: int) -> float:
        """The last `span` hours against the same hours of earlier weeks, which shows up a holiday."""
        ends = self._start - np.arange(0, self.reach - span + 1, WEEK)
        counts = crowd[ends] - crowd[ends - span] + 1
        return float(counts[0] / np.median(counts[1:])) if len(counts) > 1 else 1.0


def fading(ages: Ages, half_life_days: int) -> NDArray[np.float64]:
    return np.exp2(-ages / (half_life_days * DAY))


def likeness(busy: Totals, expected: float) -> NDArray[np.float64]:
    """Favours days when the crowd was as busy as it should be now: so a Sunday learns from Saturdays."""
    return (np.minimum(busy, expected) / np.maximum(busy, expected)) ** 2


def shares(weights: Sequence[NDArray[Any]]) -> Table:
    """Rows that sum to 1, so that a short history gives averages on the same scale as a long one."""
    table = np.array(weights, np.float64)
    normalised: Table = (table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)).astype(np.float32)
    return normalised
