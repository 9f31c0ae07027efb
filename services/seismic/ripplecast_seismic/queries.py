"""Reads cascades from the store and forecasts them as of now."""

from collections.abc import Sequence

import numpy as np

from ripplecast.forecasts import EARLY_REPOSTS, Forecast
from ripplecast.keys import Key, key, partition_of
from ripplecast.store import Store
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.cascade import TABLE, Reposts, all_reposts, archive_name, decode_cascade
from ripplecast_seismic.coverage import Coverage, read_coverage
from ripplecast_seismic.ranking import Order, leaders, ranks_from, score

HISTORY_POINTS = 60
# Stored scores may be a little out of date, so more than were asked for are forecast afresh.
SPARE_LEADERS = 30


class CascadeQueries:
    """A view of the cascades by each partition's clock when the view was made."""

    def __init__(self, store: Store, coverages: dict[int, Coverage] | None = None) -> None:
        self._store = store
        self._coverages = read_coverage(store) if coverages is None else coverages

    def forecast(self, cascade_id: str, at: float | None = None) -> Forecast | None:
        """An age that the cascade has not reached gives the forecast at the age that it has."""
        assessment = self._find(cascade_id)
        if assessment is None:
            return None
        return self.present(assessment) if at is None else self.past(assessment, at)

    def history(self, cascade_id: str) -> list[Forecast] | None:
        """Forecasts from the post to the present, closer together at first."""
        assessment = self._find(cascade_id)
        if assessment is None:
            return None
        spaced = np.unique(np.round(np.geomspace(1, 1 + assessment.age, HISTORY_POINTS) - 1))
        ages = spaced[spaced < assessment.age - 1].tolist()
        return [*assessment.past(self._reposts(assessment), ages), self.present(assessment)]

    def ranking(self, order: Order, limit: int) -> list[Forecast]:
        assessments = self.assess(leaders(self._store, order, limit + limit // 2 + SPARE_LEADERS)).values()
        forecasts = [self.present(each) for each in assessments if each.now >= ranks_from(each)]
        ranked = [forecast for forecast in forecasts if forecast.seen >= EARLY_REPOSTS]
        return sorted(ranked, key=lambda forecast: (-score(forecast, order), forecast.id))[:limit]

    def assess(self, keys: Sequence[Key]) -> dict[Key, Assessment]:
        """Leaves out cascades that are unknown, deleted or expired."""
        partitions = next((coverage.partitions for coverage in self._coverages.values()), 1)
        assessments = {}
        for cascade_key, record in zip(keys, self._store.fields(TABLE, keys), strict=True):
            coverage = self._coverages.get(partition_of(cascade_key, partitions))
            if record and coverage and (cascade := decode_cascade(record)).last >= coverage.cutoff:
                assessments[cascade_key] = Assessment(cascade, coverage)
        return assessments

    def forecasts(self, assessments: Sequence[Assessment]) -> list[Forecast]:
        return [self.present(each) for each in assessments]

    def present(self, assessment: Assessment) -> Forecast:
        return self.past(assessment, assessment.age) if assessment.has_strays else assessment.present()

    def past(self, assessment: Assessment, age: float) -> Forecast:
        return next(assessment.past(self._reposts(assessment), [min(age, assessment.age)]))

    def _find(self, cascade_id: str) -> Assessment | None:
        return self.assess([key(cascade_id)]).get(key(cascade_id))

    def _reposts(self, assessment: Assessment) -> Reposts:
        cascade = assessment.cascade
        archive = self._store.lists([archive_name(key(cascade.id))])[0] if cascade.archived else []
        return all_reposts(cascade, archive)
