"""The features that come from when a user, and the crowd, were active in the last eight weeks."""

import numpy as np

from ripplecast_models.users.habit.past import DAY, WEEK, Past, Table, Totals, fading, likeness, shares

LOOK_BACK = 8 * WEEK

RECENT = np.array([1, 3, 6, 12, DAY, 3 * DAY, WEEK])
# The ages of a user's last and first hours are rungs of this ladder, which is finest where it matters most.
LADDER = np.unique(np.geomspace(1, LOOK_BACK, 32).round().astype(int))


class Rhythm:
    def __init__(self, start: int, length: int, crowd: Totals) -> None:
        """`crowd` totals everyone's reacting hours."""
        self._past = past = Past(start, length, LOOK_BACK)
        every, daily = past.every, past.daily

        self._every_any = shares([fading(every, days) for days in (1, 3, 10, 30)])
        self._every_hours = shares([fading(every, days) for days in (3, 30)])

        fast, medium, slow = (fading(daily, days) for days in (3, 10, 30))
        weekly = (daily % WEEK == 0) * fading(daily, 28)
        yesterday, day_before = (np.arange(len(daily)) == back for back in (0, 1))
        busy = past.windows(crowd, daily) + 1
        expected, usual, latest = shares([weekly if weekly.any() else fast, medium, yesterday]) @ busy
        alike = likeness(busy, expected)
        self._daily_any = shares([fast, medium, slow, weekly, alike * fast, alike * slow])
        self._daily_hours = shares([medium, weekly, alike * slow, yesterday, day_before, daily == WEEK])

        level = shares([fading(every, 10)])[0] @ past.windows(crowd, every) + 1
        ratios = [expected / level, expected / max(usual, 1), latest / max(expected, 1)]
        self.crowd = np.array([*ratios, *(past.surprise(crowd, span) for span in (3, 12, DAY))], np.float32)
        """How busy everyone is, as ratios, which carry over to a population of another size."""

    def own(self, totals: Totals) -> Table:
        """[features, users], from the users' totals of active hours, or of reacting hours."""
        past = self._past
        ladder = past.since(totals, LADDER)
        every, daily = past.windows(totals, past.every), past.windows(totals, past.daily)
        return np.vstack(
            [
                past.since(totals, RECENT),
                (ladder == 0).sum(axis=0, dtype=np.uint8),
                (ladder < ladder[-1]).sum(axis=0, dtype=np.uint8),
                self._every_any @ (every > 0).astype(np.float32),
                self._every_hours @ every.astype(np.float32),
                self._daily_any @ (daily > 0).astype(np.float32),
                self._daily_hours @ daily.astype(np.float32),
            ],
            dtype=np.float32,
        )
