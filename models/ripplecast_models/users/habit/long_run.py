"""The features that come from as much as a year, which pins down the rates of users who are seldom active."""

import numpy as np

from ripplecast_models.users.habit.past import WEEK, Past, Table, Totals, fading, likeness, shares

LOOK_BACK = 52 * WEEK
MAX_WINDOWS = 728
"""A year of 12-hour windows. It bounds the work on shorter ones."""
TYPICAL_OF_WEEKS = 8


class LongRun:
    def __init__(self, start: int, length: int, crowd: Totals) -> None:
        """`crowd` totals everyone's reacting hours."""
        self._past = past = Past(start, length, LOOK_BACK)
        self._every = past.every[:MAX_WINDOWS]
        self._every_weights = shares([fading(self._every, 90)])

        busy, weekly = past.windows(crowd, past.daily) + 1, past.daily % WEEK == 0
        like_now = (busy[weekly] if weekly.any() else busy)[:TYPICAL_OF_WEEKS]
        alike = likeness(busy, float(np.median(like_now)) if len(like_now) else 1) * fading(past.daily, 90)
        self._alike, self._alike_within = alike.astype(np.float32), np.append(0, alike.cumsum())
        self._daily_weights = shares([alike, weekly * fading(past.daily, 120)])

    def own(self, active: Totals, reacted: Totals) -> Table:
        """[features, users], from the users' totals of active hours and of reacting hours."""
        past, rows = self._past, []
        for ages, weights in ((self._every, self._every_weights), (past.daily, self._daily_weights)):
            hours = past.windows(reacted, ages)
            for counts in (past.windows(active, ages) > 0, hours > 0, hours):
                rows.append(weights @ counts.astype(np.float32))
        # The same rate over only the days since the user first appeared, with one silent day for a prior.
        ever = past.since(active, np.array([LOOK_BACK]))
        days_known = (past.since(active, past.daily) < ever).sum(axis=0, dtype=np.uint16)
        rate = self._alike @ (hours > 0).astype(np.float32) / (self._alike_within[days_known] + 1)
        return np.vstack([*rows, rate, days_known], dtype=np.float32)
