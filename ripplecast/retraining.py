"""How any model is retrained: in a process of its own, and under a lease, so that one replica does it."""

import asyncio
import contextlib
import os
import pickle
import sqlite3
import sys
import time
from asyncio.subprocess import PIPE
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from prometheus_client import Counter

from ripplecast.backend import Backend
from ripplecast.checkpoints import Versioned
from ripplecast.errors import RipplecastError, Stale, Unavailable
from ripplecast.service import Service, logger
from ripplecast.store import Store, Writes
from ripplecast.times import HOUR
from ripplecast_models.errors import ModelError

LEARNED = "learned"
"""The cascade model's name. Every other model that is trained predicts users."""
LEASE_SECONDS = 600.0
"""It is renewed while a training runs. It is also the wait after one that failed."""
LONGEST_TRAINING = 6 * HOUR
POLL_SECONDS = 1.0
# OpenMP's threads wait on each other, so one that shares a core with the services stalls them all.
_THREADS = {"OMP_NUM_THREADS": str(max((os.cpu_count() or 1) - 2, 1))}

TRAININGS = Counter("ripplecast_trainings", "Trainings that ended.", ["model", "outcome"])


class Leased(Versioned):
    leased_until: float = 0.0
    """By the wall clock."""


State = TypeVar("State", bound=Leased)
T = TypeVar("T")


def ledger_cell(model: str) -> str:
    return f"training:{model}"


class Ledger(Generic[State]):
    """One reading of a model's state. A change raises Stale if anyone else has made one since."""

    def __init__(self, store: Store, model: str, kind: type[State]) -> None:
        self._store, self._cell = store, ledger_cell(model)
        (self._stored,) = store.cells([self._cell])
        self.state = kind.load(self._stored)

    @property
    def leased(self) -> bool:
        return time.time() < self.state.leased_until

    def lease(self, seconds: float) -> None:
        self.state.leased_until = time.time() + seconds
        self._commit(Writes())

    def _commit(self, writes: Writes) -> None:
        value = self.state.dump_next()
        self._store.commit(self._cell, self._stored, value, writes)
        self._stored = value


class Inbox:
    """Embedded storage admits one process, so a command reaches a running `serve` through its folder."""

    def __init__(self, data: Path, model: str) -> None:
        self.request = data / f"{model}.retrain"
        """An empty file, which asks for training on the stored stream."""
        self.rollback = data / f"{model}.rollback"
        self.model = data / f"{model}.trained"

    def leave(self, model: msgspec.Struct) -> None:
        partial = self.model.with_suffix(f".{os.getpid()}")
        partial.write_bytes(msgspec.msgpack.encode(model))
        partial.replace(self.model)

    def read(self, kind: type[T]) -> T:
        return msgspec.msgpack.decode(self.model.read_bytes(), type=kind)


def needs_inbox(error: RipplecastError) -> bool:
    """Whether storage could not be opened because a running `serve` holds it."""
    return getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


def child_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P keeps the working folder off the import path


class Retraining(Service):
    """Subclasses decide when to train, on what, and what to do with the result."""

    def __init__(self, backend: Backend, model: str) -> None:
        super().__init__("retrainer", backend)
        self._model = model
        self._settings, self._store = backend.settings, backend.store
        self._inbox = None if self._settings.redis else Inbox(self._settings.data, model)
        self._training = False

    def progressed_at(self) -> float:
        """A training has a time limit of its own, and a restart would only begin it again."""
        return time.monotonic() if self._training else super().progressed_at()

    async def reset(self) -> None:
        """Nothing is kept between turns."""

    async def _train(self, ledger: Ledger[Any], command: list[str], work: object, kind: type[T]) -> T | None:
        """Take the lease, and give `work` to `command`. The caller ends the lease when it publishes."""
        arguments = await asyncio.to_thread(pickle.dumps, work)
        try:
            await asyncio.to_thread(ledger.lease, LEASE_SECONDS)
        except Stale:
            return None  # another replica was quicker
        if self._inbox:
            self._inbox.request.unlink(missing_ok=True)
        training = asyncio.create_task(_run(command, arguments))
        stopped = asyncio.create_task(self.stopping.wait())
        self._training = True
        try:
            while not (training.done() or stopped.done()):
                await asyncio.wait(
                    [training, stopped], timeout=LEASE_SECONDS / 3, return_when=asyncio.FIRST_COMPLETED
                )
                with contextlib.suppress(Unavailable):  # an outage need not cost the training
                    await asyncio.to_thread(ledger.lease, LEASE_SECONDS)
        finally:
            self._training, self._turned_at = False, time.monotonic()
            training.cancel()
            stopped.cancel()
            await asyncio.wait([training])
        if training.cancelled():
            with contextlib.suppress(Stale, Unavailable):  # then the lease runs out by itself
                await asyncio.to_thread(ledger.lease, 0)
            return None
        try:
            return msgspec.msgpack.decode(training.result(), type=kind)
        except (ModelError, OSError, msgspec.DecodeError) as error:
            TRAININGS.labels(self._model, "failed").inc()
            logger.warning("%s was not trained: %s", self._model, str(error) or "out of time")
            return None


async def _run(command: list[str], arguments: bytes) -> bytes:
    # Not in a session of its own: Linux shares the CPU between sessions without regard to niceness.
    child = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=_THREADS | os.environ
    )
    try:
        trained, complaints = await asyncio.wait_for(child.communicate(arguments), LONGEST_TRAINING)
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        lines = complaints.decode(errors="replace").splitlines()
        raise ModelError(lines[-1] if lines else f"its process ended with status {child.returncode}")
    return trained


def work_as_child(train: Callable[..., msgspec.Struct]) -> None:
    """The parent's own pickled arguments come on stdin, and the result goes to stdout."""
    if hasattr(os, "nice"):
        os.nice(10)  # the services come first
        os.setpgrp()  # Ctrl-C reaches only the service, which then ends this
    try:
        result = train(*pickle.load(sys.stdin.buffer))
    except ModelError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.msgpack.encode(result))
