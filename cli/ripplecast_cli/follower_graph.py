"""Reads the table of who follows whom that `--graph` names."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ripplecast.errors import BadFile


def read_follows(path: Path, users: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs among `users`. A header names no user, and so drops out with the strangers."""
    known = set(users)
    try:
        follows = [pair for pair in _pairs(path) if known.issuperset(pair)]
    except UnicodeDecodeError:
        raise BadFile(f"--graph: {path} is not UTF-8 text") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise BadFile(f"--graph: cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not follows:
        raise BadFile(f"--graph: no row of {path} joins two of the log's users; use the ids of the events")
    return follows


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if not line or line.startswith("#"):
                continue
            separator = next((each for each in "\t,;" if each in line), " ")
            (row,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            if len(row) != 2 or not all(row):
                raise BadFile(
                    f"--graph: {path} line {number}: expected two ids, a follower and whom they follow"
                )
            yield row[0].strip(), row[1].strip()
