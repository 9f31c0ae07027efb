"""What rules would have done on past events, had they been judged as the events came."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from ripplecast.events import Event
from ripplecast.forecasts import EARLY_REPOSTS, Forecast
from ripplecast_models.cascades.forecaster import Forecaster
from ripplecast_seismic.alerts.rules import Rule, is_under_way
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.cascade import Reposts
from ripplecast_seismic.offline import Progress, assess_events
from ripplecast_seismic.ranking import ranks_from

# Reposts this close, as a share of the age, are judged together. It bounds the work for a cascade.
AGE_STEP = 0.01


class Life(NamedTuple):
    looks: list[Forecast]
    """At each age at which rules would have been judged."""
    end: Forecast
    """At the horizon, or at the end of the file if that is sooner."""


@dataclass
class Result:
    rule: Rule
    size: int
    """An alert comes true if its cascade passes this."""
    fired: int = 0
    came_true: int = 0
    false_alarms: int = 0
    undecided: int = 0
    missed: int = 0
    ages: list[float] = field(default_factory=list)
    leads: list[float] = field(default_factory=list)
    """From an alert until its cascade passed the size, for those that came before."""
    reason: str | None = None

    def add(self, life: Life) -> None:
        big = life.end.observed > self.size
        alert = next(filter(self.rule.is_met, life.looks), None)
        if alert is None:
            self.missed += big and self.rule.covers(life.end)
            return
        self.fired += 1
        self.ages.append(alert.age)
        if big:
            self.came_true += 1
            passed = next((each for each in life.looks if each.observed > self.size), life.end)
            if passed.age > alert.age:
                self.leads.append(passed.age - alert.age)
        elif life.end.state == "finished" and not life.end.partial:
            self.false_alarms += 1
        else:
            self.undecided += 1

    @property
    def median_age(self) -> float | None:
        return median(self.ages) if self.ages else None

    @property
    def median_lead(self) -> float | None:
        return median(self.leads) if self.leads else None


class DryRun:
    def __init__(self, rules: Sequence[Rule], big: int, forecaster: Forecaster) -> None:
        """`big` stands in for the size of a rule that has none."""
        self.cascades = 0
        self._results = [Result(rule, rule.size or big) for rule in rules]
        self._forecaster, self._horizon = forecaster, forecaster.model.horizon
        self._sample: list[Forecast] = []

    def add(self, events: Sequence[Event], on_progress: Progress, complete: bool = False) -> None:
        """If `complete`, each cascade was watched to the horizon, whenever the last event came."""
        for life in self._lives(events, on_progress, complete):
            self._sample += list(filter(is_under_way, life.looks))[-1:]
            for result in self._results:
                result.add(life)

    def results(self) -> list[Result]:
        for result in self._results:
            result.reason = None if result.fired else result.rule.obstacle(self._sample)
        return self._results

    def _lives(self, events: Sequence[Event], on_progress: Progress, complete: bool) -> Iterator[Life]:
        for queries, assessment in assess_events(events, self._horizon, on_progress):
            self.cascades += 1
            if assessment.cascade.seen >= EARLY_REPOSTS or assessment.cascade.reported:
                end = self._horizon if complete else min(assessment.age, self._horizon)
                yield _life(self._forecaster, assessment, queries.reposts(assessment), end)


def _life(forecaster: Forecaster, assessment: Assessment, reposts: Reposts, end: float) -> Life:
    ages = np.unique(np.maximum(reposts["time"], ranks_from(assessment)) - assessment.posted)
    ages = ages[ages <= end]
    steps = np.floor(np.log(ages) / np.log1p(AGE_STEP))
    ages = ages[np.diff(steps, append=np.inf) > 0]
    readings = list(assessment.past(reposts, [*ages.tolist(), end]))
    pairs = zip(readings, forecaster.outlooks([each.moment for each in readings]), strict=True)
    *looks, last = (reading.forecast(outlook, forecaster.model.horizon) for reading, outlook in pairs)
    return Life(looks, last)
