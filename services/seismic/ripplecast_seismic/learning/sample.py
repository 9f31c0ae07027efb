"""The bounded sample that the cascade model learns from.

A matured cascade is copied out, since it will expire. The copy has times and follower counts, under
a hash of its id, and no name or text.
"""

import msgspec
import numpy as np

from ripplecast.keys import Key, Keys, to_array, to_list
from ripplecast.store import Store, Writes
from ripplecast_models.cascades.examples import Example, Ints
from ripplecast_models.cascades.kernel import Floats
from ripplecast_seismic.coverage import Coverage, read_coverage
from ripplecast_seismic.learning.draws import Entries, sample, strata_of, to_entries
from ripplecast_seismic.learning.watch_list import WatchList
from ripplecast_seismic.queries import CascadeQueries

_TABLE = "examples"


class _Copy(msgspec.Struct, array_like=True):
    posted: float
    seconds: bytes
    followers: bytes
    author_followers: float | None
    watched: float

    @classmethod
    def of(cls, example: Example) -> "_Copy":
        seconds, followers = example.seconds.astype("<f4"), example.followers.astype("<i4")
        return cls(example.posted, seconds.tobytes(), followers.tobytes(), *example[3:5])

    def example(self, strata: int) -> Example:
        seconds = np.frombuffer(self.seconds, "<f4").astype(np.float64)
        followers = np.frombuffer(self.followers, "<i4").astype(np.float64)
        return Example(self.posted, seconds, followers, self.author_followers, self.watched, strata)


class Sampler:
    """Keeps one partition's share of the sample."""

    def __init__(self, store: Store, partition: int, coverage: Coverage) -> None:
        self._store, self._partition = store, partition
        self._watch_list = WatchList(store, partition, coverage)

    def note(self, keys: Keys, sizes: Ints, firsts: Floats, writes: Writes) -> None:
        self._watch_list.note(keys, sizes, firsts, writes)

    def gather(self, coverage: Coverage, writes: Writes) -> None:
        """Copy out what has matured. It must run before the cutoff follows the clock."""
        if coverage.clock is None or not len(
            matured := self._watch_list.take_matured(coverage.clock, writes)
        ):
            return
        kept = _read_index(self._store, self._partition)
        matured = matured[~np.isin(matured["key"], kept["key"])]
        # Twice what can be kept, as some will prove partial.
        matured = sample(matured, coverage.horizon, coverage.partitions / 2)
        queries = CascadeQueries(self._store, {self._partition: coverage})
        found = queries.examples(to_list(np.unique(matured["key"])))
        # A repost dated before its post puts a cascade in too early a cohort.
        whole = {each: example for each, example in found.items() if example.watched >= coverage.horizon}
        matured = matured[np.isin(matured["key"], to_array(whole))]
        chosen = sample(np.concatenate([kept, matured]), coverage.horizon, coverage.partitions)
        writes.replace(_index_name(self._partition), [chosen.tobytes()])
        writes.removals[_TABLE] += to_list(np.setdiff1d(kept["key"], chosen["key"]))
        for cascade_key in to_list(np.setdiff1d(chosen["key"], kept["key"])):
            writes.puts[_TABLE][cascade_key] = msgspec.msgpack.encode(_Copy.of(whole[cascade_key]))


def read_examples(store: Store) -> list[Example]:
    """The matured sample, and a like one of the cascades that are still followed."""
    coverages = read_coverage(store)
    queries, examples = CascadeQueries(store, coverages), dict[Key, Example]()
    for partition, coverage in coverages.items():
        followed = WatchList(store, partition, coverage).followed()
        keys, masks = strata_of(sample(followed, coverage.horizon, coverage.partitions))
        strata = dict(zip(to_list(keys), masks, strict=True))
        for cascade_key, example in queries.examples(list(strata)).items():
            examples[cascade_key] = example._replace(strata=strata[cascade_key])

        keys, masks = strata_of(_read_index(store, partition))
        copies = store.fields(_TABLE, to_list(keys))
        for cascade_key, mask, copy in zip(to_list(keys), masks, copies, strict=True):
            if copy:  # else it has just been dropped
                examples[cascade_key] = msgspec.msgpack.decode(copy, type=_Copy).example(mask)
    return list(examples.values())


def _read_index(store: Store, partition: int) -> Entries:
    return to_entries(store.lists([_index_name(partition)])[0])


def _index_name(partition: int) -> str:
    return f"sample:{partition}"
