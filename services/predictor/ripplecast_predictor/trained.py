"""Trained models, on their way from whoever trained them to every predictor and API.

A file goes into the store a chunk at a time, and the pointer to it switches last.
"""

import os

import msgspec

from ripplecast.errors import Unavailable
from ripplecast.retraining import Leased, Ledger, ledger_cell
from ripplecast.store import Store, Writes, pieces
from ripplecast.times import HOUR
from ripplecast_models.runtime import ModelError
from ripplecast_predictor.published import TRAINED, FilePointer

_FILES = "trained"


class Trained(msgspec.Struct):
    onnx: bytes
    window: float
    file_windows: int = 0
    """The windows of the file that it learned from; 0 if it learned from the stream."""
    users: bytes = b""
    """For a model with a fixed list of users, their keys. Keys, so that an erasure leaves no id behind."""

    def check_window(self, served: float | None) -> None:
        """Publishing drops the old file, so one that could never be served must be stopped first."""
        if served is not None and served != self.window:
            raise ModelError(
                f"the service's window is {served / HOUR:g}h, and the model's {self.window / HOUR:g}h"
            )


class TrainingState(Leased):
    file: FilePointer | None = None
    uploading: FilePointer | None = None
    window: float = 0.0
    file_windows: int = 0
    published_at: float | None = None
    """By the stream's clock."""


class UserLedger(Ledger[TrainingState]):
    def __init__(self, store: Store, model: str) -> None:
        super().__init__(store, model, TrainingState)

    def publish(self, model: Trained, clock: float | None) -> None:
        """This ends any lease, and fences out its holder."""
        chunks = pieces(msgspec.msgpack.encode(model))
        file = FilePointer(os.urandom(8), len(chunks))
        abandoned, self.state.uploading = self.state.uploading, file
        self._commit(_removal(abandoned))
        for field, chunk in zip(file.fields, chunks, strict=True):
            writes = Writes()
            writes.puts[_FILES][field] = chunk
            self._commit(writes)
        replaced = self.state.file
        self.state = TrainingState(
            file=file, window=model.window, file_windows=model.file_windows, published_at=clock
        )
        self._commit(_removal(replaced))


def published_files(store: Store) -> dict[str, FilePointer]:
    states = map(TrainingState.load, store.cells([ledger_cell(model) for model in TRAINED]))
    return {model: state.file for model, state in zip(TRAINED, states, strict=True) if state.file}


def read_trained(store: Store, file: FilePointer) -> Trained:
    blob = bytearray()
    for field in file.fields:  # one at a time, so that the store goes on answering others
        if (chunk := store.fields(_FILES, [field])[0]) is None:
            raise Unavailable("the model was replaced while it was being read")
        blob += chunk
    return msgspec.msgpack.decode(blob, type=Trained)


def _removal(file: FilePointer | None) -> Writes:
    writes = Writes()
    writes.removals[_FILES] = file.fields if file else []
    return writes
