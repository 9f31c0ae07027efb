"""What `learned` knows of a moment. Training and serving both come through here.

Every sum over the bins has a smooth weight, so a feature moves little with age or with condensing.
"""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ripplecast_models.cascades.kernel import COUNT, REACH, REACH_TIME, TIME, Floats
from ripplecast_models.cascades.moments import Moment
from ripplecast_models.cascades.seismic import Estimate

VERSION = "1"
"""Stored in each model. Change it with any feature, or with the meaning of the network's outputs."""
LATE, EARLY = 6, 4
WIDTH = 8 + 2 * LATE + EARLY


def features(moments: Sequence[Moment], estimates: Sequence[Estimate]) -> NDArray[np.float32]:
    rows = np.zeros((len(moments), WIDTH), np.float32)
    for row, (moment, estimate) in enumerate(zip(moments, estimates, strict=True)):
        _fill(
            rows,
            row,
            moment.bins,
            float(moment.posted),
            float(moment.age),
            -1.0 if moment.author_followers is None else float(moment.author_followers),
            estimate.remaining,
            -1.0 if estimate.infectiousness is None else estimate.infectiousness,
        )
    return rows


@njit(cache=True)
def _fill(
    rows: NDArray[np.float32],
    row: int,
    bins: Floats,
    posted: float,
    age: float,
    author_followers: float,
    seismic: float,
    infectiousness: float,
) -> None:
    span = max(age, 0.0) + 1.0
    reposts = reach = 0.0
    late, reach_late, early = np.zeros(LATE), np.zeros(LATE), np.zeros(EARLY)
    for each in range(len(bins)):
        count = bins[each, COUNT]
        reposts += count
        # Squaring a weight halves its time constant.
        weight = math.exp(-min(max(age - bins[each, TIME] + posted, 0.0) / span, 1.0))
        from_post = (math.exp(-1.0) / weight) ** 2
        for scale in range(LATE):
            late[scale] += count * weight
            weight *= weight
        for scale in range(EARLY):
            early[scale] += count * from_post
            from_post *= from_post
        if bins[each, REACH] > 0:
            reach += bins[each, REACH]
            weight = math.exp(-min(max(age - bins[each, REACH_TIME] + posted, 0.0) / span, 1.0))
            for scale in range(LATE):
                reach_late[scale] += bins[each, REACH] * weight
                weight *= weight

    out = rows[row]
    out[0] = math.log(span + 10)
    out[1] = math.log1p(reposts)
    out[2] = math.log((seismic + 1) / (reposts + 1) + 0.003)
    for scale in range(LATE):
        out[8 + scale] = math.log((late[scale] * 2**scale + 1) / (reposts + 1))
    for scale in range(EARLY):
        out[8 + LATE + scale] = math.log((early[scale] * 2 ** (scale + 1) + 1) / (reposts + 1))
    if author_followers >= 0:
        out[3] = 1
        out[4] = math.log1p(author_followers) - 9
    if infectiousness >= 0:
        audience = reach + author_followers + 1
        out[5] = 1
        out[6] = math.log((reach + 300) / (reposts + 1)) - 6
        out[7] = math.log(audience / (author_followers + 1))
        for scale in range(LATE):
            out[8 + LATE + EARLY + scale] = math.log1p(30 * reach_late[scale] * 2**scale / audience)
