"""Fires rules on one partition's forecasts.

An alert goes to the outbox in the same fenced write as the mark that it has fired. So it is made
once, and a worker whose write is refused has told nobody.
"""

import dataclasses
import time
from collections.abc import Collection, Mapping

import msgspec

from ripplecast.forecasts import Forecast
from ripplecast.keys import Key
from ripplecast.store import Store, Writes
from ripplecast.times import HOUR
from ripplecast_seismic.alerts.feed import OUTBOX, Record
from ripplecast_seismic.alerts.rulebook import CELL, Rulebook
from ripplecast_seismic.alerts.rules import Rule, Sieve
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.ranking import ranks_from

# A new rule leaves alone the cascades that had been quiet this long, until they are reposted again.
QUIET = HOUR

_FIRED = "alerts:fired"
"""For each cascade, the ids of the rules that have fired on it. It is dropped with the cascade."""
_PARTITIONS = "alerts:partitions"
"""Those in which a rule has ever fired."""


class Trigger:
    def __init__(self, store: Store, partition: int) -> None:
        self._store = store
        self._field = b"%d" % partition
        self._has_fired = store.fields(_PARTITIONS, [self._field])[0] is not None
        self._stored: bytes | None = None
        self._rules: list[tuple[bytes, Rule, float]] = []
        self._sieve = Sieve([])

    def forget(self, removed: Collection[Key], writes: Writes) -> None:
        if removed and self._has_fired:
            writes.removals[_FIRED].extend(removed)

    def fire(self, assessed: Mapping[Key, tuple[Assessment, Forecast]], writes: Writes) -> None:
        self._refresh()
        if not self._rules:
            return
        keys = [each for each, (_, forecast) in assessed.items() if self._sieve.passes(forecast)]
        for cascade_key, marks in zip(keys, self._store.fields(_FIRED, keys), strict=True):
            assessment, forecast = assessed[cascade_key]
            if assessment.now < ranks_from(assessment):
                continue
            fired = set((marks or b"").split())
            for rule_id, rule, active_since in self._rules:
                if rule_id not in fired and assessment.cascade.last >= active_since and rule.is_met(forecast):
                    fired.add(rule_id)
                    writes.puts[_FIRED][cascade_key] = b" ".join(fired)
                    self._post(rule_id.decode(), rule, cascade_key, forecast, writes)

    def _post(self, rule_id: str, rule: Rule, cascade_key: Key, forecast: Forecast, writes: Writes) -> None:
        nameless = dataclasses.replace(forecast, id=None, author=None, text=None)
        webhooks = [rule.webhook] if rule.webhook else None
        record = Record(rule_id, rule.kind, rule.size, cascade_key, nameless, time.time(), webhooks)
        writes.puts[OUTBOX][record.id.encode()] = msgspec.msgpack.encode(record)
        writes.puts[_PARTITIONS][self._field] = b""
        self._has_fired = True

    def _refresh(self) -> None:
        (stored,) = self._store.cells([CELL])
        if stored != self._stored:
            entries = Rulebook.load(stored).entries.items()
            self._rules = [(rule_id.encode(), entry.rule, entry.since - QUIET) for rule_id, entry in entries]
            self._sieve, self._stored = Sieve(rule for _, rule, _ in self._rules), stored
