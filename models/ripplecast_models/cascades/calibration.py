"""Intervals and chances, from how a model erred on cascades that it had not seen.

For each age, stratum and span, a table holds the quantiles of `log(1 + actual)` about
`slope * log(1 + forecast)`. Sizes are counts and are often 0, so each actual gets a uniform
fraction added: its quantiles are then smooth, and rounding one down gives the count's own.
"""

import math
from bisect import bisect

import numpy as np
from numba import njit

from ripplecast_models.cascades.examples import STRATA, stratum_of
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import SPANS, Cases, life_ages
from ripplecast_models.errors import ModelError

LEVELS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
LOW, HIGH = LEVELS.index(0.1), LEVELS.index(0.9)
AGES = 20
FEWEST = 30
"""With fewer cascades than this, a cell gives no interval."""
ENOUGH = 150
"""With fewer than this, a cell borrows from the strata beside it."""

_SLOPE = len(LEVELS)
_SHAPE = (AGES, len(STRATA), len(SPANS), len(LEVELS) + 1)
_SMALL_STRATA = STRATA.index(10)
_MIDDLES = np.log1p([0, 1, *(1.7 * least for least in STRATA[2:])])
_THINNEST_TAIL = 2.0


def calibration_ages(horizon: float) -> Floats:
    return life_ages(np.linspace(0, 1, AGES), horizon)


def calibrate(cases: Cases, previous: bytes | None = None) -> bytes | None:
    """From forecasts at `calibration_ages`. A cell with too little evidence stays as it was."""
    table = np.full(_SHAPE, np.nan) if previous is None else read_table(previous)
    actual = np.log1p(cases.future + np.random.default_rng(0).random((len(cases.future), 1)))
    forecast, strata = np.log1p(cases.values), stratum_of(cases.observed)
    for slot, span in np.ndindex(AGES, len(SPANS)):
        rows = np.flatnonzero((cases.slot == slot) & ~np.isnan(actual[:, span]))
        rows = rows[np.argsort(strata[rows], kind="stable")]
        starts = strata[rows].searchsorted(np.arange(len(STRATA) + 1)).tolist()
        for stratum in range(len(STRATA)):
            pool = rows[_pool(starts, stratum)]
            if len(pool) >= FEWEST:
                small = stratum < _SMALL_STRATA
                table[slot, stratum, span] = _cell(forecast[pool, span], actual[pool, span], small)
    return None if np.isnan(table).all() else table.astype("<f4").tobytes()


def _pool(starts: list[int], stratum: int) -> slice:
    """The stratum's rows and, if they are few, its neighbours'. Tiny cascades say nothing of larger ones."""
    for reach in range(len(STRATA)):
        first = starts[max(stratum - reach, min(stratum, _SMALL_STRATA))]
        last = starts[min(stratum + reach + 1, len(STRATA))]
        if last - first >= ENOUGH:
            break
    return slice(first, last)


def _cell(forecast: Floats, actual: Floats, small: bool) -> Floats:
    slope = 1.0
    if small:
        # A forecast from a few reposts may say little, and then the interval should not follow it.
        spread = forecast - forecast.mean()
        slope = min(max((spread @ actual + 0.1) / (spread @ spread + 0.1), 0.0), 1.0)
    errors = np.sort(actual - slope * forecast)
    # A new case falls below the k-th of n with chance k / (n + 1).
    ranks = np.array(LEVELS) * (len(errors) + 1) - 1
    return np.append(np.interp(ranks, np.arange(len(errors)), errors), slope)


def read_table(calibration: bytes) -> Floats:
    if len(calibration) != 4 * math.prod(_SHAPE):
        raise ModelError("the model is corrupt: its calibration has the wrong size")
    table = np.frombuffer(calibration, "<f4").reshape(_SHAPE).astype(np.float64)
    if (np.abs(table) > 100).any():
        raise ModelError("the model is corrupt: its calibration is out of range")
    return table


@njit(cache=True)
def spread(table: Floats, places: Floats, observed: Floats, remaining: Floats) -> tuple[Floats, Floats]:
    """The low and high of each span, and the last span's quantiles. NaN where there is no evidence."""
    rows, spans = remaining.shape
    bounds, quantiles = np.full((rows, 2, spans), np.nan), np.full((rows, _SLOPE), np.nan)
    blend = np.empty(_SLOPE)
    for row in range(rows):
        low = high = np.inf
        size, stratum = math.log1p(observed[row]), 0
        while stratum < len(_MIDDLES) - 2 and size >= _MIDDLES[stratum + 1]:
            stratum += 1
        across = min((size - _MIDDLES[stratum]) / (_MIDDLES[stratum + 1] - _MIDDLES[stratum]), 1.0)
        for span in range(spans - 1, -1, -1):
            forecast = remaining[row, span]
            if not _blend(table, places[row] * (AGES - 1), stratum + across, span, forecast, blend):
                continue
            if span == spans - 1:
                for level in range(_SLOPE):
                    quantiles[row, level] = blend[level]
            # A shorter span brings no more than a longer one.
            low = min(low, np.floor(math.expm1(blend[LOW])))
            high = min(high, np.floor(math.expm1(blend[HIGH])))
            bounds[row, 0, span], bounds[row, 1, span] = min(low, forecast), max(high, forecast)
    return bounds, quantiles


@njit(cache=True)
def _blend(table: Floats, slot: float, stratum: float, span: int, forecast: float, blend: Floats) -> bool:
    """Mix the four cells around a point into `blend`. False if the nearest has no evidence."""
    if np.isnan(table[int(slot + 0.5), int(stratum + 0.5), span, _SLOPE]):
        return False
    blend[:] = 0.0
    total, centre = 0.0, math.log1p(forecast)
    for near_slot in range(int(slot), min(int(slot) + 2, AGES)):
        for near_stratum in range(int(stratum), min(int(stratum) + 2, len(_MIDDLES))):
            cell = table[near_slot, near_stratum, span]
            if not np.isnan(cell[_SLOPE]):
                weight = (1 - abs(slot - near_slot)) * (1 - abs(stratum - near_stratum))
                total += weight
                for level in range(_SLOPE):
                    blend[level] += weight * (cell[_SLOPE] * centre + cell[level])
    for level in range(_SLOPE):
        blend[level] = max(blend[level] / total, 0.0)
    return True


def chance_above(quantiles: list[float], more: float) -> float:
    """The chance of more than `more` reposts, which is 0 or more. Past the last level, a power law."""
    point = math.log1p(float(np.floor(more)) + 1)
    after = bisect(quantiles, point)
    if after == len(LEVELS):
        fall = math.log((1 - LEVELS[HIGH]) / (1 - LEVELS[-1]))
        exponent = fall / max(quantiles[-1] - quantiles[HIGH], fall / _THINNEST_TAIL)
        return (1 - LEVELS[-1]) * math.exp(-exponent * (point - quantiles[-1]))
    below, level = (quantiles[after - 1], LEVELS[after - 1]) if after else (0.0, 0.0)
    return 1 - level - (LEVELS[after] - level) * (point - below) / (quantiles[after] - below)
