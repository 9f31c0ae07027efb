"""A batch of events as arrays. Each id is hashed here, once, and later work is done a column at a time."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from ripplecast.events import Event, Kind
from ripplecast.keys import NO_KEY, Keys, combine, digest, numbered

UNKNOWN = -1
"""A count that was not given. A missing id is 0, and a missing `root_time` is infinite."""

ROW = np.dtype(
    [
        *((name, "<f8") for name in ("time", "root_time")),
        *((name, "<u8") for name in ("user", "id", "root", "target_user")),
        *((name, "<i4") for name in ("followers", "root_followers", "root_reposts")),
        ("label", "<u4"),
        ("kind", "u1"),
        ("simulated", "?"),
        ("has_text", "?"),
    ],
    align=True,
)
_pack_row = struct.Struct("<2d8s8s8s8s3i4xB??5x").pack
_KINDS = {kind: number for number, kind in enumerate(get_args(Kind))}

ID, AUTHOR, TEXT = range(3)

Rows = NDArray[np.void]
Flags = NDArray[np.bool_]
Labels = NDArray[np.object_]


@dataclass(frozen=True)
class Columns:
    rows: Rows
    labels: Labels
    """Three rows: the ids, authors and texts of originals. An event's `label` is the column of its own."""

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        packed = [
            _pack_row(
                event.time,
                math.inf if event.root_time is None else event.root_time,
                digest(event.user.encode()),
                digest(event.id.encode()) if event.id else NO_KEY,
                digest(event.root.encode()) if event.root else NO_KEY,
                digest(event.target_user.encode()) if event.target_user else NO_KEY,
                UNKNOWN if event.followers is None else event.followers,
                UNKNOWN if event.root_followers is None else event.root_followers,
                UNKNOWN if event.root_reposts is None else event.root_reposts,
                _KINDS[event.kind],
                event.simulated,
                event.text,
            )
            for event in events
        ]
        rows = np.frombuffer(bytearray().join(packed), ROW)
        # Reposts that name the same original and author share a label, so its strings are passed on once.
        shared = combine(rows["root"], rows["target_user"]) + rows["has_text"]
        own = np.arange(2, len(rows) + 2, dtype=np.uint64)  # 0 and 1 are of the reposts that name neither
        labelled = np.where(rows["kind"] == _KINDS["repost"], shared, own)
        firsts, rows["label"] = numbered(labelled)
        some = [events[place] for place in firsts.tolist()]
        ids = [event.root if event.kind == "repost" else event.id for event in some]
        authors = [event.target_user if event.kind == "repost" else event.user for event in some]
        return cls(rows, np.stack([objects(ids), objects(authors), objects([event.text for event in some])]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows = np.frombuffer(bytearray().join(part.rows.data for part in parts), ROW)
        widths = np.array([part.labels.shape[1] for part in parts], np.uint32)
        rows["label"] += np.repeat(widths.cumsum(dtype=np.uint32) - widths, list(map(len, parts)))
        return cls(rows, np.hstack([np.empty((3, 0), object), *(part.labels for part in parts)]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.rows[column]

    def are(self, kind: Kind) -> Flags:
        matches: Flags = self.rows["kind"] == _KINDS[kind]
        return matches

    def cascades(self) -> Keys:
        """The key of the cascade that each belongs to or would start, or 0."""
        return np.where(self.are("repost"), self.rows["root"], self.rows["id"])

    def where(self, chosen: Flags) -> "Columns":
        return Columns(self.rows.compress(chosen), self.labels)

    def labels_at(self, part: int, places: NDArray[np.intp] | slice) -> Labels:
        """ID, AUTHOR or TEXT of the original of each event at `places`: itself, or what it reposts."""
        found: Labels = self.labels[part].take(self.rows["label"][places])
        return found


def objects(values: Sequence[str | None]) -> Labels:
    return np.fromiter(values, object, len(values))
