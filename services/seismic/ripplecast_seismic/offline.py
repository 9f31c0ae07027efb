"""Forecasts and examples for a whole file of events, by the service's own code on a store in memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ripplecast.clock import believed
from ripplecast.events import Event
from ripplecast.forecasts import Forecast
from ripplecast.keys import key
from ripplecast.silences import ActiveDays, note_times, silences
from ripplecast.store import Store
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.cascades.examples import Example
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.cascade import all_reposts, archive_name, counting
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.writer import CascadeWriter

Progress = Callable[[int, int], None]


def forecast_events(
    events: Sequence[Event], at: float | None, horizon: float, on_progress: Progress
) -> Iterator[Forecast]:
    """Every cascade, oldest first, at age `at` or as of the last event. Nothing is too old."""
    for _, queries, assessment in _assess(events, horizon, on_progress):
        yield queries.present(assessment) if at is None else queries.past(assessment, at)


def event_examples(
    events: Sequence[Event], horizon: float, on_progress: Progress
) -> Iterator[Example | None]:
    """Every cascade as of the last event. None stands for one that is partial."""
    for store, queries, assessment in _assess(events, horizon, on_progress):
        yield None if queries.present(assessment).partial else _example(store, assessment)


def _example(store: Store, assessment: Assessment) -> Example:
    cascade = assessment.cascade
    archive = store.lists([archive_name(key(cascade.id))])[0] if cascade.archived else []
    reposts = counting(all_reposts(cascade, archive))
    seconds = np.maximum(reposts["time"] - assessment.posted, 0.0)
    followers = reposts["followers"].astype(np.float64)
    return Example(assessment.posted, seconds, followers, cascade.followers, assessment.age)


def _assess(
    events: Sequence[Event], horizon: float, on_progress: Progress
) -> Iterator[tuple[Store, CascadeQueries, Assessment]]:
    times = [event.time for event in events if event.kind != "delete"]
    if not times:
        return
    sightings = ((event.time, key(event.user)) for event in events if event.kind != "delete")
    clock = believed(sorted(times)[len(times) // 2], sightings)
    days: ActiveDays = {}
    note_times(days, times)
    coverage = Coverage(1, horizon, clock, silences([days]))
    store = SqliteStore()
    try:
        named = [event for event in events if event.cascade]
        update = CascadeWriter(store, 0, set()).apply(named, (), coverage)
        store.commit("offline", None, b"", update.writes)
        queries = CascadeQueries(store, {0: coverage})
        listed = [each for each, cascade in update.changed.items() if cascade.seen or cascade.lists_as_post]
        for done, assessment in enumerate(queries.assess(listed).values()):
            on_progress(done, len(listed))
            yield store, queries, assessment
    finally:
        store.close()
