"""Forecasts and examples for a whole file of events, by the service's own code on a store in memory."""

from collections.abc import Callable, Iterator, Sequence

from ripplecast.clock import believed
from ripplecast.events import Event
from ripplecast.forecasts import Forecast
from ripplecast.keys import key
from ripplecast.silences import ActiveDays, note_times, silences
from ripplecast.store.sqlite import SqliteStore
from ripplecast.times import DAY
from ripplecast_models.cascades.examples import Example
from ripplecast_seismic.assessment import Assessment
from ripplecast_seismic.coverage import Coverage
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.writer import CascadeWriter

Progress = Callable[[int, int], None]
BATCH = 256
CASCADES_MISSED_IN_AN_OUTAGE = 20


def forecast_events(
    events: Sequence[Event], at: float | None, horizon: float, on_progress: Progress
) -> Iterator[Forecast]:
    """Every cascade, oldest first, at age `at` or as of the last event. Nothing is too old."""
    for queries, assessments in _batches(events, horizon, on_progress):
        yield from queries.forecasts(assessments, at)


def event_examples(
    events: Sequence[Event], horizon: float, on_progress: Progress
) -> Iterator[Example | None]:
    """Every cascade as of the last event. None stands for one that is partial."""
    # Among few cascades, quiet days are no outage. Taking them for one would keep only the long-lived.
    days, cascades = {event.time // DAY for event in events}, {event.cascade for event in events}
    shortest_outage = CASCADES_MISSED_IN_AN_OUTAGE * DAY * len(days) / max(len(cascades), 1)
    for queries, assessment in assess_events(events, horizon, on_progress):
        yield assessment.example(queries.reposts(assessment), shortest_outage)


def assess_events(
    events: Sequence[Event], horizon: float, on_progress: Progress
) -> Iterator[tuple[CascadeQueries, Assessment]]:
    """The queries work only until the iterator ends."""
    for queries, assessments in _batches(events, horizon, on_progress):
        for assessment in assessments:
            yield queries, assessment


def _batches(
    events: Sequence[Event], horizon: float, on_progress: Progress
) -> Iterator[tuple[CascadeQueries, list[Assessment]]]:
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
        for done in range(0, len(listed), BATCH):
            on_progress(done, len(listed))
            yield queries, list(queries.assess(listed[done : done + BATCH]).values())
    finally:
        store.close()
