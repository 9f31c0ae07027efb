"""`ripplecast train users`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ripplecast.activity import last_close
from ripplecast.backend import Backend, open_backend
from ripplecast.clock import read_stream
from ripplecast.errors import RipplecastError, Stale
from ripplecast.event_history import history_of
from ripplecast.retraining import Inbox, needs_inbox
from ripplecast.settings import Settings
from ripplecast_cli.activity_log import read_activity
from ripplecast_cli.follower_graph import read_follows
from ripplecast_cli.terminal import note, progress
from ripplecast_models.runtime import ModelError
from ripplecast_models.users import History, Training
from ripplecast_models.users.networks import USE_A_GRAPH
from ripplecast_models.users.user_list import with_user_list
from ripplecast_predictor.history import read_retained, unlabel_outages
from ripplecast_predictor.published import TRAINED, read_state
from ripplecast_predictor.trained import Trained, UserLedger
from ripplecast_predictor.training import train


class Trainer:
    def __init__(
        self, settings: Settings, model: str, graph: Path | None, seed: int, output: Path | None
    ) -> None:
        if model not in TRAINED:
            raise RipplecastError(f"--model: choose from {', '.join(TRAINED)}; the others need no training")
        if graph and model not in USE_A_GRAPH:
            raise RipplecastError(f"--graph is only for {', '.join(USE_A_GRAPH)}")
        if output and not output.parent.is_dir():
            raise RipplecastError(f"--output: there is no folder {output.parent}")
        self._settings, self._model, self._seed, self._output = settings, model, seed, output
        self._graph = graph

    def run(self, paths: Sequence[Path]) -> None:
        """Train on files, or on the stored stream. Publish the model, unless it goes to a file."""
        settings = self._settings
        embedded = not (settings.kafka or settings.redis)
        if embedded and not paths and not settings.data.is_dir():
            raise RipplecastError(f"there is no stored stream in {settings.data}; give a FILE, or --data")
        from_files = self._train_on_files(paths) if paths else None
        if from_files and self._output:
            return
        try:
            asyncio.run(self._publish(from_files))
        except RipplecastError as error:
            if self._output or not needs_inbox(error):
                raise
            self._hand_over(from_files)

    def _train_on_files(self, paths: Sequence[Path]) -> Trained:
        history = history_of(read_activity(paths), self._settings.window)
        history.complete[-1] = False  # the files end somewhere inside it
        if down := unlabel_outages(history):
            note(f"{down:,} empty windows are taken for outages, and not learned from")
        # The service knows only those who have been active.
        trained = self._train(history.only(history.first_active < history.windows))
        trained.file_windows = history.windows
        return trained

    async def _publish(self, trained: Trained | None) -> None:
        async with open_backend(self._settings) as backend:
            trained = trained or await self._train_on_stream(backend)
            if self._output:
                return
            predictor = read_state(backend.store)
            try:
                trained.check_window(predictor.window)
                UserLedger(backend.store, self._model).publish(trained, predictor.closed)
            except ModelError as error:
                raise RipplecastError(f"--window: {error}") from error
            except Stale:
                raise RipplecastError(f"another training of {self._model} got in first; try again") from None
        note(f"{self._model} is published in {'Redis' if self._settings.redis else self._settings.data}")

    async def _train_on_stream(self, backend: Backend) -> Trained:
        stream, settings = await read_stream(backend), backend.settings
        if stream.clock is None:
            raise RipplecastError("the store holds no events; feed the service some, or give a FILE")
        return self._train(
            read_retained(backend.store, settings, last_close(stream.clock, settings), stream.gaps)
        )

    def _train(self, history: History) -> Trained:
        follows = read_follows(self._graph, history.users) if self._graph else None
        try:
            with progress("Training") as advance:
                training = Training(
                    self._seed,
                    on_progress=lambda done: advance(done, 1),
                    device=self._settings.device,
                    follows=follows,
                )
                trained, users = train(self._model, history, training)
        except ModelError as error:
            raise RipplecastError(str(error)) from error
        note(f"trained on {len(history.users):,} users and {history.windows:,} windows")
        if 0 < len(users) < len(history.users):
            note(f"{self._model} covers only the {len(users):,} most active")
        if self._output:
            try:
                self._output.write_bytes(with_user_list(trained.onnx, users))
            except OSError as error:
                raise RipplecastError(f"cannot write {self._output}: {error.strerror}") from error
        return trained

    def _hand_over(self, trained: Trained | None) -> None:
        inbox = Inbox(self._settings.data, self._model)
        if trained:
            inbox.leave(trained)
            note(f"{self._model} is handed to the running service, which will publish it")
        elif self._graph:
            raise RipplecastError("--graph: while `serve` holds the stored stream, give a FILE to train on")
        else:
            inbox.request.touch()
            note(f"the running service is asked to train {self._model}; its log will say how that went")
