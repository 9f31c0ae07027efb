"""A summary of a cascade's reposts whose size does not grow with the cascade."""

import numpy as np

from ripplecast_models.cascades import kernel
from ripplecast_models.cascades.kernel import COLUMNS, COUNT, TIME, Floats, with_reposts

__all__ = ["NO_BINS", "condensed", "with_reposts"]

NO_BINS: Floats = np.empty((0, COLUMNS))


def condensed(bins: Floats) -> Floats:
    """A few hundred bins at most, good for any forecast from the newest repost on."""
    if not len(bins):
        return bins
    ordered = bins[np.argsort(bins[:, TIME], kind="stable")]
    return ordered[: kernel.merge(ordered, ordered[:, COUNT].sum())]
