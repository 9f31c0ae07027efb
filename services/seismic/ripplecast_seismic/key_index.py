"""Millions of keys in memory at 8 bytes each, added and looked up a batch at a time."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ripplecast.keys import Keys

# Each sorted run is at least this many times the next, which keeps their number logarithmic.
_GROWTH = 4


def _sorted(run: Keys, kind: Literal["quicksort", "stable"]) -> Keys:
    return np.sort(run, kind=kind) if len(run) == 1 else run.take(np.argsort(run[0], kind=kind), axis=1)


class KeyIndex:
    """A set of keys, or with `values`, a map from each key to any number of them."""

    def __init__(self) -> None:
        self._runs: list[Keys] = []

    def add(self, keys: Keys, values: Keys | None = None) -> None:
        if not len(keys):
            return
        run = _sorted(np.stack([keys] if values is None else [keys, values]), "quicksort")
        while self._runs and self._runs[-1].shape[1] < _GROWTH * run.shape[1]:
            run = _sorted(np.concatenate([self._runs.pop(), run], axis=1), "stable")  # linear, on two halves
        self._runs.append(run)

    def contains(self, keys: Keys) -> NDArray[np.bool_]:
        order = np.argsort(keys)  # searching in order is kinder to the cache
        wanted, found = keys[order], np.zeros(len(keys), np.bool_)
        for run in self._runs:
            found[order[run[0].take(run[0].searchsorted(wanted), mode="clip") == wanted]] = True
        return found

    def values(self, keys: Keys) -> Keys:
        """The values of all of `keys`, in no order."""
        found = [np.empty(0, np.uint64)]
        for run in self._runs:
            starts, stops = run[0].searchsorted(keys), run[0].searchsorted(keys, side="right")
            present = stops > starts
            found += [run[1, start:stop] for start, stop in zip(starts[present], stops[present], strict=True)]
        return np.concatenate(found)
