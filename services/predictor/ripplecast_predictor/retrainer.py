"""Decides when a user model is trained, and publishes it."""

import asyncio

import msgspec

from ripplecast import retraining
from ripplecast.backend import Backend
from ripplecast.clock import read_stream
from ripplecast.errors import RipplecastError
from ripplecast.retraining import LEARNED, TRAININGS, Inbox, Retraining, child_command
from ripplecast.service import logger
from ripplecast.settings import Settings
from ripplecast_models.runtime import ModelError
from ripplecast_models.users import NETWORKS, History, torch_installed
from ripplecast_predictor.history import read_retained
from ripplecast_predictor.published import TRAINED, Edition, read_state
from ripplecast_predictor.trained import Trained, TrainingState, UserLedger

FIRST_TRAINING_WINDOWS = 14
COMMAND = child_command("ripplecast_predictor.training")


def check_schedule(settings: Settings) -> None:
    models = (*TRAINED, LEARNED)
    if not set(settings.retrained) <= set(models):
        raise RipplecastError(f"bad setting RIPPLECAST_RETRAIN: choose from {', '.join(models)}, or none")


def is_due(state: TrainingState, edition: Edition, settings: Settings) -> bool:
    usable = state.file is not None and state.window == settings.window
    # A model from a file stays until the stream has as much to teach, or all that it can hold.
    wanted = max(FIRST_TRAINING_WINDOWS, state.file_windows if usable else 0)
    if edition.windows < wanted and edition.spanned < settings.activity_retention // settings.window:
        return False
    if not usable or state.published_at is None:
        return True
    return edition.window_start - state.published_at >= settings.retrain_every


class Retrainer(Retraining):
    def __init__(self, backend: Backend, model: str) -> None:
        super().__init__(backend, model)
        self._scheduled = model in self._settings.retrained and (model not in NETWORKS or torch_installed())

    async def turn(self) -> None:
        await self.pause(retraining.POLL_SECONDS)
        requested = self._inbox is not None and self._inbox.request.exists()
        delivered = self._inbox is not None and self._inbox.model.exists()
        if self.stopping.is_set() or not (self._scheduled or requested or delivered):
            return
        predictor = await asyncio.to_thread(read_state, self._store)
        ledger = await asyncio.to_thread(UserLedger, self._store, self._model)
        if self._inbox and delivered:
            await asyncio.to_thread(self._take_in, self._inbox, ledger, predictor.closed)
        if (edition := predictor.edition(predictor.closed)) is None:
            return
        due = self._scheduled and not ledger.leased and is_due(ledger.state, edition, self._settings)
        if not (requested or due) or (history := await self._history(edition.window_start)) is None:
            return
        work = self._model, history, self._settings.device
        if trained := await self._train(ledger, COMMAND, work, Trained):
            await asyncio.to_thread(ledger.publish, trained, edition.window_start)
            TRAININGS.labels(self._model, "published").inc()
            logger.info("%s is trained and published", self._model)

    async def _history(self, close: float) -> History | None:
        """None if an archive is streaming in so fast that much of it has expired since `close`."""
        gaps = (await read_stream(self.backend)).gaps
        history = await asyncio.to_thread(read_retained, self._store, self._settings, close, gaps)
        clock = (await read_stream(self.backend)).clock or close
        outrun = clock - close > self._settings.prediction_step + self._settings.activity_retention / 4
        return None if outrun else history

    def _take_in(self, inbox: Inbox, ledger: UserLedger, clock: float | None) -> None:
        try:
            trained = inbox.read(Trained)
            trained.check_window(self._settings.window)
            ledger.publish(trained, clock)
        except (msgspec.DecodeError, ModelError) as error:
            logger.warning("%s is dropped: %s", inbox.model, error)
        inbox.model.unlink()
