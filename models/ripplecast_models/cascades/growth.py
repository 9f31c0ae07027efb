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
SHARE_OF_OBSERVED = 0.3
"""Errors are logs of the reposts to come plus this much of those seen, so that late ages still teach."""
ROUNDING = 0.02
WEIGHT_OF_SHORT_SPANS = 0.3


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


def gradient(
    outputs: NDArray[np.float32], observed: Floats, due: Floats, future: Floats, tolerance: Floats
) -> Floats:
    """The loss's slope in each output.

    The loss is the absolute log error, rounded at 0. A miss of the size by much more than
    `tolerance` pulls less, since the median error does not care how far off it is.
    """
    forecast, seen = remaining(outputs, observed, due), observed[:, None]
    base = SHARE_OF_OBSERVED * seen + 1
    error = np.log((base + forecast) / (base + future))
    miss = np.log((seen + 1 + forecast) / (seen + 1 + future)) / tolerance[:, None]
    slope: Floats = error / np.hypot(error, ROUNDING) / (1 + miss * miss) * forecast / (base + forecast)
    shares = forecast[:, :FINAL] / np.maximum(forecast[:, FINAL:], 1e-300)
    slope[:, :FINAL] *= WEIGHT_OF_SHORT_SPANS * (1 - shares)
    return slope
