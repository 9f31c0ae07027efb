"""The reposters who carried a cascade furthest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ripplecast.activity import read_index, read_users
from ripplecast.keys import Key, key, to_list
from ripplecast.store import Store
from ripplecast.times import HOUR
from ripplecast_seismic.cascade import UNKNOWN, Reposts, counting
from ripplecast_seismic.queries import CascadeQueries


@dataclass
class Amplifier:
    user: str | None
    followers: int | None
    share: float | None
    age: float


@dataclass
class Amplifiers:
    id: str
    ranked_by: Literal["followers", "time"]
    total: int
    amplifiers: list[Amplifier]


def find_amplifiers(store: Store, cascade_id: str, limit: int) -> Amplifiers | None:
    """Those with the most followers. Where counts are equal or unknown, the earliest come first."""
    queries = CascadeQueries(store)
    assessment = queries.assess([key(cascade_id)]).get(key(cascade_id))
    if assessment is None:
        return None
    reposts = counting(queries.reposts(assessment))
    reposts = reposts[reposts["time"] <= assessment.now]
    known = reposts["followers"][reposts["followers"] != UNKNOWN]
    reach = int(known.sum(dtype=np.int64))
    top = reposts[np.argsort(-reposts["followers"], kind="stable")[:limit]]
    names = _names(store, top)
    amplifiers = [
        Amplifier(
            user=names.get(user),
            followers=None if followers == UNKNOWN else followers,
            share=followers / reach if reach and followers != UNKNOWN else None,
            age=max(time - assessment.posted, 0.0),
        )
        for user, followers, time in zip(
            to_list(top["user"]), top["followers"].tolist(), top["time"].tolist(), strict=True
        )
    ]
    return Amplifiers(cascade_id, "followers" if len(known) else "time", len(reposts), amplifiers)


def _names(store: Store, reposts: Reposts) -> dict[Key, str]:
    """A repost holds only its user's hash. The name is among those who reacted in that hour."""
    wanted, slots = set(to_list(reposts["user"])), read_index(store)
    names: dict[Key, str] = {}
    for hour in set((reposts["time"] // HOUR).tolist()):
        _, reacted = read_users(store, [slot for slot in slots if slot.hour == hour])
        names.update((hashed, user) for user in reacted if (hashed := key(user)) in wanted)
        if len(names) == len(wanted):
            break
    return names
