"""Several polls' records, joined into one batch for each partition."""

from collections import Counter

from ripplecast.log import Batch

# These bound a worker's memory, and how long one write holds up the store. The last poll may pass them.
MOST_RECORDS = 30_000
MOST_BYTES = 16 * 2**20
MOST_BYTES_IN_PARTITION = 4 * 2**20
_BACKLOG_BYTES = 2**20
# A few thousand events. A worker that finds fewer is keeping up, however long its last batch took.
_SMALL_BYTES = 2**18


class Gathering:
    def __init__(self, positions: dict[int, int]) -> None:
        self.positions = dict(positions)
        self.batches: dict[int, Batch] = {}
        self.is_trickling = False
        """The last poll gave so little that another would be wasted."""
        self._bytes: Counter[int] = Counter()

    def add(self, batches: list[Batch]) -> None:
        before = self._bytes.total()
        for number, values, offsets, end in batches:
            earlier = self.batches.get(number, Batch(number, [], [], end))
            self.batches[number] = Batch(number, earlier.values + values, earlier.offsets + offsets, end)
            self.positions[number] = end
            self._bytes[number] += sum(map(len, filter(None, values)))
        self.is_trickling = self._bytes.total() - before < _BACKLOG_BYTES

    @property
    def is_small(self) -> bool:
        return self._bytes.total() < _SMALL_BYTES

    @property
    def full(self) -> bool:
        return (
            sum(len(batch.values) for batch in self.batches.values()) >= MOST_RECORDS
            or self._bytes.total() >= MOST_BYTES
            or max(self._bytes.values(), default=0) >= MOST_BYTES_IN_PARTITION
        )
