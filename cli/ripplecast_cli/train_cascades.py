"""`ripplecast train cascades` and `ripplecast rollback`."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from ripplecast.backend import open_backend
from ripplecast.errors import RipplecastError, Stale
from ripplecast.retraining import LEARNED, Inbox, needs_inbox
from ripplecast.settings import Settings
from ripplecast.store import Store
from ripplecast_cli.cascade_examples import read_examples as read_file_examples
from ripplecast_cli.terminal import note
from ripplecast_models.cascades.examples import Example, matured
from ripplecast_models.errors import ModelError
from ripplecast_seismic.coverage import read_clock, read_horizon
from ripplecast_seismic.learning.releases import Candidate, CascadeLedger
from ripplecast_seismic.learning.review import TRAINERS, impose
from ripplecast_seismic.learning.sample import read_examples


def train_cascades(settings: Settings, model: str, paths: Sequence[Path]) -> None:
    if model not in TRAINERS:
        raise RipplecastError(f"--model: choose from {', '.join(TRAINERS)}")
    from_files = None
    if paths:
        found = read_file_examples(paths, settings.horizon)
        note(f"left out: {found.left_out}")
        from_files = train_candidate(model, found.examples, settings.horizon)
    else:
        require_storage(settings)

    def publish(store: Store) -> None:
        horizon = read_horizon(store)
        candidate = from_files or train_candidate(model, read_examples(store), horizon or settings.horizon)
        try:
            candidate.check_horizon(horizon)
        except ModelError as error:
            raise RipplecastError(f"--horizon: {error}") from error
        ledger = CascadeLedger(store)
        ledger.promote(candidate, read_clock(store))
        note(f"{model} is published as version {ledger.state.versions}")

    if on_store(settings, publish):
        return
    inbox = Inbox(settings.data, LEARNED)
    if from_files:
        inbox.leave(from_files)
        note(f"{model} is handed to the running service, which will publish it")
    elif model != LEARNED:
        raise RipplecastError("--model: while `serve` holds the stored stream, give a FILE to train on")
    else:
        inbox.request.touch()
        note(f"the running service is asked to train {model}; its log will say how that went")


def roll_back(settings: Settings) -> None:
    def exchange(store: Store) -> None:
        release = CascadeLedger(store).roll_back(read_horizon(store))
        note(f"version {release.version}, {release.name}, is back in service")

    require_storage(settings)
    if not on_store(settings, exchange):
        Inbox(settings.data, LEARNED).rollback.touch()
        note("the running service is asked to roll back; its log and /status will say how that went")


def train_candidate(model: str, examples: Sequence[Example], horizon: float) -> Candidate:
    try:
        candidate = impose(model, examples, horizon).serving
    except ModelError as error:
        raise RipplecastError(str(error)) from error
    note(f"trained on {len(matured(examples, horizon)):,} cascades")
    if floor := candidate.model.floor:
        note(
            f"they seem chosen for reaching {floor:,} reposts, so the model will serve only cascades past"
            " that, until it has proved itself on smaller ones"
        )
    return candidate


def require_storage(settings: Settings) -> None:
    if not (settings.kafka or settings.redis or settings.data.is_dir()):
        raise RipplecastError(f"there is no stored stream in {settings.data}; give --data")


def on_store(settings: Settings, change: Callable[[Store], None]) -> bool:
    """False if a running `serve` holds the embedded store."""

    async def run() -> None:
        async with open_backend(settings) as backend:
            change(backend.store)

    try:
        asyncio.run(run())
    except Stale:
        raise RipplecastError("another change of the cascade model got in first; try again") from None
    except RipplecastError as error:
        if not needs_inbox(error):
            raise
        return False
    return True
