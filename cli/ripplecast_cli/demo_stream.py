"""The simulator's stream, dressed for the demo: posts have headlines, and one takes off every few minutes."""

import itertools
import random
from collections.abc import Iterator

import numpy as np

from ripplecast.events import Event
from ripplecast_ingest.sources.simulator import simulate
from ripplecast_ingest.sources.simulator.cascades import draw_delays

SEED, USERS, POSTS_PER_USER_DAY = 1, 5000, 1.0
BREAKOUT_EVERY = 180.0
LESSONS, LESSON_EVERY = 50, 1200.0
BREAKOUT_SIZES = 300, 900
CROWD = 2000
"""Breakouts are spread by users of their own, or within hours everyone would be always active."""

_SUBJECTS = (
    "Runaway tram", "Harbour seal", "Library robot", "Giant pumpkin", "Weather balloon", "Talking parrot",
    "Lost submarine drone", "Museum cat", "Ice sculpture", "Brass band", "Solar ferry", "Escaped llama",
)  # fmt: skip
_DEEDS = (
    "brings traffic to a halt", "wins a surprise award", "draws a record crowd", "turns up after ten years",
    "splits opinion", "sets off a treasure hunt", "interrupts the mayor's speech", "gets its own postcode",
)  # fmt: skip
_PLACES = (
    "at the old pier", "on market day", "in the north quarter", "at dawn", "outside the observatory",
    "during the regatta", "on the ring road", "at the night market",
)  # fmt: skip


def demo_stream(start: float, first_breakout: float) -> Iterator[list[Event]]:
    """Sorted batches, without end."""
    words, rng = random.Random(SEED), np.random.default_rng(SEED)
    # The first ones have matured by the time the demo is live, so the model knows what to expect.
    lessons = (start + LESSON_EVERY * number for number in range(1, LESSONS + 1))
    breakouts = enumerate(itertools.chain(lessons, itertools.count(first_breakout, BREAKOUT_EVERY)))
    pending: list[Event] = []
    number, posted = next(breakouts)
    for events in simulate(SEED, start, None, USERS, POSTS_PER_USER_DAY):
        end = events[-1].time
        while posted <= end:
            pending += _breakout(rng, f"sim-breakout-{number}", posted)
            number, posted = next(breakouts)
        events += [event for event in pending if event.time <= end]
        pending = [event for event in pending if event.time > end]
        for event in events:
            if event.kind == "post":
                event.text = " ".join(map(words.choice, (_SUBJECTS, _DEEDS, _PLACES)))
        yield sorted(events, key=lambda event: event.time)


def _breakout(rng: np.random.Generator, name: str, posted: float) -> list[Event]:
    size = int(rng.integers(*BREAKOUT_SIZES))
    author, *reposters = (f"sim-crowd-{user}" for user in rng.choice(CROWD, size + 1, replace=False))
    followers = rng.lognormal(2.5, 1.2, size).astype(int).tolist()
    delays = (draw_delays(rng, size) / 1000).tolist()
    post = Event(time=posted, user=author, kind="post", id=name, followers=4 * size, simulated=True)
    return [post] + [
        Event(
            time=posted + delay,
            user=user,
            kind="repost",
            id=f"{name}-{user}",
            followers=count,
            target_user=author,
            root=name,
            simulated=True,
        )
        for user, count, delay in zip(reposters, followers, delays, strict=True)
    ]
