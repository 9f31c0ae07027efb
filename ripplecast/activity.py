"""Who was active, who reacted, and to whom, hour by hour.

Each ingest partition appends chunks to its own lists for an hour. Readers take the union, so
neither order nor repeats matter.
"""

import os
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ripplecast.columns import Columns, Flags, Labels, objects
from ripplecast.erasures import read_erased, record_erased
from ripplecast.events import Event
from ripplecast.keys import Key, Keys, combine, first_of_each, key, to_array
from ripplecast.settings import Settings
from ripplecast.store import Store, Writes, pieces
from ripplecast.times import HOUR

_INDEX = "activity"
_SLOT = struct.Struct("<Iq")
# An hour is rewritten without its repeats whenever it has grown by its own size, and by at least this.
_MIN_GROWTH = 16_384
_SLOTS_PER_READ = 48


class Slot(NamedTuple):
    """One partition's share of one hour since the epoch."""

    partition: int
    hour: int

    @property
    def users(self) -> str:
        return f"active:{self.partition}:{self.hour}"

    @property
    def edges(self) -> str:
        """A list of (user, target) pairs of keys."""
        return f"edges:{self.partition}:{self.hour}"


class Extent(msgspec.Struct, array_like=True):
    """A slot's entry in the index."""

    revision: bytes = b""
    rewritten_bytes: int = 0
    added_bytes: int = 0

    @property
    def outgrown(self) -> bool:
        return self.added_bytes > max(self.rewritten_bytes, _MIN_GROWTH)


class Users(msgspec.Struct, array_like=True):
    """Active users. One who reacted is active too, whether or not `posted` has them."""

    posted: list[str]
    reacted: list[str]


_extents = msgspec.msgpack.Decoder(Extent)
_users = msgspec.msgpack.Decoder(Users)


def read_index(store: Store) -> dict[Slot, Extent]:
    return {Slot(*_SLOT.unpack(slot)): _extents.decode(value) for slot, value in store.table(_INDEX).items()}


def read_users(store: Store, slots: Sequence[Slot]) -> tuple[set[str], set[str]]:
    """Those who were active in any of `slots`, and those who reacted."""
    return _union(chunk for chunks in store.lists([slot.users for slot in slots]) for chunk in chunks)


def read_slots(store: Store, slots: Sequence[Slot]) -> Iterator[tuple[set[str], set[str], Keys]]:
    """For each slot: who was active, who reacted, and [user, target] keys, which may repeat."""
    for first in range(0, len(slots), _SLOTS_PER_READ):
        some = slots[first : first + _SLOTS_PER_READ]
        lists = store.lists([name for slot in some for name in (slot.users, slot.edges)])
        for users, edges in zip(lists[::2], lists[1::2], strict=True):
            yield *_union(users), to_array(edges).reshape(-1, 2)


def last_close(clock: float, settings: Settings) -> float:
    """When the latest window closed."""
    return clock // settings.prediction_step * settings.prediction_step


def first_hour_kept(clock: float, settings: Settings) -> int:
    return int((last_close(clock, settings) - settings.activity_retention) // HOUR)


def _union(chunks: Iterable[bytes]) -> tuple[set[str], set[str]]:
    active: set[str] = set()
    reacted: set[str] = set()
    for users in map(_users.decode, chunks):
        active.update(users.posted)
        reacted.update(users.reacted)
    return active | reacted, reacted


class _Facts(NamedTuple):
    """Active users, with their keys and whether they reacted, and edges. Any of them may repeat."""

    names: Labels
    users: Keys
    reacted: Flags
    edges: Keys


def _facts_by_hour(events: Sequence[Event], columns: Columns, chosen: Flags) -> Iterator[tuple[int, _Facts]]:
    names, users, targets = objects([event.user for event in events]), columns["user"], columns["target_user"]
    reacted, mentions = ~columns.are("post"), np.array([bool(event.mentions) for event in events], np.bool_)
    hours, places = np.floor(columns["time"] / HOUR), np.flatnonzero(chosen)
    places = places[np.argsort(hours[places], kind="stable")]
    for within in np.split(places, np.flatnonzero(np.diff(hours[places])) + 1) if len(places) else ():
        reactions = within[reacted[within]]
        aimed = reactions[targets[reactions] != 0]
        naming = (events[place] for place in reactions[mentions[reactions]].tolist())
        named = to_array(key(event.user) + key(target) for event in naming for target in event.mentions)
        edges = np.concatenate([np.stack([users[aimed], targets[aimed]], axis=1), named.reshape(-1, 2)])
        yield int(hours[within[0]]), _Facts(names[within], users[within], reacted[within], edges)


class ActivityWriter:
    """Keeps one partition's slots."""

    def __init__(self, store: Store, partition: int) -> None:
        self._store = store
        self._partition = partition
        self._extents = {
            slot: size for slot, size in read_index(store).items() if slot.partition == partition
        }
        self._erased = read_erased(store)

    def add(
        self,
        events: Sequence[Event],
        columns: Columns,
        chosen: Flags,
        newly_erased: Collection[Key],
        writes: Writes,
    ) -> None:
        """Record the `chosen` events, which are not deletes, and remove every trace of `newly_erased`."""
        self._erased.update(newly_erased)
        record_erased(newly_erased, writes)
        to_rewrite = set(self._extents) if newly_erased else set()
        for hour, facts in _facts_by_hour(events, columns, chosen):
            slot = Slot(self._partition, hour)
            size = self._push(slot, facts, writes)
            if extent := self._extents.get(slot):
                extent.added_bytes += size
                if extent.outgrown:
                    to_rewrite.add(slot)
            else:
                self._extents[slot] = Extent(rewritten_bytes=size)
            self._revise(slot, writes)
        for slot in to_rewrite:
            self._rewrite(slot, writes)

    def expire(self, first_hour: int, writes: Writes) -> None:
        for slot in [slot for slot in self._extents if slot.hour < first_hour]:
            del self._extents[slot]
            writes.removals[_INDEX].append(_SLOT.pack(*slot))
            writes.replace(slot.users)
            writes.replace(slot.edges)

    def _rewrite(self, slot: Slot, writes: Writes) -> None:
        stored_users, stored_edges = self._store.lists([slot.users, slot.edges])
        chunks = list(map(_users.decode, stored_users + writes.pushes[slot.users]))
        posted = [name for chunk in chunks for name in chunk.posted]
        names = posted + [name for chunk in chunks for name in chunk.reacted]
        edges = to_array(stored_edges + writes.pushes[slot.edges]).reshape(-1, 2)
        facts = _Facts(objects(names), to_array(map(key, names)), np.arange(len(names)) >= len(posted), edges)
        if self._extents[slot].outgrown or self._are_erased(np.append(facts.users, edges)).any():
            writes.replace(slot.users)
            writes.replace(slot.edges)
            self._extents[slot] = Extent(rewritten_bytes=self._push(slot, facts, writes))
            self._revise(slot, writes)

    def _are_erased(self, users: Keys) -> Flags:
        return np.isin(users, to_array(self._erased))

    def _push(self, slot: Slot, facts: _Facts, writes: Writes) -> int:
        names, users, reacted, edges = facts
        reactions_first = np.argsort(~reacted, kind="stable")
        kept = reactions_first[first_of_each(users[reactions_first])]
        edges = edges.take(first_of_each(combine(edges[:, 0], edges[:, 1])), axis=0)
        if self._erased:
            kept, edges = kept[~self._are_erased(users[kept])], edges[~self._are_erased(edges).any(axis=1)]
        kept.sort()  # the strings lie in memory in this order
        names, reacted = names[kept], reacted[kept]
        chunk = msgspec.msgpack.encode(Users(names[~reacted].tolist(), names[reacted].tolist()))
        writes.pushes[slot.users].append(chunk)
        writes.pushes[slot.edges] += pieces(edges.tobytes())
        return len(chunk) + edges.nbytes

    def _revise(self, slot: Slot, writes: Writes) -> None:
        self._extents[slot].revision = os.urandom(6)
        writes.puts[_INDEX][_SLOT.pack(*slot)] = msgspec.msgpack.encode(self._extents[slot])
