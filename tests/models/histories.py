"""Made-up histories for the user models."""

from pathlib import Path

import numpy as np

from ripplecast_models.users import History, Hour

RELEASED = Path(__file__).parent / "released"
"""Model files of earlier releases, trained on these histories."""


def from_hours(active, reacted, window_hours=1, edges=None, users=None):
    """From [hours, users] flags, and [user, target] pairs by hour."""
    hours = [
        Hour(
            np.flatnonzero(were_active).astype(np.int32),
            np.flatnonzero(did_react).astype(np.int32),
            np.array((edges or {}).get(at, []), np.int32).reshape(-1, 2),
        )
        for at, (were_active, did_react) in enumerate(zip(active, reacted, strict=True))
    ]
    users = users or [f"u{number:05}" for number in range(active.shape[1])]
    return History(users, hours, window_hours, np.ones(len(hours) // window_hours, bool))


def written(*users):
    """From one string a user and one letter a window: r reacted, p only posted, . idle."""
    letters = np.array([list(user) for user in users]).T
    return from_hours(letters != ".", letters == "r")


def drawn(windows=30, users=100, keenest=1.0, window_hours=1, seed=1):
    """Each user has a steady rate of their own, and aims each reaction at anyone."""
    rng = np.random.default_rng(seed)
    shape = windows * window_hours, users
    active = rng.random(shape) < rng.uniform(0, keenest / window_hours, users)
    reacted = active & (rng.random(shape) < 0.8)
    edges = {
        at: [(user, rng.integers(users)) for user in np.flatnonzero(row)] for at, row in enumerate(reacted)
    }
    return from_hours(active, reacted, window_hours, edges)
