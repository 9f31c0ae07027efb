"""What one partition has taken in, filed by day, and the indexes over it.

It answers what a cascade's own record cannot at a fixed cost: whether a cascade is new, whether a
repost is a repeat, which cascade a delete means, where a user appears, and which cascades have expired.
"""

import numpy as np
from numpy.typing import NDArray

from ripplecast.columns import Flags
from ripplecast.keys import Keys, combine, first_of_each, to_array
from ripplecast.store import Store, Writes, pieces
from ripplecast.times import DAY
from ripplecast_seismic.cascade import WITHDRAWN
from ripplecast_seismic.key_index import KeyIndex

AUTHORSHIP = 0
"""The id of an entry that is no repost, and says that its user wrote the original."""
_COLUMNS = 3  # cascade, user, id

Times = NDArray[np.float64]


class Journal:
    def __init__(self, store: Store, partition: int, days: set[int]) -> None:
        """`days` is kept up to date, for the caller to store."""
        self._store = store
        self._partition = partition
        self._days = days
        self._index_days(days)

    def has_cascade(self, cascades: Keys) -> Flags:
        """Every stored cascade has an entry, so the store need not be asked for any other."""
        return self._known.contains(cascades)

    def has_repost(self, cascades: Keys, ids: Keys) -> Flags:
        return self._reposts.contains(combine(cascades, ids))

    def has_reposter(self, cascades: Keys, users: Keys) -> Flags:
        return self._reposters.contains(combine(cascades, users))

    def is_deleted(self, ids: Keys) -> Flags:
        return self._deleted.contains(ids)

    def cascades_of(self, repost_ids: Keys) -> Keys:
        return self._cascades.values(repost_ids)

    def record(self, times: Times, cascades: Keys, users: Keys, ids: Keys, writes: Writes) -> None:
        entries = np.stack([cascades, users, ids], axis=1)
        self._file("journal", times, entries, writes)
        self._index(entries)

    def record_deleted(self, times: Times, ids: Keys, writes: Writes) -> None:
        self._file("deleted", times, ids, writes)
        self._deleted.add(ids)

    def erase(self, users: Keys, writes: Writes) -> Keys:
        """Take `users` out of the stored entries, and return the cascades that they were in."""
        cascades = [to_array([])]
        for day in self._days:
            entries = self._entries(day).copy()
            theirs = np.isin(entries[:, 1], users)
            if theirs.any():
                entries[theirs, 1] = WITHDRAWN
                cascades.append(entries[theirs, 0])
                writes.replace(self._name("journal", day), pieces(entries.tobytes()))
        return np.concatenate(cascades)

    def days_before(self, cutoff: float) -> set[int]:
        return {day for day in self._days if day * DAY < cutoff}

    def cascades_on(self, days: set[int]) -> Keys:
        return np.unique(np.concatenate([self._entries(day)[:, 0] for day in days]))

    def drop(self, days: set[int], writes: Writes) -> None:
        self._days -= days
        for day in days:
            writes.replace(self._name("journal", day))
            writes.replace(self._name("deleted", day))
        self._index_days(self._days)

    def _index_days(self, days: set[int]) -> None:
        self._reposts, self._reposters, self._cascades, self._deleted, self._known = (
            KeyIndex() for _ in range(5)
        )
        for day in days:
            self._index(self._entries(day))
            self._deleted.add(to_array(self._store.lists([self._name("deleted", day)])[0]))

    def _index(self, entries: Keys) -> None:
        distinct = entries[first_of_each(entries[:, 0]), 0]
        self._known.add(distinct[~self._known.contains(distinct)])
        cascades, users, ids = entries.compress(entries[:, 2] != AUTHORSHIP, axis=0).T
        self._reposts.add(combine(cascades, ids))
        self._reposters.add(combine(cascades, users))
        self._cascades.add(ids, cascades)

    def _entries(self, day: int) -> Keys:
        return to_array(self._store.lists([self._name("journal", day)])[0]).reshape(-1, _COLUMNS)

    def _file(self, kind: str, times: Times, rows: Keys, writes: Writes) -> None:
        days = np.floor(times / DAY)
        for day in map(int, np.unique(days)):
            self._days.add(day)
            writes.pushes[self._name(kind, day)].append(rows.compress(days == day, axis=0).tobytes())

    def _name(self, kind: str, day: int) -> str:
        return f"{kind}:{self._partition}:{day}"
