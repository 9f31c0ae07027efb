"""Intervals and chances, from how a model erred on cascades that it had not seen.

For each age, stratum and span, a table gives the quantiles of `log(1 + actual)` from
`log(1 + forecast)`. Sizes are counts and are often 0, so each actual gets a uniform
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

_COUNT = len(LEVELS)
_SHAPE = (AGES, len(STRATA), len(SPANS), 2 * _COUNT + 1)
"""A cell is an offset for each level, a slope for each level, and its luck."""
_SMALL_STRATA = STRATA.index(10)
_MIDDLES = np.log1p([0, 1, *(1.7 * least for least in STRATA[2:])])
_THINNEST_TAIL = 2.0
_SLOPE_DOUBT, _STEEPEST = 10.0, 1.5
_NORMAL_80 = 2.563  # standard deviations from the 10th percentile to the 90th


def calibration_ages(horizon: float) -> Floats:
    return life_ages(np.linspace(0, 1, AGES), horizon)


def calibrate(cases: Cases, previous: bytes | None = None, enough: int = ENOUGH) -> bytes | None:
    """From forecasts at `calibration_ages`. A cell with too little evidence stays as it was."""
    table = np.full(_SHAPE, np.nan) if previous is None else read_table(previous)
    actual = np.log1p(cases.future + np.random.default_rng(0).random((len(cases.future), 1)))
    forecast, strata = np.log1p(cases.values), stratum_of(cases.observed)
    for slot, span in np.ndindex(AGES, len(SPANS)):
        rows = np.flatnonzero((cases.slot == slot) & ~np.isnan(actual[:, span]))
        rows = rows[np.argsort(strata[rows], kind="stable")]
        starts = strata[rows].searchsorted(np.arange(len(STRATA) + 1)).tolist()
        for stratum in range(len(STRATA)):
            pool = rows[_pool(starts, stratum, enough)]
            if len(pool) >= FEWEST:
                small = stratum < _SMALL_STRATA
                table[slot, stratum, span] = _cell(forecast[pool, span], actual[pool, span], small)
    return None if np.isnan(table).all() else table.astype("<f4").tobytes()


def filled(calibration: bytes | None, spare: bytes | None) -> bytes | None:
    """With the cells of `spare` where it has none."""
    if calibration is None or spare is None:
        return calibration or spare
    table = read_table(calibration)
    return np.where(np.isnan(table), read_table(spare), table).astype("<f4").tobytes()


def _pool(starts: list[int], stratum: int, enough: int) -> slice:
    """The stratum's rows and, if they are few, its neighbours'. Tiny cascades say nothing of larger ones."""
    for reach in range(len(STRATA)):
        first = starts[max(stratum - reach, min(stratum, _SMALL_STRATA))]
        last = starts[min(stratum + reach + 1, len(STRATA))]
        if last - first >= enough:
            break
    return slice(first, last)


def _cell(forecast: Floats, actual: Floats, small: bool) -> Floats:
    slopes = _slopes(forecast, actual) if small else np.ones(_COUNT)
    luck = 0.0 if small else _luck(forecast, actual)
    errors = np.sort((actual - slopes[:, None] * forecast) / np.sqrt(1 + luck * np.exp(-forecast)))
    # A new case falls below the k-th of n with chance k / (n + 1).
    ranks = np.clip(np.array(LEVELS) * (len(actual) + 1) - 1, 0, len(actual) - 1)
    below, above = (errors[np.arange(_COUNT), side(ranks).astype(int)] for side in (np.floor, np.ceil))
    return np.concatenate([below + (above - below) * (ranks % 1), slopes, [luck]])


def _slopes(forecast: Floats, actual: Floats) -> Floats:
    """A forecast from a few reposts may say little, so each quantile follows it only as it did here."""
    lower, _, upper = np.array_split(np.argsort(forecast, kind="stable"), 3)
    run = forecast[upper].mean() - forecast[lower].mean()
    rise = np.subtract(*(_quantiles(actual[third]) for third in (upper, lower)))
    # Where the forecasts hardly differ, the rise is noise, and the slope stays near 1.
    doubt = _SLOPE_DOUBT / len(actual)
    slopes: Floats = np.clip((rise * run + doubt) / (run * run + doubt), 0, _STEEPEST)
    return slopes


def _luck(forecast: Floats, actual: Floats) -> float:
    """Poisson noise at a forecast of 0, as a multiple of the other variance. It fades as they grow."""
    quantiles = _quantiles(actual - forecast)
    variance = ((quantiles[HIGH] - quantiles[LOW]) / _NORMAL_80) ** 2
    return float(1 / max(variance - np.exp(-forecast).mean(), variance / 4, 0.02))


def _quantiles(values: Floats) -> Floats:
    return np.sort(values)[[int(level * len(values)) for level in LEVELS]]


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
    bounds, quantiles = np.full((rows, 2, spans), np.nan), np.full((rows, _COUNT), np.nan)
    blend = np.empty(_COUNT)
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
                for level in range(_COUNT):
                    quantiles[row, level] = blend[level]
            # A shorter span brings no more than a longer one.
            low = min(low, np.floor(math.expm1(blend[LOW])))
            high = min(high, np.floor(math.expm1(blend[HIGH])))
            bounds[row, 0, span], bounds[row, 1, span] = min(low, forecast), max(high, forecast)
    return bounds, quantiles


@njit(cache=True)
def _blend(table: Floats, slot: float, stratum: float, span: int, forecast: float, blend: Floats) -> bool:
    """Mix the four cells around a point into `blend`. False if the nearest has no evidence."""
    if np.isnan(table[int(slot + 0.5), int(stratum + 0.5), span, 0]):
        return False
    blend[:] = 0.0
    total, centre = 0.0, math.log1p(forecast)
    for near_slot in range(int(slot), min(int(slot) + 2, AGES)):
        for near_stratum in range(int(stratum), min(int(stratum) + 2, len(_MIDDLES))):
            cell = table[near_slot, near_stratum, span]
            if not np.isnan(cell[0]):
                weight = (1 - abs(slot - near_slot)) * (1 - abs(stratum - near_stratum))
                total += weight
                scale = math.sqrt(1 + max(cell[-1], 0.0) / (1 + forecast))
                for level in range(_COUNT):
                    blend[level] += weight * (cell[_COUNT + level] * centre + cell[level] * scale)
    for level in range(_COUNT):
        blend[level] = max(blend[level] / total, blend[level - 1] if level else 0.0)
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
