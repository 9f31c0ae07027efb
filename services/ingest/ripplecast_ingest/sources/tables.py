"""Turns a table's rows into events or cascades."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ripplecast.errors import BadFile, BadRecord
from ripplecast.events import MAX_ID_LENGTH, UNTIMED, Event
from ripplecast_ingest.formats import fields, own
from ripplecast_ingest.sources import cells
from ripplecast_ingest.sources.columns import Table

_NUMERIC_COLUMNS = ("time", "root_time", "seconds_since_post", "followers", "root_followers", "root_reposts")
_ROOM_FOR_ROW_NUMBER = 16
_NO_AGE_BUT_A_TIME = 3e8  # nearly ten years, or a day in 1979
_TOTALS = ("total", "totals", "grand total", "sum")
# Days since 1900, from 2000 to 2050, with the long fraction that a time of day gives.
_SPREADSHEET_DAYS = (36_526, 54_789)
_SPREADSHEET_DATE = re.compile(r"\s*\d{5}[.,]\d{4,}\s*")

_CellReader: TypeAlias = Callable[[str, str], object]


@dataclass(frozen=True, eq=False)
class CascadeRows:
    """One cascade in order of time. Index 0 is the post, at 0 s. Unknown followers are NaN."""

    seconds: NDArray[np.float64]
    followers: NDArray[np.float64]


def table_events(cascades: Mapping[str, CascadeRows], start: float) -> list[Event]:
    """The cascades as a stream in order of time, all posted at `start`."""
    events = [event for name, rows in cascades.items() for event in _cascade_events(name, rows, float(start))]
    events.sort(key=attrgetter("time"))
    return events


def read_events(table: Table, now: float) -> list[Event]:
    numbers = _infer_numbers(table)

    def event_time(cell: str, field: str) -> float:
        time = numbers.time(cell, field, now)
        return UNTIMED if time is None else time

    readers: dict[str, _CellReader] = {
        "time": event_time,
        "user": cells.required_id,
        "kind": lambda cell, _: fields.kind(cell.strip()),
        "id": cells.optional_id,
        "followers": numbers.count,
        "target_user": cells.optional_id,
        "mentions": cells.id_list,
        "root": cells.optional_id,
        "root_time": partial(numbers.time, now=now),
        "root_followers": numbers.count,
        "root_reposts": numbers.count,
        "text": lambda cell, _: fields.label(cell.strip()),
        "simulated": lambda cell, field: fields.flag(cells.known(cell), field),
    }
    lines, columns = _read_columns(table, readers)
    _refuse_spreadsheet_dates(table.columns["time"], columns["time"])
    events = []
    for line, row in zip(lines, zip(*columns.values(), strict=True), strict=True):
        try:
            events.append(own.complete(Event(**dict(zip(columns, row, strict=True)))))
        except BadRecord as fault:
            table.reject(line, str(fault))
    return events


def read_cascade_rows(table: Table) -> dict[str, NDArray[np.float64]]:
    """For each cascade, a row of seconds above a row of followers, in the order of the file."""
    numbers = _infer_numbers(table)
    readers: dict[str, _CellReader] = {
        "cascade_id": cells.required_id,
        "seconds_since_post": numbers.seconds,
        "followers": numbers.count,
    }
    lines, columns = _read_columns(table, readers)
    values = np.full((2, len(lines)), np.nan)
    values[0] = columns["seconds_since_post"]
    if "followers" in columns:
        values[1] = np.array(columns["followers"], dtype=np.float64)  # None becomes NaN.
    codes = {name: code for code, name in enumerate(dict.fromkeys(columns["cascade_id"]))}
    row_codes = np.fromiter(map(codes.__getitem__, columns["cascade_id"]), np.int64)
    grouped = values[:, np.argsort(row_codes, kind="stable")]
    parts = np.split(grouped, np.cumsum(np.bincount(row_codes))[:-1], axis=1)
    cascades = {name: parts[code] for name, code in codes.items()}
    for name, (seconds, _) in list(cascades.items()):
        if name.lower() in _TOTALS and len(seconds) == 1 and seconds[0] > 0:
            table.reject(lines[columns["cascade_id"].index(name)], "a row of totals is not a cascade")
            del cascades[name]
    if cascades and min(seconds.min() for seconds, _ in cascades.values()) > _NO_AGE_BUT_A_TIME:
        raise BadFile("`seconds_since_post` holds Unix times: subtract the time of each cascade's post")
    return cascades


def to_cascade(seconds: NDArray[np.float64], followers: NDArray[np.float64]) -> CascadeRows:
    """Sort the rows, and put in the post if no row is at 0 s."""
    order = np.argsort(seconds, kind="stable")
    seconds, followers = seconds[order], followers[order]
    if seconds[0] > 0:
        return CascadeRows(np.insert(seconds, 0, 0.0), np.insert(followers, 0, np.nan))
    return CascadeRows(seconds, followers)


def _infer_numbers(table: Table) -> cells.Numbers:
    numeric = (table.columns.get(name, ()) for name in _NUMERIC_COLUMNS)
    return cells.Numbers.infer(chain.from_iterable(numeric), table.separator)


def _refuse_spreadsheet_dates(texts: list[str], times: list[float]) -> None:
    """Read as Unix seconds, such dates would put years of events into one hour of 1970."""
    first, last = _SPREADSHEET_DAYS
    in_range = all(first <= time <= last or time == UNTIMED for time in times)
    if in_range and any(map(_SPREADSHEET_DATE.fullmatch, texts)):
        raise BadFile("`time` holds a spreadsheet's day numbers: format the column as YYYY-MM-DD hh:mm:ss")


def _read_columns(table: Table, readers: Mapping[str, _CellReader]) -> tuple[list[int], dict[str, list[Any]]]:
    """The lines and values of the good rows. Each distinct cell is read once, as most cells repeat."""
    columns: dict[str, list[Any]] = {}
    faults: dict[int, str] = {}
    for name, column in table.columns.items():
        read = readers[name]
        values: dict[str, object] = dict.fromkeys(column)
        reasons: dict[str, str] = {}
        for cell in values:
            try:
                values[cell] = read(cell, name)
            except BadRecord as fault:
                reasons[cell] = str(fault)
        columns[name] = list(map(values.__getitem__, column))
        if reasons:
            faults = {row: reasons[cell] for row, cell in enumerate(column) if cell in reasons} | faults
    if not faults:
        return list(table.lines), columns
    for row, reason in faults.items():
        table.reject(table.lines[row], reason)
    good = [row not in faults for row in range(len(table.lines))]
    return list(compress(table.lines, good)), {name: list(compress(columns[name], good)) for name in columns}


def _cascade_events(cascade_id: str, rows: CascadeRows, start: float) -> Iterator[Event]:
    # A table names no users, and a user counts once in a cascade, so each row gets a user of its own.
    stem = cascade_id
    if len(stem) > MAX_ID_LENGTH - _ROOM_FOR_ROW_NUMBER:
        stem = hashlib.sha256(stem.encode()).hexdigest()
    author = f"{stem}:0"
    followers = [None if math.isnan(count) else int(count) for count in rows.followers.tolist()]
    yield Event(time=start, user=author, kind="post", id=cascade_id, followers=followers[0])
    for row, seconds in enumerate(rows.seconds[1:].tolist(), 1):
        yield Event(
            time=start + seconds,
            user=f"{stem}:{row}",
            kind="repost",
            followers=followers[row],
            target_user=author,
            root=cascade_id,
            root_time=start,
            root_followers=followers[0],
        )
