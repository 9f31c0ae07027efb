"""What the predictor stores: its status, each model's file, and each window's predictions."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from ripplecast.checkpoints import Offsets, Versioned
from ripplecast.errors import Unavailable
from ripplecast.store import Store, Writes, pieces
from ripplecast_models.users import NETWORKS
from ripplecast_models.users.scores import Tally

CELL = "predictor"
REFITTED = ("mle", "mle-smooth")
"""The models that are light enough to fit at every close."""
TRAINED = ("habit", *NETWORKS)
"""The models that are trained ahead, and run at every close once they are published."""
SERVED = (*REFITTED, *TRAINED)
FIRST_DEFAULT = "mle-smooth"


class FilePointer(msgspec.Struct, frozen=True):
    """Where a trained model's chunks are."""

    revision: bytes
    chunks: int

    @property
    def fields(self) -> list[bytes]:
        return [self.revision + number.to_bytes(4) for number in range(self.chunks)]


class Edition(msgspec.Struct):
    """The predictions for one window."""

    window_start: float
    window_end: float
    windows: int
    """The closed windows that they were fitted on."""
    revision: bytes
    """Changes whenever the predictions do."""
    users: int = 0
    """Those who were active in them."""
    spanned: int = 0
    """The same windows, and those in which the feed was down."""
    files: dict[str, FilePointer] = {}
    """The trained models that were run."""
    scored: bool = False

    @property
    def models(self) -> list[str]:
        return [*REFITTED, *self.files]


class Scored(msgspec.Struct):
    """How each model did on one window."""

    window_start: float
    tallies: dict[str, Tally]


class PredictorState(Versioned):
    device: str | None = None
    models: list[str] = []
    default: str = FIRST_DEFAULT
    scores: list[Scored] = []
    editions: list[Edition] = []
    """Oldest first. The stored models are those of the last."""
    closed: float | None = None
    """When the latest window closed."""
    next_close: float | None = None
    erased: int = 0
    reflects: Offsets = msgspec.field(default_factory=Offsets)
    """The predictions reflect every event before these offsets."""

    @property
    def window(self) -> float | None:
        """The length of the windows that the predictor last worked with."""
        return self.editions[-1].window_end - self.editions[-1].window_start if self.editions else None

    def edition(self, window_start: float | None) -> Edition | None:
        return next((each for each in self.editions if each.window_start == window_start), None)


class Prediction(msgspec.Struct):
    """One model's answer, likeliest first."""

    users: list[str]
    probabilities: bytes
    threshold: float

    @classmethod
    def ranked(cls, users: list[str], probabilities: NDArray[np.float32], threshold: float) -> "Prediction":
        """`users` are in order of id, which then breaks ties."""
        order = np.argsort(-probabilities, kind="stable")
        return cls(np.array(users, object)[order].tolist(), probabilities[order].tobytes(), threshold)

    def chances(self) -> NDArray[np.float32]:
        return np.frombuffer(self.probabilities, np.float32)


class ModelFile(msgspec.Struct):
    """A refitted model."""

    users: list[str]
    onnx: bytes


def read_state(store: Store) -> PredictorState:
    return PredictorState.load(store.cells([CELL])[0])


def prediction_name(model: str, window_start: float) -> str:
    return f"prediction:{model}:{int(window_start)}"


def model_name(model: str) -> str:
    return f"model:{model}"


def write_blob(name: str, value: Prediction | ModelFile, writes: Writes) -> None:
    writes.replace(name, pieces(msgspec.msgpack.encode(value)))


def read_blob(store: Store, name: str) -> bytes:
    return b"".join(store.lists([name])[0])


def read_prediction(store: Store, name: str) -> Prediction:
    if not (blob := read_blob(store, name)):
        raise Unavailable("the prediction was replaced while it was being read")
    return msgspec.msgpack.decode(blob, type=Prediction)
