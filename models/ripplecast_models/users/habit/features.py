"""What `habit` knows of a user when a window opens. Training and serving both call `features`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from threadpoolctl import threadpool_limits

from ripplecast_models.users.habit.long_run import LOOK_BACK, LongRun
from ripplecast_models.users.habit.neighbours import neighbour_features
from ripplecast_models.users.habit.past import WEEK, Table, Totals
from ripplecast_models.users.habit.rhythm import Rhythm
from ripplecast_models.users.history import History, Places
from ripplecast_models.users.interface import Probabilities

# A block of users has at most this many user-hours, which bounds the memory for any number of users.
BLOCK_CELLS = 2**24
# Published files depend on the columns, so new ones go last and old ones never change.
SHORT_RUN_WIDTH = 73
"""The columns before those of the long run. A file of the first release takes only these."""
CROWD_COLUMNS = slice(67, 73)
"""Those that are the same for every user."""


def features(history: History, windows: Sequence[int], users: Places) -> Iterator[Table]:
    """[windows, users, features], a block of users at a time, each window's from the hours before it.

    `windows` and `users` ascend. The last window may be the one that follows the history.
    """
    starts = [window * history.window_hours for window in windows]
    first = max(starts[0] - LOOK_BACK, 0)
    hours = history.hours[first : starts[-1]]
    active, reacted = [hour.active for hour in hours], [hour.reacted for hour in hours]
    crowd = np.cumsum([0, *map(len, reacted)])
    rhythms = [Rhythm(start - first, history.window_hours, crowd) for start in starts]
    long_runs = [LongRun(start - first, history.window_hours, crowd) for start in starts]
    neighbours = [neighbour_features(history, start)[:, users] for start in starts]

    size = max(BLOCK_CELLS // max(len(hours), 8 * WEEK), 1)
    for at in range(0, len(users), size):
        block = users[at : at + size]
        totals = [_running_totals(marked, block) for marked in (active, reacted)]
        tables = []
        for rhythm, long_run, ties in zip(rhythms, long_runs, neighbours, strict=True):
            everyone = np.repeat(rhythm.crowd[:, None], len(block), axis=1)
            rows = [*map(rhythm.own, totals), ties[:, at : at + size], everyone, long_run.own(*totals)]
            tables.append(np.vstack(rows).T)
        yield np.array(tables)


def latest_features(past: History) -> Iterator[Table]:
    """[users, features] for the window that follows `past`, a block of users at a time."""
    for table in features(past, [past.windows], np.arange(len(past.users), dtype=np.int32)):
        yield table[0]


def predict_with(
    run: Callable[[Table], Probabilities], past: History, width: int | None = None
) -> Probabilities:
    """Each user's chance of reacting next. A file of the first release needs its `width` given."""
    columns = slice(width if width == SHORT_RUN_WIDTH else None)
    runs: list[Future[Probabilities]] = []
    # A block is run while the next one's features are made. BLAS's own threads would only spin on that core.
    with ThreadPoolExecutor(1) as beside, threadpool_limits(1, "blas"):
        for table in latest_features(past):
            wait(runs[-1:])  # or the blocks would pile up
            runs.append(beside.submit(run, table[:, columns]))
    return np.concatenate([np.empty(0, np.float32), *(each.result() for each in runs)])


def _running_totals(marked: list[Places], users: Places) -> Totals:
    """[hours + 1, users]. A total may wrap around: differences within the look-back are still right."""
    bounds = np.array([users[0], users[-1] + 1], np.int32)
    column = np.full(bounds[1], len(users))  # a spare column takes the users in between
    column[users] = np.arange(len(users))
    totals = np.zeros((len(marked) + 1, len(users) + 1), np.uint16)
    for before, row, places in zip(totals, totals[1:], marked, strict=False):
        low, high = places.searchsorted(bounds)
        row[column.take(places[low:high])] = 1
        row += before
    return totals[:, :-1]
