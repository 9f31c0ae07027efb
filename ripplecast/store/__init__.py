"""The store: named cells, tables and lists of bytes, and one atomic, fenced write."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

LARGEST_PIECE = 8 * 2**20


def pieces(blob: bytes) -> list[bytes]:
    """For a list that its readers join. A Redis value holds only 512 MB."""
    return [blob[at : at + LARGEST_PIECE] for at in range(0, len(blob), LARGEST_PIECE)]


class Writes:
    """Changes to make together. Fields are removed and lists are cleared before anything is added."""

    def __init__(self) -> None:
        self.puts: defaultdict[str, dict[bytes, bytes]] = defaultdict(dict)
        self.removals: defaultdict[str, list[bytes]] = defaultdict(list)
        self.pushes: defaultdict[str, list[bytes]] = defaultdict(list)
        self.cleared: set[str] = set()

    def replace(self, name: str, items: Sequence[bytes] = ()) -> None:
        """Make `items` the whole of a list."""
        self.cleared.add(name)
        self.pushes[name] = list(items)

    def __bool__(self) -> bool:
        changes = (*self.puts.values(), *self.removals.values(), *self.pushes.values(), self.cleared)
        return any(changes)


class Store(Protocol):
    """Calls block, may come from any thread, and raise Unavailable when the store is down or full."""

    def cells(self, names: Sequence[str]) -> list[bytes | None]: ...

    def fields(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]: ...

    def table(self, table: str) -> dict[bytes, bytes]: ...

    def lists(self, names: Sequence[str]) -> list[list[bytes]]: ...

    def commit(self, cell: str, expected: bytes | None, value: bytes, writes: Writes) -> None:
        """Set `cell` and make `writes`, all or nothing. Raises Stale unless the cell holds `expected`."""

    def close(self) -> None: ...
