"""Which cascades are sampled. It rests on a hash of the id and on time, never on what became of one."""

import numpy as np
from numpy.typing import NDArray

from ripplecast.keys import Keys, combine
from ripplecast_models.cascades.examples import STRATA, Ints
from ripplecast_models.cascades.kernel import Floats

ENTRY = np.dtype([("key", "<u8"), ("first", "<f8"), ("stratum", "u1")])
"""A cascade that reached a stratum of observed size, and the time of its first event."""
Entries = NDArray[np.void]

MOST_IN_STRATUM = np.clip(200_000 // np.maximum(STRATA, 1), 20, 1_000)
"""Fewer of the large, so that each stratum takes about as much room."""
_MEMORY_IN_HORIZONS = 0.5


def to_entries(chunks: list[bytes]) -> Entries:
    return np.frombuffer(b"".join(chunks), ENTRY)


def draws(keys: Keys) -> Floats:
    """Uniform between 0 and 1. Keys are stirred, because some of their bits choose the partition."""
    return (combine(keys, np.zeros_like(keys)) + 1.0) / (2.0**64 + 2.0**12)


def places(groups: Ints, order: Floats) -> Ints:
    """Each row's place within its group, from 0."""
    rows = np.lexsort((order, groups))
    ranked = np.empty(len(rows), np.int64)
    ranked[rows] = np.arange(len(rows)) - groups[rows].searchsorted(groups[rows])
    return ranked


def in_lower_strata_too(entries: Entries) -> Entries:
    """Each cascade once for every stratum that it has reached."""
    highest_first = entries[np.argsort(entries["stratum"], kind="stable")[::-1]]
    highest = highest_first[np.unique(highest_first["key"], return_index=True)[1]]
    rows, strata = np.nonzero(highest["stratum"][:, None] >= np.arange(len(STRATA)))
    spread: Entries = highest[rows]
    spread["stratum"] = strata
    return spread


def sample(entries: Entries, horizon: float, shares: float) -> Entries:
    """One of `shares` parts of a sample, in which a cascade's weight falls off with its age."""
    lateness = entries["first"] / (_MEMORY_IN_HORIZONS * horizon)
    order = np.log(-np.log1p(-draws(entries["key"]))) - lateness
    strata = entries["stratum"].astype(np.int64)
    chosen: Entries = entries[places(strata, order) < MOST_IN_STRATUM[strata] / shares]
    return chosen


def strata_of(entries: Entries) -> tuple[Keys, list[int]]:
    """Each cascade, and the strata for which it was drawn, as bits."""
    keys, cascade = np.unique(entries["key"], return_inverse=True)
    masks = np.zeros(len(keys), np.int64)
    np.bitwise_or.at(masks, cascade, 1 << entries["stratum"].astype(np.int64))
    return keys, masks.tolist()
