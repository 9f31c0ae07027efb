"""What a batch's reposts say of their originals, reduced to one account for each cascade."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ripplecast.columns import AUTHOR, TEXT, UNKNOWN, Columns, Flags, Labels
from ripplecast.events import MAX_COUNT

Account = tuple[float, float, float, float, int, int, int, str | None, str | None]
"""The arguments of `Cascade.note_reposts`."""


def accounts(reposts: Columns, cascades: NDArray[np.intp], count: int) -> Iterator[Account]:
    """`cascades` numbers each repost's cascade, and uses every number below `count`."""

    def reduced(by: np.ufunc, values: NDArray[Any], empty: float, where: Flags | slice) -> NDArray[Any]:
        result = np.full(count, empty, values.dtype)
        by.at(result, cascades[where], values[where])
        return result

    def first_label(part: int, given: Flags) -> Labels:
        """If no repost gives this part of the label, then any of them has it as None."""
        places = np.arange(len(reposts)) + np.where(given, 0, len(reposts))
        return reposts.labels_at(part, reduced(np.minimum, places, 2 * len(reposts), every) % len(reposts))

    every = slice(None)
    times, followers, reported = reposts["time"], reposts["root_followers"], reposts["root_reposts"]
    known = followers != UNKNOWN
    followers_at = reduced(np.minimum, times, np.inf, known)
    columns = (
        reduced(np.minimum, times, np.inf, every),
        reduced(np.maximum, times, -np.inf, every),
        reduced(np.minimum, reposts["root_time"], np.inf, every),
        followers_at,
        reduced(np.minimum, followers, MAX_COUNT, known & (times == followers_at[cascades])),
        reduced(np.minimum, reported, MAX_COUNT, reported != UNKNOWN),
        reduced(np.maximum, reported, UNKNOWN, every),
        first_label(AUTHOR, reposts["target_user"] != 0),
        first_label(TEXT, reposts["has_text"]),
    )
    return zip(*(column.tolist() for column in columns), strict=True)
