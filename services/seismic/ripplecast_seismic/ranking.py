"""Each partition's candidates for the top of the ranking.

A repost puts its cascade up for scoring. Only the best by each order stay, and they are scored
again at intervals that widen as they stay quiet. Scores only choose whom the API looks at: it
forecasts each of them afresh.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ripplecast.forecasts import EARLY_AGE, EARLY_REPOSTS, Forecast
from ripplecast.keys import Key, to_array, to_list
from ripplecast.store import Store, Writes
from ripplecast.times import HOUR
from ripplecast_seismic.assessment import Assessment

Order = Literal["final_size", "remaining", "rate"]
ORDERS: tuple[Order, ...] = get_args(Order)
MAX_LIMIT = 1000

_TABLE = "ranking"
_KEPT_PER_ORDER = MAX_LIMIT + 200
_SHORTEST_REST = 10.0
_REST_PER_QUIET_SECOND = 1 / 8
# Until then, a cascade of unknown age could pass for a young breakout.
_GUESSED_AGE_TO_RANK = HOUR
_WAITING = (-1.0,) * len(ORDERS)
_CANDIDATE = np.dtype([("key", "<u8"), ("due", "<f8"), *((order, "<f4") for order in ORDERS)])

Candidates = NDArray[np.void]


def score(forecast: Forecast, order: Order) -> float:
    if order == "rate":
        return forecast.reposts_per_hour
    return forecast.final_size - (forecast.observed if order == "remaining" else 0)


def ranks_from(assessment: Assessment) -> float:
    """When a cascade with enough reposts joins the ranking."""
    return assessment.posted + (_GUESSED_AGE_TO_RANK if assessment.age_is_a_guess else EARLY_AGE)


def leaders(store: Store, order: Order, count: int) -> list[Key]:
    candidates = np.frombuffer(b"".join(store.table(_TABLE).values()), _CANDIDATE)
    return to_list(candidates["key"][_best(candidates, order, count)])


class Ranking:
    def __init__(self, store: Store, partition: int) -> None:
        self._field = b"%d" % partition
        self._queue = f"unranked:{partition}"
        self._candidates = np.frombuffer(store.fields(_TABLE, [self._field])[0] or b"", _CANDIDATE)
        self._nominees = set(to_list(to_array(store.lists([self._queue])[0])))

    def nominate(self, keys: set[Key], writes: Writes) -> None:
        if new := keys - self._nominees:
            self._nominees |= new
            writes.pushes[self._queue].append(b"".join(new))

    def holds(self, keys: set[Key]) -> set[Key]:
        return set(to_list(np.intersect1d(self._candidates["key"], to_array(keys)))) if keys else set()

    def due(self, clock: float) -> list[Key]:
        return list(self._nominees.union(to_list(self._candidates["key"][self._candidates["due"] <= clock])))

    def rescore(
        self, due: list[Key], assessed: dict[Key, tuple[Assessment, Forecast]], writes: Writes
    ) -> None:
        """Those that are `due` and not `assessed` are gone."""
        scored = np.array(
            [
                (int.from_bytes(cascade_key, "little"), *_due_and_scores(cascade_key, assessment, forecast))
                for cascade_key, (assessment, forecast) in assessed.items()
                if assessment.cascade.seen >= EARLY_REPOSTS
            ],
            _CANDIDATE,
        )
        unchanged = self._candidates[~np.isin(self._candidates["key"], to_array(due))]
        candidates = np.concatenate([unchanged, scored])
        kept = candidates[ORDERS[0]] == _WAITING[0]
        for order in ORDERS:
            kept[_best(candidates, order, _KEPT_PER_ORDER)] = True
        self._candidates, self._nominees = candidates[kept], set()
        writes.puts[_TABLE][self._field] = self._candidates.tobytes()
        writes.replace(self._queue)


def _due_and_scores(cascade_key: Key, assessment: Assessment, forecast: Forecast) -> tuple[float, ...]:
    if assessment.now < (joins := ranks_from(assessment)):
        return joins, *_WAITING
    rest = max((assessment.now - assessment.cascade.last) * _REST_PER_QUIET_SECOND, _SHORTEST_REST)
    rest *= 0.5 + cascade_key[0] / 512  # or those scored together would all hold up one later tick
    return assessment.now + rest, *(score(forecast, order) for order in ORDERS)


def _best(candidates: Candidates, order: Order, count: int) -> NDArray[np.intp]:
    if len(candidates) <= count:
        return np.arange(len(candidates))
    return np.argpartition(-candidates[order], count)[:count]
