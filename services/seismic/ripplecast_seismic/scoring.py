"""Forecasts the cascades that have changed, for the ranking and for alerts."""

from ripplecast.backend import Backend
from ripplecast.keys import Key
from ripplecast.log import Message
from ripplecast.store import Writes
from ripplecast_seismic.alerts.firing import Trigger
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.ranking import Ranking


class Scorer:
    def __init__(self, backend: Backend, partition: int) -> None:
        self._store = backend.store
        self._partition = partition
        self._ranking = Ranking(backend.store, partition)
        self._trigger = Trigger(backend.store, partition)

    def note(self, grown: set[Key], removed: set[Key], writes: Writes) -> None:
        """`grown` have changed, and have enough reposts to be ranked."""
        self._ranking.nominate(grown | self._ranking.holds(removed), writes)
        self._trigger.forget(removed, writes)

    def score(self, coverage: Coverage, writes: Writes) -> list[Message]:
        if due := self._ranking.due(coverage.clock or 0.0):
            queries = CascadeQueries(self._store, {self._partition: coverage})
            assessments = queries.assess(due)
            forecasts = queries.forecasts(list(assessments.values()))
            pairs = zip(assessments.values(), forecasts, strict=True)
            assessed = dict(zip(assessments, pairs, strict=True))
            self._ranking.rescore(due, assessed, writes)
            self._trigger.fire(assessed, writes)
        return []
