"""Reads files as a log of who was active, for the commands about users."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from ripplecast.clock import MAX_STEP, USERS_TO_CONFIRM
from ripplecast.errors import RipplecastError
from ripplecast.events import Event
from ripplecast.times import instant
from ripplecast_cli.reading import read_files
from ripplecast_cli.terminal import note

STRAY_SHARE = 0.01


def read_activity(paths: Sequence[Path]) -> list[Event]:
    """The posts and reactions, in order of time. There is at least one."""
    events = [event for event in read_files(paths).parsed.events if event.kind != "delete"]
    if not events:
        raise RipplecastError("there are no posts or reactions; give events with a time, a user and a kind")
    events, strays = _split_strays(events)
    if strays:
        note(
            f"stray dates left out: {len(strays):,}, such as {instant(strays[0].time):%Y-%m-%d}; "
            f"the log runs from {instant(events[0].time):%Y-%m-%d} to {instant(events[-1].time):%Y-%m-%d}"
        )
    return events


def _split_strays(events: list[Event]) -> tuple[list[Event], list[Event]]:
    """Of events in order of time: the log, and the few far before or after it that no clock would believe."""
    steps = np.flatnonzero(np.diff([event.time for event in events]) > MAX_STEP) + 1
    sound = [
        (start, end)
        for start, end in pairwise([0, *steps.tolist(), len(events)])
        if end - start >= STRAY_SHARE * len(events)
        or len({event.user for event in events[start:end]}) >= USERS_TO_CONFIRM
    ] or [(0, len(events))]
    start, end = sound[0][0], sound[-1][1]
    return events[start:end], events[:start] + events[end:]
