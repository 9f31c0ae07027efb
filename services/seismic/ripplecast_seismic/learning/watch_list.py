"""The cascades that one partition follows until they mature.

Those that began at about the same time are a cohort. Of a cohort's cascades that reach a stratum,
the ones with the lowest draws are followed. A cascade is noted when it changes, so one that began
before the list did, or whose cohort has matured, is refused: it would get in only by having grown.
"""

import numpy as np

from ripplecast.keys import Keys, combine
from ripplecast.store import Store, Writes
from ripplecast_models.cascades.examples import STRATA, Ints, stratum_of
from ripplecast_models.cascades.kernel import Floats
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.learning.draws import (
    ENTRY,
    Entries,
    draws,
    in_lower_strata_too,
    places,
    to_entries,
)

COHORTS_PER_HORIZON = 28
MOST_IN_COHORT = 400
"""For each stratum, over all partitions."""
_LEAST_GROWTH = 1_000
_STARTS = "watched-since"


class WatchList:
    _earliest: float
    _rewrite_at: int
    _full_cells: Ints
    _highest_draws: Floats

    def __init__(self, store: Store, partition: int, coverage: Coverage) -> None:
        self._name = f"watched:{partition}"
        self._horizon, self._period = coverage.horizon, coverage.horizon / COHORTS_PER_HORIZON
        self._most = -(-MOST_IN_COHORT // coverage.partitions)
        clock, field = coverage.clock or 0.0, b"%d" % partition
        (start,) = store.fields(_STARTS, [field])
        self._unsaved = {} if start else {field: repr(clock).encode()}
        self._open_from = max(float(start or clock), self._matured_before(clock))
        self._hold(to_entries(store.lists([self._name])[0]))

    def note(self, keys: Keys, sizes: Ints, firsts: Floats, writes: Writes) -> None:
        """Take in cascades that have changed."""
        if self._unsaved:
            writes.puts[_STARTS].update(self._unsaved)
            self._unsaved = {}
        entries = np.empty(len(keys), ENTRY)
        entries["key"], entries["first"], entries["stratum"] = keys, firsts, stratum_of(sizes)
        cells = self._cells(entries)
        at = self._full_cells.searchsorted(cells)
        has_room = (self._full_cells[at] != cells) | (draws(keys) < self._highest_draws[at])
        entries = entries[has_room & (firsts >= self._open_from)]
        marks = self._marks(entries)
        if not len(entries := entries[np.array([mark not in self._listed for mark in marks], np.bool_)]):
            return
        self._listed.update(marks)
        self._chunks.append(entries.tobytes())
        writes.pushes[self._name].append(self._chunks[-1])
        self._earliest = min(self._earliest, entries["first"].min())
        if len(self._listed) > self._rewrite_at:
            self._rewrite(to_entries(self._chunks), writes)

    def take_matured(self, clock: float, writes: Writes) -> Entries:
        """Stop following the cohorts that are wholly past the horizon, and return their draw."""
        before = self._matured_before(clock)
        self._open_from = max(self._open_from, before)
        if self._earliest >= before:
            return to_entries([])
        entries = to_entries(self._chunks)
        matured = entries["first"] < before
        self._rewrite(entries[~matured], writes)
        return self._lowest(in_lower_strata_too(entries[matured]))

    def followed(self) -> Entries:
        return self._lowest(in_lower_strata_too(to_entries(self._chunks)))

    def _matured_before(self, clock: float) -> float:
        return (clock - self._horizon) // self._period * self._period

    def _rewrite(self, entries: Entries, writes: Writes) -> None:
        self._hold(self._lowest(entries))
        writes.replace(self._name, self._chunks if self._listed else [])

    def _hold(self, entries: Entries) -> None:
        self._chunks, self._listed = [entries.tobytes()], set(self._marks(entries))
        self._earliest = entries["first"].min(initial=np.inf)
        self._rewrite_at = len(entries) + max(len(entries) // 2, _LEAST_GROWTH)
        last = entries[self._places(entries) == self._most - 1]
        last = last[np.argsort(self._cells(last))]
        # A cell past every other, so that each search finds one.
        self._full_cells = np.append(self._cells(last), np.iinfo(np.int64).max)
        self._highest_draws = np.append(draws(last["key"]), 1.0)

    def _lowest(self, entries: Entries) -> Entries:
        lowest: Entries = entries[self._places(entries) < self._most]
        return lowest

    def _places(self, entries: Entries) -> Ints:
        return places(self._cells(entries), draws(entries["key"]))

    def _cells(self, entries: Entries) -> Ints:
        cells: Ints = (
            np.floor(entries["first"] / self._period).astype(np.int64) * len(STRATA) + entries["stratum"]
        )
        return cells

    def _marks(self, entries: Entries) -> list[int]:
        marks: list[int] = combine(entries["key"], self._cells(entries).astype(np.uint64)).tolist()
        return marks
