"""The cascade model in service, the one before it, and how every process comes by the first."""

import contextlib
import math
import os
import time
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from ripplecast.errors import RipplecastError
from ripplecast.retraining import LEARNED, Leased, Ledger
from ripplecast.service import logger
from ripplecast.store import Store, Writes
from ripplecast.times import format_duration
from ripplecast_models.cascades.calibration import read_table
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.cascades.judging import Report
from ripplecast_models.cascades.moments import FINAL
from ripplecast_models.errors import ModelError

LOOK_EVERY = 0.5
"""Seconds for which a process serves a model without asking whether there is a newer one."""
_TABLE = "cascade-models"


class Record(msgspec.Struct, frozen=True):
    """What a model has seen, by the time of posting, and how it did on what it had not."""

    trained_until: float = 0.0
    judged_until: float = 0.0
    report: Report = Report()
    trained_from: float = 0.0
    """An archive may be from later than the stream."""

    def spans(self, posted: float) -> bool:
        """Whether the model may have trained on a cascade of that time."""
        return self.trained_from <= posted <= self.trained_until


class Candidate(msgspec.Struct, frozen=True):
    model: CascadeModel
    record: Record = Record()

    def check_horizon(self, served: float | None) -> None:
        if served is not None and served != self.model.horizon:
            horizons = map(format_duration, (served, self.model.horizon))
            raise ModelError("the service's horizon is {}, and the model's {}".format(*horizons))


class Release(msgspec.Struct, frozen=True):
    version: int
    """0 for the SEISMIC that a new install starts on. Fresh intervals do not change it."""
    published_at: float | None
    """By the stream's clock."""
    file: bytes
    name: str
    horizon: float
    floor: int
    has_intervals: bool
    record: Record


class LearningState(Leased):
    current: Release | None = None
    previous: Release | None = None
    versions: int = 0
    examples: int = 0
    """The matured cascades in the sample at the last review."""
    reviewed_at: float | None = None
    trained_at: float | None = None


class CascadeLedger(Ledger[LearningState]):
    """Each change ends any lease, and fences out its holder."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, LEARNED, LearningState)

    def release(self, horizon: float) -> Release | None:
        """A model for another horizon is not served."""
        current = self.state.current
        return current if current and current.horizon == horizon else None

    def serving(self, horizon: float) -> Candidate:
        if (release := self.release(horizon)) is None:
            return Candidate(CascadeModel(horizon))
        return self._read(release)

    def repair(self, horizon: float) -> Candidate:
        """The model in service, once any that cannot be loaded has given way to the one before."""
        try:
            serving = self.serving(horizon)
            Forecaster(serving.model)
        except ModelError as error:
            self._switch(self.state.previous, None, Writes())
            logger.warning("the published cascade model is withdrawn: %s", error)
            return self.repair(horizon)
        return serving

    def promote(self, candidate: Candidate, clock: float | None) -> None:
        state, writes, horizon = self.state, Writes(), candidate.model.horizon
        Forecaster(candidate.model)  # or it raises
        with contextlib.suppress(ModelError):  # the one in service is damaged
            candidate = _keeping_intervals_below_floor(candidate, self.serving(horizon).model)
        state.versions += 1
        # Plain SEISMIC, so that the first promotion can be undone too.
        previous = self.release(horizon) or _stored(Candidate(CascadeModel(horizon)), 0, None, writes)
        self._switch(_stored(candidate, state.versions, clock, writes), previous, writes)

    def refresh(self, candidate: Candidate) -> None:
        """Replace the model in service by itself with fresh intervals."""
        writes, old = Writes(), self.release(candidate.model.horizon)
        version, published_at = (old.version, old.published_at) if old else (0, None)
        previous = self.state.previous if old else self.state.current
        self._switch(_stored(candidate, version, published_at, writes), previous, writes)

    def roll_back(self, horizon: float | None) -> Release:
        """Exchange the model in service with the one before, if that can be served at `horizon`."""
        if (previous := self.state.previous) is None:
            raise RipplecastError("there is no earlier cascade model to go back to")
        try:
            candidate = self._read(previous)
            candidate.check_horizon(horizon)
            Forecaster(candidate.model)
        except ModelError as error:
            raise RipplecastError(f"the earlier cascade model cannot be served: {error}") from error
        self._switch(previous, self.state.current, Writes())
        return previous

    def _read(self, release: Release) -> Candidate:
        (file,) = self._store.fields(_TABLE, [release.file])
        try:
            return Candidate(msgspec.msgpack.decode(file or b"", type=CascadeModel), release.record)
        except msgspec.DecodeError as error:
            raise ModelError(f"its file is damaged or gone: {error}") from error

    def _switch(self, current: Release | None, previous: Release | None, writes: Writes) -> None:
        state = self.state
        dropped = (each for each in (state.current, state.previous) if each not in (current, previous))
        writes.removals[_TABLE] = [each.file for each in dropped if each]
        state.current, state.previous, state.leased_until = current, previous, 0.0
        self._commit(writes)


def _keeping_intervals_below_floor(candidate: Candidate, old: CascadeModel) -> Candidate:
    """Plain SEISMIC goes on serving the smaller cascades, so its intervals still hold."""
    if not candidate.model.floor or candidate.model.calibration_below_floor:
        return candidate
    plain = old.calibration_below_floor if old.onnx or old.constants else old.calibration
    model = msgspec.structs.replace(candidate.model, calibration_below_floor=plain)
    Forecaster(model)  # or it raises
    return Candidate(model, candidate.record)


def _stored(candidate: Candidate, version: int, published_at: float | None, writes: Writes) -> Release:
    model, file = candidate.model, os.urandom(8)
    writes.puts[_TABLE][file] = msgspec.msgpack.encode(model)
    name = LEARNED if model.onnx else "seismic-fitted" if model.constants else "seismic"
    has_intervals = (
        model.calibration is not None and not np.isnan(read_table(model.calibration)[:, :, FINAL]).all()
    )
    return Release(
        version, published_at, file, name, model.horizon, model.floor, has_intervals, candidate.record
    )


class _Shelf:
    """A new model is loaded before the old one is let go, and only if it is sound."""

    def __init__(self, horizon: float) -> None:
        self.forecaster = Forecaster(CascadeModel(horizon))
        self._tried: Release | None = None
        self._looked_at = -math.inf

    def update(self, store: Store) -> None:
        if time.monotonic() - self._looked_at < LOOK_EVERY:
            return
        ledger, horizon = CascadeLedger(store), self.forecaster.model.horizon
        if (release := ledger.release(horizon)) != self._tried:
            try:
                self.forecaster = Forecaster(ledger.serving(horizon).model)
            except ModelError as error:
                logger.warning("the published cascade model is not used: %s", error)
            self._tried = release
        self._looked_at = time.monotonic()


_shelves: WeakKeyDictionary[Store, dict[float, _Shelf]] = WeakKeyDictionary()


def forecaster_of(store: Store, horizon: float) -> Forecaster:
    """The model in service, which this process loads once."""
    shelves = _shelves.setdefault(store, {})
    shelf = shelves.get(horizon) or shelves.setdefault(horizon, _Shelf(horizon))
    shelf.update(store)
    return shelf.forecaster
