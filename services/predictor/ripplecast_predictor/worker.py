"""The predictor: scores, fits and runs the user models when a window closes, or late events change one."""

import asyncio
import math
import os
import time

import numpy as np

from ripplecast.activity import Slot, last_close
from ripplecast.backend import Backend
from ripplecast.clock import Stream, read_stream
from ripplecast.erasures import read_erased
from ripplecast.errors import RipplecastError
from ripplecast.keys import Key, key
from ripplecast.service import TICK, WORK_SECONDS, Service
from ripplecast.store import Writes
from ripplecast.times import HOUR
from ripplecast_models.runtime import ModelError, Session, choose_device
from ripplecast_models.users import MODELS, Training, export
from ripplecast_predictor.history import read_history, retained_slots
from ripplecast_predictor.hours import Hours
from ripplecast_predictor.published import (
    CELL,
    REFITTED,
    TRAINED,
    Edition,
    FilePointer,
    ModelFile,
    Prediction,
    PredictorState,
    model_name,
    prediction_name,
    read_prediction,
    write_blob,
)
from ripplecast_predictor.retrainer import Retrainer, check_schedule
from ripplecast_predictor.running import Shelf
from ripplecast_predictor.scoring import best_model, score_closed
from ripplecast_predictor.trained import published_files

# While an archive streams in, windows close faster than they are worth fitting.
REST_PER_FIT_SECOND = 10

Files = dict[str, FilePointer]


class Predictor(Service):
    def __init__(self, backend: Backend) -> None:
        super().__init__("predictor", backend)
        self._settings, self._store = backend.settings, backend.store
        try:
            self._device = choose_device(self._settings.device)
        except ModelError as error:
            raise RipplecastError(str(error)) from error
        self._shelf = Shelf(self._store, self._device, int(self._settings.window // HOUR))
        self._hours = Hours(self._store)
        self._retrainers = [Retrainer(backend, model) for model in TRAINED]
        check_schedule(self._settings)
        self._looked_at: object = None
        self._fitted_to: object = None
        self._stored: bytes | None = None
        self._rested_at = 0.0

    async def run(self) -> None:
        loops = [asyncio.create_task(super().run())]
        for retrainer in self._retrainers:
            retrainer.stopping = self.stopping
            loops.append(asyncio.create_task(retrainer.run()))
        try:
            await asyncio.gather(*loops)
        finally:
            for loop in loops:
                loop.cancel()

    async def reset(self) -> None:
        self._looked_at = self._fitted_to = None

    async def turn(self) -> None:
        stream = await read_stream(self.backend)
        caught_up = stream.read.offsets == [span.end for span in stream.spans]
        if caught_up or time.monotonic() >= self._rested_at:
            await asyncio.to_thread(self._update, stream)
        await self.pause(TICK)

    def _update(self, stream: Stream) -> None:
        (stored,) = self._store.cells([CELL])
        state = PredictorState.load(stored)
        if stored != self._stored:  # the store was restored, or another predictor has written
            self._looked_at = self._fitted_to = None
        writes = Writes()
        if stream.clock is not None:
            # A backlog can set the stream's clock back a little, until ingest has stored it.
            close = state.closed = last_close(max(stream.clock, state.closed or 0.0), self._settings)
            state.next_close = close + self._settings.prediction_step
            trained = published_files(self._store)
            if self._looked_at != (looking_at := (close, stream.read, stream.gaps, trained)):
                self._refresh(state, close, stream, trained, writes)
                self._looked_at = looking_at
        edition = state.edition(state.closed)
        state.models = edition.models if edition else list(REFITTED)
        state.default = best_model(state.scores, state.models, state.default)
        state.device, state.reflects = self._device, stream.read
        if writes or state.dump() != stored:
            self._store.commit(CELL, stored, state.dump_next(), writes)
        self._stored = state.dump()

    def _refresh(
        self, state: PredictorState, close: float, stream: Stream, trained: Files, writes: Writes
    ) -> None:
        slots = retained_slots(self._store, self._settings, close)
        erased = read_erased(self._store)
        if self._fitted_to == (inputs := (close, slots, stream.gaps, len(erased), trained)):
            return
        began = time.monotonic()
        if state.window not in (None, self._settings.window):
            state.scores = []
            self._retire(state, -math.inf, writes)
        score_closed(self._store, state, slots, close, stream.gaps)
        self._retire(state, close, writes)
        if len(erased) != state.erased:
            self._purge(state, erased, writes)
        if slots:
            state.editions.append(self._predict(slots, close, stream, erased, trained, writes))
        else:
            self._hours = Hours(self._store)
        self._fitted_to = inputs
        spent = time.monotonic() - began
        WORK_SECONDS.labels(self.name).observe(spent)
        self._rested_at = time.monotonic() + REST_PER_FIT_SECOND * spent

    def _predict(
        self,
        slots: dict[Slot, bytes],
        close: float,
        stream: Stream,
        erased: set[Key],
        trained: Files,
        writes: Writes,
    ) -> Edition:
        window = self._settings.window
        history, heard = read_history(self._hours, slots, close, window, stream.gaps, erased)
        users, active = history.users, history.active(history.windows - 1)
        for name in REFITTED:
            onnx = export(MODELS[name](history, Training()), name, history)
            session = Session(onnx, self._device)
            prediction = Prediction.ranked(users, session.run(active), session.threshold)
            write_blob(model_name(name), ModelFile(users, onnx), writes)
            write_blob(prediction_name(name, close), prediction, writes)
        edition = Edition(close, close + window, heard, os.urandom(8), len(users), history.windows)
        for name, file in trained.items():
            if loaded := self._shelf.get(name, file):
                prediction = Prediction.ranked(*loaded.predict(history), loaded.session.threshold)
                write_blob(prediction_name(name, close), prediction, writes)
                edition.files[name] = file
        return edition

    def _retire(self, state: PredictorState, close: float, writes: Writes) -> None:
        """Drop the models, and predictions that are scored and past retention, or about to be replaced."""
        oldest = close - self._settings.prediction_retention
        for name in REFITTED:
            writes.replace(model_name(name))
        kept = []
        for edition in state.editions:
            if edition.window_start < close and (edition.window_start >= oldest or not edition.scored):
                kept.append(edition)
            else:
                for name in edition.models:
                    writes.replace(prediction_name(name, edition.window_start))
        state.editions = kept

    def _purge(self, state: PredictorState, erased: set[Key], writes: Writes) -> None:
        for edition in state.editions:
            edition.revision = os.urandom(8)
            for name in (prediction_name(model, edition.window_start) for model in edition.models):
                old = read_prediction(self._store, name)
                kept = np.array([key(user) not in erased for user in old.users], np.bool_)
                users = np.array(old.users, object)[kept].tolist()
                write_blob(name, Prediction(users, old.chances()[kept].tobytes(), old.threshold), writes)
        state.erased = len(erased)
