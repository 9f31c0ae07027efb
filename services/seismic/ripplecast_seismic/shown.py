"""Remembers which cascades a reader has been shown, so that any replica can serve their next page.

A short list of keys travels in the bookmark itself. A longer one is stored under its digest, and
the oldest make way for new ones.
"""

import contextlib
import random
import time
from collections.abc import Set

import msgspec
from xxhash import xxh3_128_hexdigest

from ripplecast.errors import Stale, Unavailable
from ripplecast.keys import Key, to_array, to_list
from ripplecast.store import Store, Writes

MAX_CARRIED = 100
MAX_STORED_LISTS = 1000
MAX_STORED_BYTES = 16 * 2**20

_TABLE, _INDEX = "shown", "shown-index"
_ATTEMPTS, _LONGEST_PAUSE = 20, 0.02
_decode_index = msgspec.msgpack.Decoder(list[tuple[str, int]]).decode


class Bookmark(msgspec.Struct, array_like=True):
    keys: bytes = b""
    digest: str = ""


def remember(store: Store, shown: Set[Key]) -> Bookmark:
    keys = b"".join(sorted(shown))
    if len(shown) <= MAX_CARRIED:
        return Bookmark(keys)
    digest = xxh3_128_hexdigest(keys)
    # A full store still serves this page. The bookmark is then one that has expired.
    with contextlib.suppress(Unavailable):
        for _ in range(_ATTEMPTS):
            try:
                _file(store, digest, keys)
                break
            except Stale:
                time.sleep(random.uniform(0, _LONGEST_PAUSE))
    return Bookmark(digest=digest)


def recall(store: Store, bookmark: Bookmark) -> set[Key] | None:
    """None if it has expired."""
    keys = store.fields(_TABLE, [bookmark.digest.encode()])[0] if bookmark.digest else bookmark.keys
    return None if keys is None or len(keys) % 8 else set(to_list(to_array([keys])))


def _file(store: Store, digest: str, keys: bytes) -> None:
    (stored,) = store.cells([_INDEX])
    index = _decode_index(stored) if stored else []
    entry = digest, len(keys)
    if entry in index[-(MAX_STORED_LISTS // 10) :]:
        return  # a page that is polled costs no write
    index = [*(each for each in index if each != entry), entry]
    writes = Writes()
    writes.puts[_TABLE][digest.encode()] = keys
    while len(index) > 1 and (
        len(index) > MAX_STORED_LISTS or sum(size for _, size in index) > MAX_STORED_BYTES
    ):
        writes.removals[_TABLE].append(index.pop(0)[0].encode())
    store.commit(_INDEX, stored, msgspec.msgpack.encode(index), writes)
