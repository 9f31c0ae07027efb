"""The stored hours of activity, kept in memory so that only those that have changed are read again."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import count, groupby
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ripplecast.activity import Slot, read_slots
from ripplecast.keys import Key, Keys, key, to_array
from ripplecast.store import Store
from ripplecast_models.users import Hour
from ripplecast_models.users.history import Places

Integer = TypeVar("Integer", np.int32, np.int64)


class _Held(NamedTuple):
    hour: Hour
    loose: Keys
    """[user, target] edges whose target has no place, but gets one by becoming active."""


class _Roll:
    """Finds users' places from their keys."""

    def __init__(self, keys: Keys, places: Places) -> None:
        order = np.argsort(keys)
        self._keys, self._places = keys[order], places[order]

    def find(self, keys: Keys) -> Places:
        """-1 for those who are not on the roll."""
        found = np.full(len(keys), -1, np.int32)
        if len(self._keys):
            order = np.argsort(keys)  # a search in order stays in the CPU's cache
            at = self._keys.searchsorted(keys[order]).clip(max=len(self._keys) - 1)
            found[order] = np.where(self._keys[at] == keys[order], self._places[at], -1)
        return found


class Hours:
    """Whatever it has read before, `read` answers as a new instance would."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._users: list[str] = []
        self._keys = to_array([])
        self._held: dict[int, _Held] = {}
        self._revisions: dict[Slot, bytes] = {}

    def read(self, slots: Mapping[Slot, bytes], erased: Collection[Key]) -> tuple[list[str], dict[int, Hour]]:
        """From slots and their revisions: who was active in them, in order of id, and their hours."""
        changed = {slot.hour for slot, _ in slots.items() ^ self._revisions.items()}
        # Only this step can fail, and nothing held has been touched yet.
        fresh, names = self._fetch([slot for slot in slots if slot.hour in changed])
        self._held = {at: held for at, held in self._held.items() if at not in changed}
        self._held.update((at, fresh.pop(at)) for at in list(fresh))
        self._revisions = dict(slots)
        self._renumber(names, erased, changed)
        return self._users, {at: held.hour for at, held in self._held.items()}

    def _fetch(self, slots: list[Slot]) -> tuple[dict[int, _Held], list[str]]:
        """The hours of `slots`, and the users by number: a known user's place, and then the newcomers."""
        numbers = defaultdict(count(len(self._users)).__next__, zip(self._users, count()))

        def numbered(users: set[str]) -> Places:
            return np.fromiter(map(numbers.__getitem__, users), np.int32, len(users))

        slots = sorted(slots, key=lambda slot: slot.hour)
        contents, fresh = read_slots(self._store, slots), {}
        for at, within in groupby(slots, lambda slot: slot.hour):
            parts = [next(contents) for _ in within]
            reacted = np.concatenate([numbered(did) for _, did, _ in parts])
            active = np.concatenate([reacted, *(numbered(were - did) for were, did, _ in parts)])
            loose = np.concatenate([edges for _, _, edges in parts])
            fresh[at] = _Held(Hour(_distinct(active), _distinct(reacted)), loose)
        return fresh, list(numbers)

    def _renumber(self, names: list[str], erased: Collection[Key], fresh: Collection[int]) -> None:
        """Put the newcomers in their places, and drop those who are erased or no longer active."""
        known = len(self._users)
        keys = np.append(self._keys, to_array(map(key, names[known:])))
        present = np.zeros(len(names), np.bool_)
        for held in self._held.values():
            present[held.hour.active] = True
        # Some partition may not have got to an erasure yet.
        present &= ~np.isin(keys, to_array(erased))
        order = sorted(np.flatnonzero(present).tolist(), key=names.__getitem__)
        place = np.full(len(names), -1, np.int32)
        place[order] = np.arange(len(order))
        self._users, self._keys = [names[number] for number in order], keys[order]

        everyone, newcomers = _Roll(keys, place), _Roll(keys[known:], place[known:])
        for at, (hour, loose) in self._held.items():
            targets = (everyone if at in fresh else newcomers).find(loose[:, 1])
            tied = np.column_stack([everyone.find(loose[targets >= 0, 0]), targets[targets >= 0]])
            tied = _distinct(tied[tied[:, 0] >= 0].view(np.int64).ravel()).view(np.int32).reshape(-1, 2)
            orphaned = hour.edges[~present.take(hour.edges[:, 1])]
            moved = hour.renumbered(place)
            self._held[at] = _Held(
                Hour(moved.active, moved.reacted, np.concatenate([moved.edges, tied])),
                np.concatenate([loose.compress(targets < 0, axis=0), keys[orphaned]]),
            )


def _distinct(values: NDArray[Integer]) -> NDArray[Integer]:
    """Several times quicker than `np.unique`, which hashes."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
