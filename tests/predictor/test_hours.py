"""The predictor keeps the stored hours in memory, and reads again only those that have changed."""

import random

import pytest

from ripplecast.activity import read_index
from ripplecast.errors import Unavailable
from ripplecast.event_history import history_of
from ripplecast.events import Event
from ripplecast.keys import key
from ripplecast_predictor.hours import Hours
from tests.harness import T0, pipeline

HOUR = 3600


def reply(user, target, hour):
    return {"time": T0 + hour * HOUR, "user": user, "kind": "reply", "target_user": target}


def revisions(store, since=0):
    return {
        slot: each.revision for slot, each in read_index(store).items() if slot.hour >= T0 // HOUR + since
    }


def facts(users, hours):
    """By name, and in lists, so that a repeat or a wrong order shows."""
    return [
        (
            [users[place] for place in hour.active],
            [users[place] for place in hour.reacted],
            sorted((users[user], users[target]) for user, target in hour.edges),
        )
        for hour in hours
        if len(hour.active)
    ]


def held(hours, slots, erased=()):
    users, by_hour = hours.read(slots, erased)
    return users, facts(users, [by_hour[at] for at in sorted(by_hour)])


def expected(events, erased=()):
    history = history_of([Event(**event) for event in events], HOUR)
    chosen = history.first_active < history.windows
    history = history.only(chosen & [user not in erased for user in history.users])
    return history.users, facts(history.users, history.hours)


async def test_held_hours_follow_newcomers_leavers_late_events_and_erasures(service):
    rng, store, sent, erased = random.Random(1), service.backend.store, [], []
    hours, names = Hours(store), [f"user-{number}" for number in range(14)]
    for now in range(16):
        events = [
            reply(*rng.choices(names, k=2), hour) for hour in (now, now, max(now - rng.randrange(4), 0))
        ]
        events.append({"time": T0 + now * HOUR, "user": rng.choice(names), "kind": "post"})
        await service.send(events)
        sent += events
        if now == 10:  # as when a partition has not yet rewritten its slots
            erased.append(events[0]["user"])
        kept = [event for event in sent if event["time"] >= T0 + (now - 3) * HOUR]
        assert held(hours, revisions(store, now - 3), set(map(key, erased))) == expected(kept, erased)


async def test_only_changed_hours_are_read_again_even_after_a_read_that_failed(tmp_path):
    async with pipeline(data=tmp_path) as service:
        events, late = [reply("ana", "bo", hour) for hour in range(5)], reply("bo", "ana", 2)
        await service.send(events)
        store = service.backend.store

        class Watched:
            down, asked = False, ()

            def lists(self, names):
                if self.down:
                    raise Unavailable("the store is down")
                self.asked += tuple(names)
                return store.lists(names)

        hours = Hours(watched := Watched())
        assert held(hours, revisions(store)) == expected(events)
        await service.send([late])
        watched.down, watched.asked = True, ()
        with pytest.raises(Unavailable):
            held(hours, revisions(store))
        watched.down = False
        assert held(hours, revisions(store)) == expected([*events, late])
        assert {int(name.split(":")[-1]) for name in watched.asked} == {T0 // HOUR + 2}
