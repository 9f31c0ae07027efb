"""Applies a batch of events to one partition's cascades, to the same end in any order."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ripplecast.columns import AUTHOR, ID, TEXT, Columns, Flags
from ripplecast.erasures import read_erased, record_erased
from ripplecast.events import Event
from ripplecast.keys import NO_KEY, Key, Keys, combine, first_of_each, key, partitions_of, to_array, to_list
from ripplecast.store import Store, Writes, pieces
from ripplecast_seismic.cascade import (
    REPOST,
    TABLE,
    UNKNOWN,
    WITHDRAWN,
    Cascade,
    Reposts,
    archive_name,
    decode_cascade,
    encode_cascade,
    in_time_order,
)
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.hearsay import accounts
from ripplecast_seismic.journal import AUTHORSHIP, Journal, Times

# Redis answers nobody else during a write, so a day's cascades expire over several.
EXPIRED_PER_WRITE = 20_000


class CascadeWriter:
    def __init__(self, store: Store, partition: int, days: set[int]) -> None:
        self.store = store
        self.partition = partition
        self.journal = Journal(store, partition, days)
        self.erased = read_erased(store)
        self._expiring_days: set[int] = set()
        self._expiring = to_array([])

    def apply(
        self, events: Sequence[Event] | Columns, erased: Collection[Key], coverage: Coverage
    ) -> "Update":
        """The update must be committed before the next is made."""
        columns = events if isinstance(events, Columns) else Columns.of(events)
        update = Update(self, coverage)
        self._expire(update)
        if erased:
            self.erased.update(erased)
            update.erase(erased)
        deletes = columns.are("delete")
        if deletes.any():
            update.delete(columns["id"][deletes], columns["time"][deletes])
        if not deletes.all():
            update.add(columns, ~deletes)
        update.finish()
        return update

    def _expire(self, update: "Update") -> None:
        if not self._expiring_days:
            self._expiring_days = self.journal.days_before(update.cutoff)
            if not self._expiring_days:
                return
            self._expiring = self.journal.cascades_on(self._expiring_days)
        update.sweep(to_list(self._expiring[:EXPIRED_PER_WRITE]))
        self._expiring = self._expiring[EXPIRED_PER_WRITE:]
        if not len(self._expiring):
            self.journal.drop(self._expiring_days, update.writes)
            self._expiring_days = set()


class Update:
    """One batch's changes."""

    def __init__(self, writer: CascadeWriter, coverage: Coverage) -> None:
        self.cutoff = coverage.cutoff
        self.writes = Writes()
        self.counts: Counter[str] = Counter()
        self.changed: dict[Key, Cascade] = {}
        self.removed: set[Key] = set()
        self._store, self._journal, self._erased = writer.store, writer.journal, writer.erased
        self._partition, self._partitions = writer.partition, coverage.partitions
        self._clock = coverage.clock or 0.0
        self._to_recount: set[Key] = set()

    def sweep(self, keys: list[Key]) -> None:
        """Drop the expired events of these cascades."""
        self.changed.update(
            (each, cascade) for each, cascade in self._read(keys).items() if each in self._to_recount
        )

    def erase(self, users: Collection[Key]) -> None:
        record_erased(users, self.writes)
        self._revisit(self._journal.erase(to_array(users), self.writes))

    def delete(self, ids: Keys, times: Times) -> None:
        self._bury(ids, times)
        self._revisit(self._journal.cascades_of(ids))
        originals = to_list(np.unique(ids[partitions_of(ids, self._partitions) == self._partition]))
        self._load(originals)
        for original in self.changed.keys() & originals:
            self._remove(original, self.changed.pop(original))

    def add(self, events: Columns, chosen: Flags) -> None:
        timely = chosen & (events["time"] >= self.cutoff)
        self.counts["too_late"] += int(chosen.sum() - timely.sum())
        keys = events.cascades()
        standing, reposts = timely & ~self._journal.is_deleted(keys), events.are("repost")
        self._open(events, keys, np.flatnonzero(standing))
        if (standing & ~reposts).any():
            self._add_originals(events.where(standing & ~reposts))
        if (standing & reposts).any():
            self._add_reposts(events.where(standing & reposts))

    def finish(self) -> None:
        if self._erased:
            self._drop_erased_authors()
        if keys := [each for each in self._to_recount if each in self.changed]:
            self._recount(keys)
        records = self.writes.puts[TABLE]
        for cascade_key, cascade in self.changed.items():
            if cascade.full:
                self.writes.pushes[archive_name(cascade_key)].append(cascade.archive_recent())
            records[cascade_key] = encode_cascade(cascade)

    def _open(self, events: Columns, cascades: Keys, places: NDArray[np.intp]) -> None:
        """Load the cascades of the events at `places`, and start those that are new."""
        firsts = np.sort(places[first_of_each(cascades[places])])
        keys, changed = to_list(cascades[firsts]), self.changed
        self._load(to_list(cascades[firsts[self._journal.has_cascade(cascades[firsts])]]))
        columns = events.labels_at(ID, firsts), events["time"][firsts], events["simulated"][firsts]
        for cascade_key, cascade_id, time, simulated in zip(
            keys, *(c.tolist() for c in columns), strict=True
        ):
            if cascade_key not in changed:
                changed[cascade_key] = Cascade(cascade_id, time, time, simulated=simulated)

    def _add_originals(self, posts: Columns) -> None:
        cascades = map(self.changed.__getitem__, to_list(posts["id"]))
        authors, texts = (posts.labels_at(part, slice(None)) for part in (AUTHOR, TEXT))
        columns = posts["time"], authors, posts.are("post"), texts, posts["followers"]
        new = np.array(list(map(Cascade.note_post, cascades, *(each.tolist() for each in columns))))
        self._note_authors(posts["time"][new], posts["id"][new], posts["user"][new])

    def _add_reposts(self, events: Columns) -> None:
        keys, numbers = np.unique(events["root"], return_inverse=True)
        cascades = [self.changed[each] for each in to_list(keys)]
        told = zip(cascades, accounts(events, numbers, len(keys)), strict=True)
        self._note_authors_of(keys[[cascade.note_reposts(*account) for cascade, account in told]])
        reposts = np.empty(len(events), REPOST)
        for name in ("time", "followers", "user", "id"):
            reposts[name] = events[name]
        reposts["reported"] = events["root_reposts"]
        self._count(reposts, events["root"])

    def _note_authors_of(self, keys: Keys) -> None:
        cascades = [self.changed[each] for each in to_list(keys)]
        authors = to_array(NO_KEY if each.author is None else key(each.author) for each in cascades)
        self._note_authors(np.array([each.first for each in cascades]), keys, authors)

    def _note_authors(self, times: Times, cascades: Keys, authors: Keys) -> None:
        if len(times):
            authors = np.where(self._are_erased(authors), WITHDRAWN, authors)
            marks = np.full(len(times), AUTHORSHIP, np.uint64)
            self._journal.record(times, cascades, authors, marks, self.writes)

    def _count(self, reposts: Reposts, cascades: Keys) -> None:
        """Drop the repeats, and add the rest to their cascades."""
        nameless = reposts["id"] == 0
        reposts["id"][nameless] = combine(reposts["user"], reposts["time"].view("<u8"))[nameless]
        new = first_of_each(combine(cascades, reposts["id"]))
        new = new[~self._journal.has_repost(cascades[new], reposts["id"][new])]
        self.counts["reposts"] += len(new)
        self.counts["repeats"] += len(reposts) - len(new)
        new = new[np.argsort(cascades[new])]
        reposts, cascades = reposts.take(new), cascades[new]

        withdrawn = self._withdraw(reposts)
        again = np.ones(len(reposts), np.bool_)
        again[first_of_each(combine(cascades, reposts["user"]))] = False
        again |= self._journal.has_reposter(cascades, reposts["user"])
        self._to_recount.update(to_list(cascades[withdrawn | again]))
        self._journal.record(reposts["time"], cascades, reposts["user"], reposts["id"], self.writes)

        packed, size = reposts.tobytes(), REPOST.itemsize
        starts = first_of_each(cascades)
        keys, counts = to_list(cascades[starts]), np.diff(starts, append=len(cascades))
        for cascade_key, start, count in zip(keys, starts.tolist(), counts.tolist(), strict=True):
            cascade = self.changed[cascade_key]
            cascade.recent += packed[start * size : (start + count) * size]
            cascade.seen += count

    def _withdraw(self, reposts: Reposts) -> Flags:
        withdrawn = self._journal.is_deleted(reposts["id"]) | self._are_erased(reposts["user"])
        reposts["user"][withdrawn] = WITHDRAWN
        reposts["followers"][withdrawn] = UNKNOWN
        return withdrawn

    def _are_erased(self, users: Keys) -> Flags:
        return np.isin(users, to_array(self._erased)) if self._erased else np.zeros(len(users), np.bool_)

    def _recount(self, keys: list[Key]) -> None:
        archived = [each for each in keys if self.changed[each].archived]
        archives = dict(zip(archived, self._store.lists(list(map(archive_name, archived))), strict=True))
        stored = [b"".join([*archives.pop(each, ()), self.changed[each].recent]) for each in keys]
        everything = np.frombuffer(bytearray().join(stored), REPOST)
        self._withdraw(everything)
        trimmed, end = [], 0
        for cascade_key, size in zip(keys, map(len, stored), strict=True):
            cascade = self.changed[cascade_key]
            start, end = end, end + size // REPOST.itemsize
            reposts = in_time_order(everything[start:end])
            if cascade.first < self.cutoff:
                reposts = cascade.trim(reposts, self.cutoff)
                trimmed.append(cascade_key)
            if size:
                cascade.recount(reposts)
                self.writes.replace(archive_name(cascade_key), pieces(reposts.tobytes()))
        self._note_authors_of(to_array(trimmed))  # their earlier entries are expiring

    def _drop_erased_authors(self) -> None:
        for cascade_key, cascade in list(self.changed.items()):
            if cascade.author is None or key(cascade.author) not in self._erased:
                continue
            names_them = cascade.id.startswith(f"at://{cascade.author}/")
            if cascade.posted is None and not names_them:  # only a repost says that it is theirs
                cascade.author, cascade.text, cascade.unlabelled = None, None, True
            else:
                self._bury(to_array([cascade_key]), np.array([cascade.last]))
                self._remove(cascade_key, self.changed.pop(cascade_key))

    def _bury(self, ids: Keys, times: Times) -> None:
        """A tombstone lasts a whole retention from now, however late its delete came."""
        self._journal.record_deleted(np.maximum(times, self._clock), ids, self.writes)

    def _revisit(self, cascades: Keys) -> None:
        keys = to_list(np.unique(cascades))
        self._load(keys)
        self._to_recount.update(keys)

    def _load(self, keys: list[Key]) -> None:
        changed, removed = self.changed, self.removed
        changed.update(self._read([each for each in keys if each not in changed and each not in removed]))

    def _read(self, keys: list[Key]) -> dict[Key, Cascade]:
        cascades = {}
        for cascade_key, record in zip(keys, self._store.fields(TABLE, keys), strict=True):
            if record is not None:
                cascade = decode_cascade(record)
                if cascade.last < self.cutoff:
                    self._remove(cascade_key, cascade)
                    continue
                cascades[cascade_key] = cascade
                if cascade.first < self.cutoff:
                    self._to_recount.add(cascade_key)
        return cascades

    def _remove(self, cascade_key: Key, cascade: Cascade) -> None:
        self.removed.add(cascade_key)
        self.writes.removals[TABLE].append(cascade_key)
        if cascade.archived:
            self.writes.replace(archive_name(cascade_key))
