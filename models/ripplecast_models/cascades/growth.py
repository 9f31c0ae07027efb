"""What the network's outputs mean, and how wrong they are.

The outputs correct the shape of SEISMIC's kernel. The last scales the reposts due by the horizon,
so the forecast falls to 0 there by itself. The others shift the odds that one of those reposts
comes within each time ahead, so none exceeds the final size.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import FINAL

LIMIT = 15.0
WIDTH = 0.1
SIZE = 1.0
SHORT = 0.3


@njit(cache=True)
def remaining(outputs: NDArray[np.float32], observed: Floats, due: Floats) -> Floats:
    """Reposts to come over each span. `due` is the kernel's share for each."""
    result = np.zeros(due.shape)
    for row in range(len(due)):
        whole = due[row, FINAL]
        if whole > 0:
            total = (observed[row] + 1) * whole * math.exp(min(max(outputs[row, FINAL], -LIMIT), LIMIT))
            result[row, FINAL], share = total, 0.0
            for span in range(FINAL):
                within = due[row, span] * math.exp(min(max(outputs[row, span], -LIMIT), LIMIT))
                share = max(share, within / (within + (whole - due[row, span])))
                result[row, span] = total * share
    return result


def gradient(outputs: NDArray[np.float32], observed: Floats, due: Floats, future: Floats) -> Floats:
    """The slope of the loss in each output."""
    forecast = remaining(outputs, observed, due)
    base = SIZE * observed[:, None] + 1
    error = np.log((base + forecast) / (base + future))
    slope: Floats = error / np.sqrt(error * error + 0.02**2) * forecast / (base + forecast)
    slope[:, :FINAL] *= SHORT * (1 - forecast[:, :FINAL] / np.maximum(forecast[:, FINAL:], 1e-300))
    return slope
