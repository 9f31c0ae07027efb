"""The stretch of the stream that a partition's cascades were drawn from."""

import msgspec

from ripplecast.checkpoints import Gap
from ripplecast.errors import RipplecastError
from ripplecast.silences import Silence
from ripplecast.store import Store, Writes

_TABLE = "coverage"


class Coverage(msgspec.Struct):
    partitions: int
    horizon: float
    clock: float | None = None
    silences: list[Silence] = []
    cutoff: float = 0.0
    """Events before this have expired."""
    gaps: list[Gap] = []


_decode = msgspec.msgpack.Decoder(Coverage).decode


def read_coverage(store: Store) -> dict[int, Coverage]:
    return {int(partition): _decode(value) for partition, value in store.table(_TABLE).items()}


def read_clock(store: Store) -> float | None:
    """The clock of the partition that is furthest behind."""
    return min((each.clock for each in read_coverage(store).values() if each.clock is not None), default=None)


def read_horizon(store: Store) -> float | None:
    """The seismic worker's, once one has run."""
    return next((coverage.horizon for coverage in read_coverage(store).values()), None)


def write_coverage(partition: int, coverage: Coverage, writes: Writes) -> None:
    writes.puts[_TABLE][b"%d" % partition] = msgspec.msgpack.encode(coverage)


def check_partitions(coverages: dict[int, Coverage], partitions: int) -> None:
    for coverage in coverages.values():
        if coverage.partitions != partitions:
            raise RipplecastError(
                f"the reposts topic has {partitions} partitions, but cascades are stored for"
                f" {coverage.partitions}; make it again with that many, or start a new RIPPLECAST_NAMESPACE"
            )
