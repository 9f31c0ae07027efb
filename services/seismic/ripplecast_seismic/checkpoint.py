"""How far the seismic worker has got in a partition."""

import msgspec

from ripplecast.checkpoints import Checkpoint, Offsets, cell_name
from ripplecast.store import Store
from ripplecast_seismic.coverage import read_coverage


class SeismicCheckpoint(Checkpoint):
    days: set[int] = set()
    """The days that the journal holds."""
    reflects: Offsets = msgspec.field(default_factory=Offsets)
    """Forecasts, the clock and the ranking reflect every event before these offsets."""


def read_reflected(store: Store) -> list[Offsets]:
    """For each partition that has been worked on. It needs no answer from the log."""
    cells = store.cells([cell_name("seismic", partition) for partition in sorted(read_coverage(store))])
    return [SeismicCheckpoint.load(cell).reflects for cell in cells]
