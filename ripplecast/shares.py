"""What ingest passes on: the share of a batch that belongs to one partition of the cascades."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ripplecast.columns import ROW, Columns, objects
from ripplecast.errors import BadRecord
from ripplecast.keys import Key
from ripplecast.packets import MARK, MAX_BYTES, decoded, unpack

_SHARE_MARK = bytes([MARK[0], 2])
# As many as usually fit in a record, so that few are encoded twice.
_ROWS_PER_RECORD = 3000


class Share(NamedTuple):
    events: Columns
    erased: list[Key]
    clock: float | None
    """The stream's clock. Every event that was read before it has been passed on already."""
    source: tuple[int, int] | None
    """The partition and first offset of the batch that the events were read from."""


class _Record(msgspec.Struct):
    rows: bytes
    labels: tuple[Sequence[str], Sequence[str | None], Sequence[str | None]]
    erased: list[Key]
    clock: float | None
    source: tuple[int, int] | None


_decoder = msgspec.msgpack.Decoder(_Record)


def pack_share(share: Share, most_rows: int = _ROWS_PER_RECORD) -> list[bytes]:
    """One record, or several where one would be too large."""
    events, records = share.events, []
    for first in range(0, len(events) or 1, most_rows):
        rows = events.rows[first : first + most_rows].copy()
        used, rows["label"] = np.unique(rows["label"], return_inverse=True)
        labels = events.labels.take(used, axis=1).tolist()
        record = _Record(rows.tobytes(), labels, [] if first else share.erased, share.clock, share.source)
        records.append(_SHARE_MARK + msgspec.msgpack.encode(record))
        if len(records[-1]) > MAX_BYTES and most_rows > 1:
            return pack_share(share, most_rows // 2)
    return records


def unpack_share(packed: bytes | None) -> Share:
    if not packed or not packed.startswith(_SHARE_MARK):
        packet = unpack(packed)  # as release 0.1.0 passed events on
        return Share(Columns.of(packet.events), packet.erased, packet.clock, packet.source)
    record = decoded(packed, _decoder)
    try:
        events = Columns(np.frombuffer(record.rows, ROW), np.stack([objects(part) for part in record.labels]))
        if (events["label"] >= events.labels.shape[1]).any():
            raise ValueError("a label is missing")
    except ValueError as error:
        raise BadRecord(f"damaged packet: {error}") from error
    return Share(events, record.erased, record.clock, record.source)
