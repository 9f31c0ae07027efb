"""A cascade model as it is stored, and serving it."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec
import numpy as np

from ripplecast_models.cascades import features, growth, kernel
from ripplecast_models.cascades.calibration import chance_above, read_table, spread
from ripplecast_models.cascades.kernel import Floats
from ripplecast_models.cascades.moments import AHEAD, FINAL, SPANS, Moment, life_places
from ripplecast_models.cascades.seismic import PAPER, Constants, Estimate
from ripplecast_models.errors import ModelError

if TYPE_CHECKING:
    from ripplecast_models.runtime import Regressor

__all__ = ["AHEAD", "CascadeModel", "Forecaster", "Moment", "Outlook", "plain"]

Bounds = tuple[float | None, ...]
_UNKNOWN: Bounds = (None,) * len(SPANS)
_NOTHING = (0.0,) * len(SPANS)


class CascadeModel(msgspec.Struct, frozen=True):
    """With only a horizon, this is SEISMIC as the paper has it, with no intervals."""

    horizon: float
    onnx: bytes | None = None
    constants: Constants | None = None
    """SEISMIC's kernel and α, fitted to the user's cascades."""
    floor: int = 0
    """It learned from cascades chosen for reaching this size, so smaller ones get the paper's SEISMIC."""
    calibration: bytes | None = None
    calibration_below_floor: bytes | None = None


class Outlook(NamedTuple):
    """Reposts to come in each time of `AHEAD` and, last, by the horizon."""

    estimate: Estimate
    """By the paper's constants, whichever model gave the rest."""
    model: str
    remaining: tuple[float, ...]
    low: Bounds = _UNKNOWN
    high: Bounds = _UNKNOWN
    quantiles: Floats | None = None

    def chance(self, more: float) -> float | None:
        """The probability of more than `more` further reposts by the horizon, if it is calibrated."""
        if self.high[FINAL] is None:
            return None
        if more < 0:
            return 1.0
        return 0.0 if self.quantiles is None else chance_above(self.quantiles.tolist(), more)


class Forecaster:
    """Nothing in it changes once it is made, so threads may share it."""

    def __init__(self, model: CascadeModel, device: Literal["cpu", "cuda"] = "cpu") -> None:
        _check(model)
        self.model = model
        self._horizon = float(model.horizon)
        self._network = None if model.onnx is None else _load(model.onnx, self._horizon, device)
        self._table = None if model.calibration is None else read_table(model.calibration)
        self._below_floor = None
        if model.floor:
            self._below_floor = Forecaster(
                CascadeModel(model.horizon, calibration=model.calibration_below_floor)
            )

    def outlooks(self, moments: Sequence[Moment]) -> list[Outlook]:
        """A partial cascade is unlike any example, so it gets the paper's SEISMIC and no interval."""
        outlooks: dict[int, Outlook] = {}
        groups: dict[Forecaster, list[int]] = {}
        for index, moment in enumerate(moments):
            if moment.age >= self._horizon:
                outlooks[index] = self._finished(moment)
            else:
                groups.setdefault(self._forecaster_of(moment), []).append(index)
        for forecaster, indices in groups.items():
            outlooks.update(zip(indices, forecaster._growing([moments[i] for i in indices]), strict=True))
        return [outlooks[index] for index in range(len(moments))]

    def remaining(self, moments: Sequence[Moment]) -> Floats:
        """The model's own forecast over each span, whatever its floor."""
        return self._remaining(moments, [moment.estimate(self._horizon) for moment in moments])

    def _forecaster_of(self, moment: Moment) -> "Forecaster":
        if moment.watched < math.inf:
            return plain(self._horizon)
        return self._below_floor if self._below_floor and moment.reposts < self.model.floor else self

    def _finished(self, moment: Moment) -> Outlook:
        estimate = moment.estimate(self._horizon)
        server = self._forecaster_of(moment)
        bounds = _UNKNOWN if server._table is None else _NOTHING
        return Outlook(estimate, "learned" if server._network else estimate.model, _NOTHING, bounds, bounds)

    def _growing(self, moments: Sequence[Moment]) -> list[Outlook]:
        estimates = [moment.estimate(self._horizon) for moment in moments]
        names = ["learned" if self._network else estimate.model for estimate in estimates]
        remaining = self._remaining(moments, estimates)
        points = map(tuple, remaining.tolist())
        if self._table is None:
            return list(map(Outlook, estimates, names, points))
        places = life_places(_ages(moments), self._horizon)
        bounds, quantiles = spread(self._table, places, _sizes(moments), remaining)
        lows, highs = ([_known(row) for row in side] for side in bounds.swapaxes(0, 1).tolist())
        return list(map(Outlook, estimates, names, points, lows, highs, quantiles))

    def _remaining(self, moments: Sequence[Moment], estimates: Sequence[Estimate]) -> Floats:
        constants = self.model.constants or PAPER
        due = kernel.due(_ages(moments), SPANS, self._horizon, constants.theta, constants.plateau)
        if self._network:
            outputs = self._network.run(features.features(moments, estimates))
            return growth.remaining(outputs, _sizes(moments), due)
        if self.model.constants:
            estimates = [moment.estimate(self._horizon, constants) for moment in moments]
        totals = np.array([estimate.remaining for estimate in estimates])
        shared: Floats = totals[:, None] * (due / np.maximum(due[:, FINAL:], 1e-300))
        return shared


@functools.lru_cache(maxsize=4)
def plain(horizon: float) -> Forecaster:
    """SEISMIC as the paper has it, with no intervals."""
    return Forecaster(CascadeModel(horizon))


def _ages(moments: Sequence[Moment]) -> Floats:
    return np.array([max(moment.age, 0.0) for moment in moments], np.float64)


def _sizes(moments: Sequence[Moment]) -> Floats:
    return np.array([moment.reposts for moment in moments], np.float64)


def _known(bounds: list[float]) -> Bounds:
    return tuple([None if math.isnan(bound) else bound for bound in bounds])


def _check(model: CascadeModel) -> None:
    if not 0 < model.horizon < math.inf or model.floor < 0:
        raise ModelError("the model is corrupt: its horizon or floor is out of range")
    theta, plateau, ages, alphas = model.constants or PAPER
    in_range = all(0 <= number < math.inf for number in (theta, plateau, *ages, *alphas))
    rising = len(ages) == len(alphas) >= 2 and list(ages) == sorted(set(ages))
    if not (in_range and rising and 0 < theta < 1 and plateau > 0):
        raise ModelError("the model is corrupt: its kernel or α is out of range")


def _load(onnx: bytes, horizon: float, device: Literal["cpu", "cuda"]) -> "Regressor":
    from ripplecast_models.runtime import Regressor

    network = Regressor(onnx, device)
    if network.metadata.get("cascade_features") != features.VERSION:
        raise ModelError("the model is not a cascade model of this version of Ripplecast; train it again")
    if network.metadata.get("horizon") != repr(horizon):
        raise ModelError(f"the model was trained for another horizon than {horizon:g} s; train it again")
    trial = network.run(np.zeros((1, features.WIDTH), np.float32))
    if trial.shape != (1, len(SPANS)) or not np.isfinite(trial).all():
        raise ModelError("the model does not give one finite number for each time ahead")
    return network
