"""Pages of the ranking: the best cascades that match a search and have not been shown yet."""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ripplecast.forecasts import EARLY_REPOSTS, Forecast
from ripplecast.keys import Key, key
from ripplecast.store import Store
from ripplecast_models.cascades.kernel import COUNT, TIME
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.ranking import Order, leaders, ranks_from, score

SPARKLINE_POINTS = 24
# Stored scores may be a little out of date, so more than were asked for are forecast afresh.
_SPARE_LEADERS = 30
_WIDENING = 4


@dataclass(frozen=True, kw_only=True)
class Search:
    order: Order = "final_size"
    words: str = ""
    ids: Sequence[str] = ()
    """If there are any, these are looked at instead of the ranking."""
    author: str | None = None
    min_age: float = 0.0
    max_age: float = math.inf
    min_size: float = 0.0
    max_size: float = math.inf

    @cached_property
    def _terms(self) -> list[str]:
        return list(dict.fromkeys(self.words.casefold().split()))

    def admits(self, assessment: Assessment) -> bool:
        """The tests that need no forecast."""
        cascade = assessment.cascade
        if self.author not in (None, cascade.author) or not self.min_age <= assessment.age <= self.max_age:
            return False
        label = f"{cascade.id} {cascade.author or ''} {cascade.text or ''}".casefold()
        return all(term in label for term in self._terms)


class Found(NamedTuple):
    key: Key
    assessment: Assessment
    forecast: Forecast


def find_page(store: Store, search: Search, limit: int, shown: Set[Key]) -> tuple[list[Found], bool]:
    """The best matches that are not among `shown`, and whether more are left."""
    queries = CascadeQueries(store)

    def forecast(assessments: dict[Key, Assessment]) -> list[Found]:
        forecasts = queries.forecasts(list(assessments.values()))
        return list(map(Found, assessments, assessments.values(), forecasts))

    # An exact id finds its cascade, whatever its rank and the other filters.
    exact = {key(search.words), key(search.words.strip())} if search.words else set()
    named = forecast(queries.assess(list(exact - shown)))

    wanted = limit + limit // 2 + _SPARE_LEADERS
    matches: list[Found] = []
    for keys in _candidates(store, search, wanted, exact | shown):
        admitted = {
            cascade_key: each
            for cascade_key, each in queries.assess(keys).items()
            if search.admits(each) and (search.ids or _is_ranked(each))
        }
        matches += (
            each
            for each in forecast(admitted)
            if search.min_size <= each.forecast.final_size <= search.max_size
        )
        if len(matches) >= wanted:
            break
    matches.sort(key=lambda each: (-score(each.forecast, search.order), each.forecast.id))
    return (named + matches)[:limit], len(named) + len(matches) > limit


def _candidates(store: Store, search: Search, count: int, passed: set[Key]) -> Iterator[list[Key]]:
    """Ever larger batches, the best stored scores first, until none is left."""
    if search.ids:
        yield list(set(map(key, search.ids)) - passed)
        return
    while True:
        asked = count + len(passed)
        best = leaders(store, search.order, asked)
        yield [each for each in best if each not in passed]
        if len(best) < asked:
            return
        passed, count = passed.union(best), count * _WIDENING


def _is_ranked(assessment: Assessment) -> bool:
    return assessment.cascade.seen >= EARLY_REPOSTS and assessment.now >= ranks_from(assessment)


def sparkline(assessment: Assessment) -> list[int]:
    """The reposts seen by evenly spaced ages from the post until now, to within a bin."""
    bins = assessment.cascade.bins()
    moments = np.linspace(assessment.posted, assessment.now, SPARKLINE_POINTS)
    counts = np.bincount(moments.searchsorted(bins[:, TIME]), bins[:, COUNT], SPARKLINE_POINTS)
    totals: list[int] = counts[:SPARKLINE_POINTS].cumsum().astype(int).tolist()
    return totals
