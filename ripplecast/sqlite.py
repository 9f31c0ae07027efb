"""One SQLite file, held by one process and shared by its threads."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ripplecast.errors import RipplecastError, Unavailable
from ripplecast.versions import FORMAT, check_format

_PRAGMAS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 8388608;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -65536;
"""


class Database:
    def __init__(self, path: Path | None, schema: str, page_bytes: int = 4096) -> None:
        """Open or create the file; without a path, keep everything in memory."""
        self._lock = threading.Lock()
        try:
            if path:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path or ":memory:", timeout=1, check_same_thread=False)
            self._connection.executescript(f"PRAGMA page_size = {page_bytes}; {_PRAGMAS}")
            check_format(self._connection.execute("PRAGMA user_version").fetchone()[0] or FORMAT, str(path))
            self._connection.executescript(f"{schema}; PRAGMA user_version = {FORMAT}")
        except (sqlite3.Error, OSError) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            reason = "another process is using it; choose another --data folder" if busy else error
            raise RipplecastError(f"cannot open {path}: {reason}") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.OperationalError as error:
            raise Unavailable(f"embedded storage: {error}") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()
