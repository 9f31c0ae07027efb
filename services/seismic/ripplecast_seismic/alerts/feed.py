"""Every partition's alerts in one numbered sequence.

A stored alert holds no post's id, text or author. They are read from its cascade each time that it
is shown or sent, so a delete or an erasure reaches it with no work of its own.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from ripplecast.checkpoints import Versioned
from ripplecast.forecasts import Forecast
from ripplecast.keys import Key
from ripplecast.links import post_link
from ripplecast.store import Store
from ripplecast.times import instant
from ripplecast_seismic.alerts.rulebook import read_rules
from ripplecast_seismic.alerts.rules import Kind
from ripplecast_seismic.queries import CascadeQueries

OUTBOX = "alerts:outbox"
CELL = "alerts:extent"
TABLE = "alerts:feed"
_SHORTEST_READ = 200


class Record(msgspec.Struct):
    rule_id: str
    kind: Kind
    size: int | None
    cascade: Key
    forecast: Forecast
    fired_at: float
    webhooks: list[str] | None
    """In the outbox, None is all of them. The collector writes them out, so a new one gets no old alerts."""

    @property
    def id(self) -> str:
        return f"{self.rule_id}-{self.cascade.hex()}"


decode_record = msgspec.msgpack.Decoder(Record).decode


class Extent(Versioned):
    """The feed's sequence numbers run from `first` to `last`, with holes where alerts have expired."""

    first: int = 1
    last: int = 0
    cutoff: float = 0.0


@dataclass
class Alert:
    id: str
    sequence: int
    fired_at: datetime
    rule_id: str
    rule_name: str | None
    kind: Kind
    size: int | None
    link: str | None
    forecast: Forecast


def read_extent(store: Store) -> Extent:
    return Extent.load(store.cells([CELL])[0])


def read_records(store: Store, sequences: Sequence[int]) -> dict[int, Record]:
    stored = store.fields(TABLE, [b"%d" % sequence for sequence in sequences])
    return {each: decode_record(value) for each, value in zip(sequences, stored, strict=True) if value}


def to_alerts(store: Store, records: dict[int, Record]) -> list[Alert]:
    """Leaves out those whose cascades were deleted or have expired."""
    if not records:
        return []
    names = {rule_id: rule.name for rule_id, rule in read_rules(store).items()}
    assessments = CascadeQueries(store).assess([record.cascade for record in records.values()])
    alerts = []
    for sequence, record in records.items():
        if assessment := assessments.get(record.cascade):
            post = assessment.cascade
            alerts.append(
                Alert(
                    id=record.id,
                    sequence=sequence,
                    fired_at=instant(record.fired_at),
                    rule_id=record.rule_id,
                    rule_name=names.get(record.rule_id),
                    kind=record.kind,
                    size=record.size,
                    link=post_link(post.id, post.simulated),
                    forecast=dataclasses.replace(
                        record.forecast, id=post.id, author=post.author, text=post.text
                    ),
                )
            )
    return alerts


def alerts_before(store: Store, before: int | None, limit: int) -> list[Alert]:
    """Newest first."""
    extent = read_extent(store)
    unread = range(extent.last if before is None else min(extent.last, before - 1), extent.first - 1, -1)
    alerts: list[Alert] = []
    count = limit
    while unread and len(alerts) < limit:
        alerts += to_alerts(store, read_records(store, unread[:count]))
        unread, count = unread[count:], max(limit, _SHORTEST_READ)
    return alerts[:limit]


def sequences_after(store: Store, after: int, limit: int) -> range:
    """Even when it is empty, it stops at the feed's end."""
    extent = read_extent(store)
    start = max(after + 1, extent.first)
    return range(start, min(start + limit, extent.last + 1))
