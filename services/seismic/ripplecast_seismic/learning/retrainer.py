"""Decides when the cascade model is reviewed, and publishes the outcome."""

import asyncio
import math
import time

import msgspec

from ripplecast import retraining
from ripplecast.backend import Backend
from ripplecast.errors import RipplecastError, Stale, Unavailable
from ripplecast.retraining import LEARNED, TRAININGS, Inbox, Retraining, child_command
from ripplecast.service import logger
from ripplecast.times import HOUR
from ripplecast_models.cascades import calibration
from ripplecast_models.cascades.examples import Example, matured
from ripplecast_models.errors import ModelError
from ripplecast_seismic.coverage import read_clock
from ripplecast_seismic.learning.releases import Candidate, CascadeLedger
from ripplecast_seismic.learning.review import Verdict, impose, review
from ripplecast_seismic.learning.sample import read_examples

COMMAND = child_command("ripplecast_seismic.learning.review")
FIRST_REVIEWS_EVERY = HOUR
"""Until there is enough to train on, so that each interval comes soon after its evidence."""
RACING_STEP = HOUR
"""A clock that moves this far between two looks is replaying an archive, and the review waits for its end."""
LONGEST_RACE = 600.0
"""Seconds after which it waits no more, as the replay may have no end."""


class CascadeRetrainer(Retraining):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, LEARNED)
        self._clock = self._found_too_few_at = -math.inf
        self._waiting_since = time.monotonic()
        self._checked = False

    async def turn(self) -> None:
        await self.pause(retraining.POLL_SECONDS)
        if self.stopping.is_set():
            return
        clock = await asyncio.to_thread(read_clock, self._store)
        if self._inbox:
            await asyncio.to_thread(self._take_in, self._inbox, clock)
        if clock is None:
            return
        requested = self._inbox is not None and self._inbox.request.exists()
        if not requested and (self._is_racing(clock) or LEARNED not in self._settings.retrained):
            return
        ledger = await asyncio.to_thread(CascadeLedger, self._store)
        if not self._checked:  # a process that has just started has no loaded model to go on with
            await asyncio.to_thread(ledger.repair, self._settings.horizon)
            self._checked = True
        if requested or (not ledger.leased and self._is_due(ledger, clock)):
            await self._review(ledger, clock, requested)
        self._waiting_since = time.monotonic()

    def _is_racing(self, clock: float) -> bool:
        step, self._clock = clock - self._clock, clock
        return step >= RACING_STEP and time.monotonic() - self._waiting_since < LONGEST_RACE

    def _is_due(self, ledger: CascadeLedger, clock: float) -> bool:
        state, every = ledger.state, self._settings.retrain_every
        if state.trained_at is None or ledger.release(self._settings.horizon) is None:
            every = min(every, FIRST_REVIEWS_EVERY)
        return clock - max(state.reviewed_at or 0.0, self._found_too_few_at) >= every

    async def _review(self, ledger: CascadeLedger, clock: float, requested: bool) -> None:
        horizon = self._settings.horizon
        examples = await asyncio.to_thread(read_examples, self._store)
        work: tuple[object, ...] = impose, LEARNED, examples, horizon
        if not requested:
            serving = await asyncio.to_thread(ledger.repair, horizon)
            if not _can_teach(examples, horizon):
                self._found_too_few_at = clock
                return
            work = review, serving, examples
        if (verdict := await self._train(ledger, COMMAND, work, Verdict)) is None:
            return
        state = ledger.state
        state.reviewed_at, state.examples = clock, len(matured(examples, horizon))
        if verdict.contested:
            state.trained_at = clock
        elif ledger.release(horizon) is None:  # a new horizon starts afresh
            state.trained_at = None
        if verdict.promoted:
            await asyncio.to_thread(ledger.promote, verdict.serving, clock)
            logger.info("cascade model %d is promoted", state.versions)
        else:
            await asyncio.to_thread(ledger.refresh, verdict.serving)
        TRAININGS.labels(LEARNED, "published" if verdict.promoted else "kept").inc()

    def _take_in(self, inbox: Inbox, clock: float | None) -> None:
        if inbox.model.exists():
            try:
                candidate = inbox.read(Candidate)
                candidate.check_horizon(self._settings.horizon)
                CascadeLedger(self._store).promote(candidate, clock)
            except (msgspec.DecodeError, ModelError) as error:
                logger.warning("%s is dropped: %s", inbox.model, error)
            inbox.model.unlink()
        if inbox.rollback.exists():
            try:
                release = CascadeLedger(self._store).roll_back(self._settings.horizon)
                logger.info("cascade model %d is back in service", release.version)
            except (Stale, Unavailable):
                raise
            except RipplecastError as error:
                logger.warning("%s", error)
            inbox.rollback.unlink()


def _can_teach(examples: list[Example], horizon: float) -> bool:
    return sum(each.watched >= min(HOUR, horizon) for each in examples) >= calibration.FEWEST
