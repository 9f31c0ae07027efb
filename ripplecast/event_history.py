"""Posts and reactions as the user models take them: the same facts that the service would store."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ripplecast.errors import RipplecastError
from ripplecast.events import Event
from ripplecast.times import DAY, HOUR, instant
from ripplecast_models.users.history import History, Hour

# Every hour takes memory and every window time, and a longer log more likely holds a stray date.
MAX_YEARS = 25


class Prominent(NamedTuple):
    """The paper's active users, A, and popular users, P."""

    active: set[str]
    popular: set[str]

    @property
    def broadcasticity(self) -> float | None:
        """0 if those who post are those who are reacted to, and 1 if none of them is."""
        either = self.active | self.popular
        return 1 - len(self.active & self.popular) / len(either) if either else None


def prominent_users(events: Sequence[Event], min_posts: int, min_reactions: int) -> Prominent:
    posts = Counter(event.user for event in events)
    received = Counter(target for event in events for target in _targets(event) if target != event.user)
    return Prominent(
        {user for user, count in posts.items() if count >= min_posts},
        {user for user, count in received.items() if count >= min_reactions},
    )


def history_of(events: Sequence[Event], window: float) -> History:
    """The windows from the first event's to the last's, aligned to the epoch, of everyone who is named."""
    by_hour = defaultdict(list)
    for event in events:
        by_hour[int(event.time // HOUR)].append(event)
    first, last = min(by_hour), max(by_hour)
    if (last - first) * HOUR > MAX_YEARS * 365 * DAY:
        raise RipplecastError(
            f"the events run from {instant(first * HOUR):%Y-%m-%d} to {instant(last * HOUR):%Y-%m-%d}, "
            f"which is over {MAX_YEARS} years; look for a stray date"
        )
    users = sorted({user for event in events for user in (event.user, *_targets(event))})
    place = {user: at for at, user in enumerate(users)}
    length = int(window // HOUR)
    span = range(first // length * length, (last // length + 1) * length)
    empty = Hour()
    hours = [_hour(by_hour[hour], place) if hour in by_hour else empty for hour in span]
    return History(users, hours, length, np.ones(len(span) // length, np.bool_))


def _hour(events: list[Event], place: dict[str, int]) -> Hour:
    active = {place[event.user] for event in events}
    reacted = {place[event.user] for event in events if event.kind != "post"}
    edges = {(place[event.user], place[target]) for event in events for target in _targets(event)}
    return Hour(
        np.array(sorted(active), np.int32),
        np.array(sorted(reacted), np.int32),
        np.array(sorted(edges), np.int32).reshape(-1, 2),
    )


def _targets(event: Event) -> set[str]:
    if event.kind == "post":
        return set()
    return {*event.mentions} if event.target_user is None else {event.target_user, *event.mentions}
