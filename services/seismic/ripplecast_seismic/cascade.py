"""A cascade as it is stored.

Its record holds what is known of the post, its newest reposts, and bins of the earlier ones, so it
stays small. The earlier reposts themselves are in the cascade's archive, a list that only grows.
"""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from ripplecast import columns
from ripplecast.keys import Key, first_of_each
from ripplecast_models.cascades.bins import condensed, with_reposts
from ripplecast_models.cascades.kernel import COLUMNS, Floats

TABLE = "cascades"
UNKNOWN = columns.UNKNOWN
WITHDRAWN = 0
"""The user of a repost that was deleted or erased. It still counts against the platform's figure."""

REPOST = np.dtype(
    [("time", "<f8"), ("followers", "<i4"), ("reported", "<i4"), ("user", "<u8"), ("id", "<u8")]
)
Reposts = NDArray[np.void]

_MAX_RECENT_BYTES = 32 * REPOST.itemsize
# Bins of fewer reposts than this would take as much room as the reposts do.
_MAX_UNARCHIVED_BYTES = 128 * REPOST.itemsize
_FROM_THE_POST = -1.0


class Cascade(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    id: str
    first: float
    last: float
    """The times of its earliest and latest events within retention, deleted or not."""
    posted: float | None = None
    author: str | None = None
    text: str | None = None
    followers: int | None = None
    followers_at: float = _FROM_THE_POST
    """The time of the repost that gave the author's follower count."""
    simulated: bool = False
    lists_as_post: bool = False
    """False for a reply, quote or mention, which is kept in case it is reposted."""
    seen: int = 0
    recent: bytes = b""
    root_time: float | None = None
    reported: tuple[int, int] | None = None
    """The lowest and highest of the platform's own counts."""
    withdrawn: int = 0
    archived: bool = False
    archived_bins: bytes = b""
    unlabelled: bool = False
    """Its author was erased, so reposts may not give it a text again."""

    def note_post(self, time: float, author: str, is_post: bool, text: str | None, followers: int) -> bool:
        """Take in the original. False if it was known already."""
        if self.posted is not None and self.posted <= time:
            return False
        self.posted, self.author, self.lists_as_post = time, author, is_post
        if time < self.first:
            self.first = time
        elif time > self.last:
            self.last = time
        self.text = text or self.text
        if followers != UNKNOWN:
            self.followers, self.followers_at = followers, _FROM_THE_POST
        return True

    def note_reposts(
        self,
        first: float,
        last: float,
        root_time: float,
        followers_at: float,
        followers: int,
        lowest: int,
        highest: int,
        author: str | None,
        text: str | None,
    ) -> bool:
        """Take in what some reposts say of the original. True if they are the first to name the author.

        `root_time` and `followers_at` are infinite, and `highest` is UNKNOWN, where they say nothing.
        """
        if first < self.first:
            self.first = first
        if last > self.last:
            self.last = last
        if root_time < (math.inf if self.root_time is None else self.root_time):
            self.root_time = root_time
        # The earliest count, because an author gains followers as a post spreads.
        if followers_at != math.inf and (
            self.followers is None or (followers_at, followers) < (self.followers_at, self.followers)
        ):
            self.followers, self.followers_at = followers, followers_at
        if highest != UNKNOWN:
            known = self.reported or (lowest, highest)
            self.reported = min(known[0], lowest), max(known[1], highest)
        if self.text is None and not self.unlabelled:
            self.text = text
        if self.author is None and author is not None:
            self.author = author
            return True
        return False

    def recent_reposts(self) -> Reposts:
        return np.frombuffer(self.recent, REPOST)

    def bins(self) -> Floats:
        recent = self.recent_reposts()
        archived = np.frombuffer(self.archived_bins).reshape(-1, COLUMNS)
        return with_reposts(archived, recent["time"], recent["followers"])

    @property
    def full(self) -> bool:
        return len(self.recent) > (_MAX_RECENT_BYTES if self.archived else _MAX_UNARCHIVED_BYTES)

    def archive_recent(self) -> bytes:
        """Fold the recent reposts into the bins, and return them for the archive."""
        self.archived_bins, self.archived = condensed(self.bins()).tobytes(), True
        archived, self.recent = self.recent, b""
        return archived

    def trim(self, reposts: Reposts, cutoff: float) -> Reposts:
        """Forget the events before `cutoff`, but not when the post was made. Returns the reposts left."""
        kept: Reposts = reposts[reposts["time"] >= cutoff]
        self.first = float(kept["time"].min(initial=self.last))
        if self.posted is not None and self.posted >= cutoff:
            self.first = min(self.first, self.posted)
        counts = kept["reported"][kept["reported"] != UNKNOWN]
        self.reported = (int(counts.min()), int(counts.max())) if len(counts) else None
        return kept

    def recount(self, reposts: Reposts) -> None:
        """Start again from every repost, all of which go to the archive."""
        counted = counting(reposts)
        self.seen, self.withdrawn = len(counted), int(np.count_nonzero(reposts["user"] == WITHDRAWN))
        self.recent, self.archived_bins = counted.tobytes(), b""
        self.archive_recent()


decode_cascade = msgspec.msgpack.Decoder(Cascade).decode
encode_cascade = msgspec.msgpack.Encoder().encode


def archive_name(cascade: Key) -> str:
    return f"reposts:{cascade.hex()}"


def all_reposts(cascade: Cascade, archive: list[bytes]) -> Reposts:
    """Every repost once, in time order, in an array of its own."""
    reposts = np.frombuffer(b"".join([*archive, cascade.recent]), REPOST)
    # A reader may find a repost in both, if it was archived between the two reads.
    return in_time_order(reposts.take(first_of_each(reposts["id"])))


def in_time_order(reposts: Reposts) -> Reposts:
    """Ties go by the platform's count and then by id, so that the order of arrival leaves no mark."""
    reposts = reposts.take(np.argsort(reposts["time"]))
    if len(ties := np.flatnonzero(reposts["time"][1:] == reposts["time"][:-1])):
        tied = np.zeros(len(reposts), np.bool_)  # only these, as sorting by three columns is slow
        tied[ties] = tied[ties + 1] = True
        some = reposts.compress(tied)
        reposts[tied] = some.take(np.lexsort((some["id"], some["reported"], some["time"])))
    return reposts


def counting(reposts: Reposts) -> Reposts:
    """Of reposts in time order, each user's earliest that is not withdrawn."""
    earliest = np.sort(first_of_each(reposts["user"]))
    counted: Reposts = reposts.take(earliest[reposts["user"][earliest] != WITHDRAWN])
    return counted
