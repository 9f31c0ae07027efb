"""Closed windows of activity, as the models take them."""

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ripplecast.activity import Slot, read_index
from ripplecast.checkpoints import Gap
from ripplecast.erasures import read_erased
from ripplecast.keys import Key
from ripplecast.settings import Settings
from ripplecast.store import Store
from ripplecast.times import DAY, HOUR
from ripplecast_models.users import History, Hour
from ripplecast_models.users.history import Flags
from ripplecast_predictor.hours import Hours

MISSED_IN_AN_OUTAGE = 20
"""Active user-hours."""


class Reading(NamedTuple):
    history: History
    windows_heard: int
    """All but those in which the feed was down."""


def retained_slots(store: Store, settings: Settings, close: float) -> dict[Slot, bytes]:
    """The slots of the whole windows within retention before `close`, and their revisions."""
    since = close - settings.activity_retention // settings.window * settings.window
    return {
        slot: each.revision for slot, each in read_index(store).items() if since <= slot.hour * HOUR < close
    }


def read_retained(store: Store, settings: Settings, close: float, gaps: list[Gap]) -> History:
    slots = retained_slots(store, settings, close)
    return read_history(Hours(store), slots, close, settings.window, gaps, read_erased(store)).history


def read_history(
    stored: Hours,
    slots: Mapping[Slot, bytes],
    end: float,
    window: float,
    gaps: list[Gap],
    erased: Collection[Key],
) -> Reading:
    """The windows from the first slot until `end`, of the users who were active in them."""
    users, by_hour = stored.read(slots, erased)
    length, last = int(window // HOUR), int(end // HOUR)
    windows = -((min(by_hour, default=last) - last) // length)
    empty = Hour()
    hours = [by_hour.get(at, empty) for at in range(last - windows * length, last)]
    history = History(users, hours, length, _complete(windows, end, window, gaps))
    return Reading(history, windows - unlabel_outages(history))


def unlabel_outages(history: History) -> int:
    """Returns in how many windows the feed was down."""
    down = outages(history)
    history.complete[down] = False
    # The windows on each side of an outage are only partly covered.
    history.complete[:-1][down[1:]] = False
    history.complete[1:][down[:-1]] = False
    return int(down.sum())


def outages(history: History) -> Flags:
    """Runs of empty windows that mean a feed was down: too long for a night, and too quiet for chance."""
    sizes = (
        np.array([len(hour.active) for hour in history.hours]).reshape(-1, history.window_hours).sum(axis=1)
    )
    down = np.zeros(history.windows, np.bool_)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    for empty, run in groupby(range(history.windows), lambda window: sizes[window] == 0):
        windows = list(run)
        long = len(windows) * history.window_hours * HOUR > DAY
        down[windows] = empty and long and len(windows) * usual >= MISSED_IN_AN_OUTAGE
    return down


def covers(start: float, end: float, gaps: list[Gap]) -> bool:
    """Whether the stream was watched all through this time."""
    return all(end <= (gap.since or 0.0) or (gap.until is not None and start >= gap.until) for gap in gaps)


def _complete(windows: int, end: float, window: float, gaps: list[Gap]) -> Flags:
    starts = (end - window * back for back in range(windows, 0, -1))
    return np.array([covers(start, start + window, gaps) for start in starts], np.bool_)
