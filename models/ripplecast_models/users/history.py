"""What user models learn from: who was active, who reacted, and to whom, hour by hour."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Places = NDArray[np.int32]
"""Positions in a list of users."""


@dataclass(frozen=True, eq=False)
class Hour:
    """`active` and `reacted` ascend, and whoever reacted is active. `edges` is distinct [user, target]."""

    active: Places = field(default_factory=lambda: np.empty(0, np.int32))
    reacted: Places = field(default_factory=lambda: np.empty(0, np.int32))
    edges: Places = field(default_factory=lambda: np.empty((0, 2), np.int32))

    def renumbered(self, new_place: Places) -> "Hour":
        """Those whose new place is -1 are left out."""
        active, reacted, edges = map(new_place.take, (self.active, self.reacted, self.edges))
        edges = edges.compress(np.minimum(edges[:, 0], edges[:, 1]) >= 0, axis=0)
        return Hour(np.sort(active[active >= 0]), np.sort(reacted[reacted >= 0]), edges)


@dataclass(frozen=True, eq=False)
class History:
    """Consecutive windows, oldest first, of users in order of id.

    `complete` has one value a window: one that the stream only partly covers can be an input, but is
    never a label.
    """

    users: list[str]
    hours: Sequence[Hour]
    window_hours: int
    complete: Flags

    def __post_init__(self) -> None:
        if self.window_hours < 1 or len(self.hours) != self.windows * self.window_hours:
            raise ValueError("the hours must fill one whole window for each value of complete")

    @property
    def windows(self) -> int:
        return len(self.complete)

    @property
    def labels(self) -> list[int]:
        """The windows to learn from: complete, and with a window before them."""
        return [window for window in range(1, self.windows) if self.complete[window]]

    def active(self, window: int) -> Flags:
        """Who was active in a window. Nobody was before the first."""
        return self._flags([hour.active for hour in self._hours_of(window)])

    def reacted(self, window: int) -> Flags:
        return self._flags([hour.reacted for hour in self._hours_of(window)])

    @cached_property
    def first_active(self) -> NDArray[np.int32]:
        """Each user's first active window, or `windows` if they have none."""
        first = np.full(len(self.users), self.windows, np.int32)
        for at in reversed(range(len(self.hours))):
            first[self.hours[at].active] = at // self.window_hours
        return first

    def before(self, window: int) -> Self:
        """All that was known when `window` opened."""
        return replace(self, hours=self.hours[: window * self.window_hours], complete=self.complete[:window])

    def only(self, chosen: Flags) -> Self:
        """The history of the `chosen` users, with the edges among them."""
        new_place = np.where(chosen, np.cumsum(chosen) - 1, -1).astype(np.int32)
        users = [self.users[place] for place in np.flatnonzero(chosen)]
        return replace(self, users=users, hours=[hour.renumbered(new_place) for hour in self.hours])

    def _hours_of(self, window: int) -> Sequence[Hour]:
        return (
            self.hours[window * self.window_hours : (window + 1) * self.window_hours] if window >= 0 else ()
        )

    def _flags(self, marked: list[Places]) -> Flags:
        flags = np.zeros(len(self.users), np.bool_)
        for some in marked:
            flags[some] = True
        return flags


def places(users: list[str], among: list[str]) -> Places:
    """Where each of `users` stands in `among`, or -1."""
    if users == among:
        return np.arange(len(users), dtype=np.int32)
    place = {user: at for at, user in enumerate(among)}
    return np.fromiter((place.get(user, -1) for user in users), np.int32, len(users))
