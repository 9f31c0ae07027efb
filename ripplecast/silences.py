"""The long stretches in which the stream showed nothing at all, such as the time before it began."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ripplecast.times import DAY

ActiveDays = dict[int, tuple[float, float]]
"""The first and last event time of each day since the epoch that has any."""

Silence = tuple[float, float]


def note_time(days: ActiveDays, moment: float) -> None:
    day = int(moment // DAY)
    first, last = days.get(day, (moment, moment))
    days[day] = min(first, moment), max(last, moment)


def note_times(days: ActiveDays, times: Sequence[float] | NDArray[np.float64]) -> None:
    if len(ordered := np.sort(times)):
        day_ends = np.flatnonzero(np.diff(np.floor(ordered / DAY)))
        for moment in ordered[np.concatenate([[0, -1], day_ends, day_ends + 1])].tolist():
            note_time(days, moment)


def silences(partitions: Iterable[ActiveDays], clock: float | None = None) -> list[Silence]:
    """From the epoch to the first event, and every later stretch of more than a day, up to `clock`."""
    found: list[Silence] = []
    heard = 0.0
    for first, last in sorted(span for days in partitions for span in days.values()):
        if not found or first - heard > DAY:
            found.append((heard, first))
        heard = max(heard, last)
    if found and clock is not None and clock - heard > DAY:
        found.append((heard, clock))
    return found
