"""The store on SQLite."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ripplecast.errors import Stale
from ripplecast.sqlite import Database
from ripplecast.store import Writes

_SCHEMA = """
CREATE TABLE IF NOT EXISTS cells (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS fields (name TEXT, field BLOB, value BLOB, PRIMARY KEY (name, field));
CREATE TABLE IF NOT EXISTS items (position INTEGER PRIMARY KEY, name TEXT, value BLOB);
CREATE INDEX IF NOT EXISTS items_by_name ON items (name)
"""
_CELL = "SELECT value FROM cells WHERE name = ?"
_FIELDS_PER_STATEMENT = 450


def _runs(fields: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """Many fields go in one statement, since each statement gives up the GIL and must win it back.

    Bind them as bytearrays: for `bytes`, the sqlite3 module first searches for an adapter.
    """
    ordered = sorted(fields)  # as the index is
    for first in range(0, len(ordered), _FIELDS_PER_STATEMENT):
        yield ordered[first : first + _FIELDS_PER_STATEMENT]


class SqliteStore:
    def __init__(self, path: Path | None = None) -> None:
        self._database = Database(path, _SCHEMA)

    def cells(self, names: Sequence[str]) -> list[bytes | None]:
        with self._database.transaction() as sql:
            return [(sql.execute(_CELL, (name,)).fetchone() or (None,))[0] for name in names]

    def fields(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]:
        found: dict[bytes, bytes] = {}
        with self._database.transaction() as sql:
            for some in _runs(fields):
                marks = ",".join("?" * len(some))
                query = f"SELECT field, value FROM fields WHERE name = ? AND field IN ({marks})"
                found.update(sql.execute(query, (table, *map(bytearray, some))))
        return [found.get(field) for field in fields]

    def table(self, table: str) -> dict[bytes, bytes]:
        with self._database.transaction() as sql:
            return dict(sql.execute("SELECT field, value FROM fields WHERE name = ?", (table,)))

    def lists(self, names: Sequence[str]) -> list[list[bytes]]:
        query = "SELECT value FROM items WHERE name = ? ORDER BY position"
        with self._database.transaction() as sql:
            return [[value for (value,) in sql.execute(query, (name,))] for name in names]

    def commit(self, cell: str, expected: bytes | None, value: bytes, writes: Writes) -> None:
        with self._database.transaction() as sql:
            if (sql.execute(_CELL, (cell,)).fetchone() or (None,))[0] != expected:
                raise Stale(f"{cell} has changed")
            sql.execute("REPLACE INTO cells VALUES (?, ?)", (cell, value))
            sql.executemany("DELETE FROM items WHERE name = ?", ((name,) for name in writes.cleared))
            sql.executemany(
                "DELETE FROM fields WHERE name = ? AND field = ?",
                ((table, field) for table, fields in writes.removals.items() for field in fields),
            )
            for table, values in writes.puts.items():
                for some in _runs(list(values)):
                    # OR FAIL spares the statement a journal of its own. The transaction is still undone.
                    sql.execute(
                        f"INSERT OR FAIL INTO fields VALUES {','.join(['(?1, ?, ?)'] * len(some))}"
                        " ON CONFLICT (name, field) DO UPDATE SET value = excluded.value",
                        (table, *[bytearray(part) for field in some for part in (field, values[field])]),
                    )
            sql.executemany(
                "INSERT INTO items (name, value) VALUES (?, ?)",
                ((name, item) for name, items in writes.pushes.items() for item in items),
            )

    def close(self) -> None:
        self._database.close()
