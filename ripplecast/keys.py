"""Ids as 64-bit hashes, which is how the store and the indexes hold them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

Key = bytes
Keys = NDArray[np.uint64]
NO_KEY = bytes(8)
_ODD = np.uint64(0x9E3779B97F4A7C15)

digest = xxh3_64_digest
"""The key of an id in UTF-8, for loops that cannot afford a call to `key`."""


def key(text: str) -> Key:
    return digest(text.encode())


def to_array(keys: Iterable[Key]) -> Keys:
    """Keys, or runs of them, as one array."""
    return np.frombuffer(b"".join(keys), "<u8")


def to_list(keys: Keys) -> list[Key]:
    listed: list[Key] = np.ascontiguousarray(keys).view("V8").tolist()
    return listed


def combine(first: Keys, second: Keys) -> Keys:
    """One key for each ordered pair."""
    return first * _ODD + second


def first_of_each(keys: Keys) -> NDArray[np.intp]:
    """Where each distinct key first stands, in order of key. `np.unique` takes four times as long."""
    order = np.argsort(keys)
    ordered, is_new = keys[order], np.ones(len(keys), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return order if is_new.all() else np.minimum.reduceat(order, np.flatnonzero(is_new))


def numbered(keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct keys as they appear. Gives where each first stands, and every key's number."""
    distinct, ranks = np.unique(keys, return_inverse=True)
    places, firsts = np.arange(len(keys)), np.full(len(distinct), len(keys))
    np.minimum.at(firsts, ranks, places)
    is_first = firsts[ranks] == places
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[firsts][ranks]


def partition_of(cascade: Key, partitions: int) -> int:
    return int.from_bytes(cascade) % partitions


def partitions_of(cascades: Keys, partitions: int) -> Keys:
    return cascades.byteswap() % np.uint64(partitions)
