"""Reads cascades from the store and forecasts them as of now."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ripplecast.forecasts import Forecast, chance_above
from ripplecast.keys import Key, key, partition_of
from ripplecast.store import Store
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.forecaster import Outlook
from ripplecast_seismic.assessment import Assessment, Reading
from ripplecast_seismic.cascade import TABLE, Reposts, all_reposts, archive_name, decode_cascade
from ripplecast_seismic.coverage import Coverage, read_coverage
from ripplecast_seismic.learning.releases import forecaster_of

HISTORY_POINTS = 60


class Asked(NamedTuple):
    id: str
    at: float | None = None
    """An age that the cascade has not reached gives the forecast at the age that it has."""
    above: float | None = None


class CascadeQueries:
    """A view of the cascades by each partition's clock when the view was made."""

    def __init__(self, store: Store, coverages: dict[int, Coverage] | None = None) -> None:
        self._store = store
        self._coverages = read_coverage(store) if coverages is None else coverages
        self._horizon = next((coverage.horizon for coverage in self._coverages.values()), 0.0)

    def forecast(
        self, cascade_id: str, at: float | None = None, above: float | None = None
    ) -> Forecast | None:
        return self.answer([Asked(cascade_id, at, above)])[0]

    def answer(self, asked: Sequence[Asked]) -> list[Forecast | None]:
        """None for a cascade that is not there."""
        keys = [key(each.id) for each in asked]
        assessments = self.assess(keys)
        places = [place for place, each in enumerate(keys) if each in assessments]
        readings = [self._read(assessments[keys[place]], asked[place].at) for place in places]
        answers: list[Forecast | None] = [None] * len(asked)
        for place, reading, outlook in zip(places, readings, self._outlooks(readings), strict=True):
            forecast = answers[place] = reading.forecast(outlook, self._horizon)
            if (above := asked[place].above) is not None:
                forecast.probability_above = chance_above(forecast, outlook, above)
        return answers

    def history(self, cascade_id: str) -> list[Forecast] | None:
        """Forecasts from the post to the present, closer together at first."""
        assessment = self._find(cascade_id)
        if assessment is None:
            return None
        spaced = np.unique(np.round(np.geomspace(1, 1 + assessment.age, HISTORY_POINTS) - 1))
        ages = spaced[spaced < assessment.age - 1].tolist()
        return self.forecast_readings(
            [*assessment.past(self.reposts(assessment), ages), self._read(assessment)]
        )

    def assess(self, keys: Sequence[Key]) -> dict[Key, Assessment]:
        """Leaves out cascades that are unknown, deleted or expired."""
        partitions = next((coverage.partitions for coverage in self._coverages.values()), 1)
        assessments = {}
        for cascade_key, record in zip(keys, self._store.fields(TABLE, keys), strict=True):
            coverage = self._coverages.get(partition_of(cascade_key, partitions))
            if record and coverage and (cascade := decode_cascade(record)).last >= coverage.cutoff:
                assessments[cascade_key] = Assessment(cascade, coverage)
        return assessments

    def forecasts(self, assessments: Iterable[Assessment], at: float | None = None) -> list[Forecast]:
        return self.forecast_readings([self._read(each, at) for each in assessments])

    def forecast_readings(self, readings: Sequence[Reading]) -> list[Forecast]:
        pairs = zip(readings, self._outlooks(readings), strict=True)
        return [reading.forecast(outlook, self._horizon) for reading, outlook in pairs]

    def examples(self, keys: Sequence[Key]) -> dict[Key, Example]:
        """Leaves out the cascades that are partial too."""
        examples = ((each, found.example(self.reposts(found))) for each, found in self.assess(keys).items())
        return {each: example for each, example in examples if example}

    def _outlooks(self, readings: Sequence[Reading]) -> list[Outlook]:
        moments = [reading.moment for reading in readings]
        return forecaster_of(self._store, self._horizon).outlooks(moments) if moments else []

    def _read(self, assessment: Assessment, at: float | None = None) -> Reading:
        if at is None and not assessment.has_strays:
            return assessment.present()
        age = assessment.age if at is None else min(at, assessment.age)
        return next(assessment.past(self.reposts(assessment), [age]))

    def _find(self, cascade_id: str) -> Assessment | None:
        return self.assess([key(cascade_id)]).get(key(cascade_id))

    def reposts(self, assessment: Assessment) -> Reposts:
        cascade = assessment.cascade
        archive = self._store.lists([archive_name(key(cascade.id))])[0] if cascade.archived else []
        return all_reposts(cascade, archive)
