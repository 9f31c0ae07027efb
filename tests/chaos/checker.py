"""Compares the final state with the oracle's."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ripplecast.activity import read_index, read_users
from ripplecast.keys import key
from ripplecast.store import Store
from ripplecast_seismic.cascade import TABLE
from ripplecast_seismic.queries import CascadeQueries
from tests import oracle

FORECAST_TOLERANCE = 0.005
MAX_USERS = 100_000
WINDOW = 12 * oracle.HOUR


@dataclass
class Comparison:
    what: str
    compared: int
    wrong: list[str]
    note: str = ""


def compare_state(
    store: Store, prediction: dict, events: list[dict], erased: Iterable[str]
) -> list[Comparison]:
    """`prediction` is the API's answer for `mle`, with every user."""
    erased = set(erased)
    clock = max(event["time"] for event in events if event["kind"] != "delete")
    return [
        *_cascades(store, events, erased, clock),
        *_activity(store, events, erased),
        _prediction(prediction, events, erased, clock),
    ]


def _cascades(store: Store, events: list[dict], erased: set[str], clock: float) -> Iterator[Comparison]:
    expected = oracle.cascades(events, erased)
    queries = CascadeQueries(store)
    stored = queries.assess(list(store.table(TABLE))).values()
    found = {each.id: each for each in queries.forecasts(stored)}
    counts, forecasts, worst = [], [], 0.0
    for name, (posted, seconds, followers) in expected.items():
        forecast = found.get(name)
        shown = forecast and (forecast.observed, "partial" if forecast.partial else "whole")
        if shown != (right := (len(seconds) - 1, "whole")):
            counts.append(f"{name} should be {right}, not {shown}")
            continue
        # With no reposts the formula gives 0, and most posts have none.
        size = oracle.final_size(seconds, followers, clock - posted) if forecast.observed else 0.0
        error = abs(forecast.final_size - size) / (size or 1)
        worst = max(worst, error)
        if not error <= FORECAST_TOLERANCE:
            forecasts.append(f"{name} should come to {size}, not {forecast.final_size}")
    yield Comparison("cascade counts", len(expected), counts)
    yield Comparison("forecasts", len(expected) - len(counts), forecasts, f"at most {worst:.4%} off")

    # Replies, quotes and mentions are kept too, in case they are reposted.
    deleted = {event["id"] for event in events if event["kind"] == "delete"}
    others = {e["id"] for e in events if e["kind"] not in ("post", "repost") and e["user"] not in erased}
    yield Comparison(
        "stored cascades", len(found), _extra(found.keys() - expected.keys() - (others - deleted))
    )


def _activity(store: Store, events: list[dict], erased: set[str]) -> Iterator[Comparison]:
    active, reacted, edges = set(), set(), set()
    for slot in read_index(store):
        for marks, users in zip((active, reacted), read_users(store, [slot]), strict=True):
            marks.update((slot.hour, user) for user in users)
        pairs = b"".join(store.lists([slot.edges])[0])
        edges.update((slot.hour, pairs[at : at + 16]) for at in range(0, len(pairs), 16))
    were_active, did_react, named = oracle.activity(events, erased)
    yield _same_set("active hours", active, were_active)
    yield _same_set("reacting hours", reacted, did_react)
    yield _same_set("edges", edges, {(hour, key(user) + key(target)) for hour, user, target in named})


def _prediction(prediction: dict, events: list[dict], erased: set[str], clock: float) -> Comparison:
    expected = oracle.mle(events, clock // WINDOW * WINDOW, erased=erased)
    found = {each["user"]: each["probability"] for each in prediction["users"]}
    wrong = [
        f"{user} should be {chance}, not {found.get(user)}"
        for user, chance in expected.items()
        if not abs(found.get(user, math.inf) - chance) < 1e-6
    ]
    return Comparison("mle predictions", len(expected), wrong + _extra(found.keys() - expected.keys()))


def compare_counts(counts: dict[str, int], in_log: int, sent: int) -> Comparison:
    """A sender that got no answer sends again, so the log may hold more than the stream."""
    expected = Counter(events=in_log)
    names = ("events", "rejected", "too_late", "too_late_for_cascades", "gaps")
    wrong = [
        f"{name} should be {expected[name]}, not {counts[name]}"
        for name in names
        if counts[name] != expected[name]
    ]
    if in_log < sent:
        wrong.append(f"the log holds {in_log} of {sent} events")
    return Comparison("events read", in_log, wrong)


def _same_set(what: str, found: set, expected: set) -> Comparison:
    return Comparison(
        what, len(expected), [f"{each} is missing" for each in expected - found] + _extra(found - expected)
    )


def _extra(entries: Iterable) -> list[str]:
    return [f"{each} should not be there" for each in entries]
