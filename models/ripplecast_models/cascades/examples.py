"""Cascades to learn from, and the strata of observed size by which they are sampled and judged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast_models.cascades.kernel import Floats

Ints = NDArray[np.int64]

STRATA = (0, 1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
"""The least observed size in each stratum."""
ALL = (1 << len(STRATA)) - 1
_BOUNDS = np.array(STRATA)


class Example(NamedTuple):
    """A cascade that was watched whole."""

    posted: float
    seconds: Floats
    """The ages of its reposts, sorted."""
    followers: Floats
    """Beside `seconds`. A negative count is unknown."""
    author_followers: float | None
    watched: float
    """Its age when it was read. It has matured if this is the horizon or more."""
    strata: int = ALL
    """Bit `i` is set if it was drawn from the cascades that reached `STRATA[i]` reposts.

    It teaches only those moments at which its observed size lies in such a stratum. Then being
    drawn says nothing about its future.
    """

    def size(self, age: float) -> int:
        return int(self.seconds.searchsorted(age, "right"))


def stratum_of(observed: ArrayLike) -> Ints:
    """The index in `STRATA` of each size."""
    return np.asarray(_BOUNDS.searchsorted(np.asarray(observed), "right") - 1)


def matured(examples: Sequence[Example], horizon: float) -> list[Example]:
    """Those with a final size, oldest first."""
    return sorted((each for each in examples if each.watched >= horizon), key=lambda each: each.posted)


def thinned(examples: Sequence[Example], most: int, seed: int = 0) -> list[Example]:
    """A uniform sample of at most `most` for each stratum, in their order."""
    reached = stratum_of([len(each.seconds) for each in examples])
    masks = np.array([each.strata for each in examples], np.int64) & ((2 << reached) - 1)
    shuffled = np.random.default_rng(seed).permutation(len(examples))
    for stratum in range(len(STRATA)):
        members = shuffled[masks[shuffled] >> stratum & 1 == 1]
        masks[members[most:]] &= ~(1 << stratum)
    return [each._replace(strata=mask) for each, mask in zip(examples, masks.tolist(), strict=True) if mask]
