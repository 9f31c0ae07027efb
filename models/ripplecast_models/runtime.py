"""The model file, and running it through ONNX Runtime on a CPU or a GPU."""

import contextlib
import ctypes
import functools
import io
import math
import os
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from ripplecast_models.errors import ModelError as ModelError

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# Its faults reach us as exceptions. Its own log would repeat them on stderr, in colour.
_FATAL_ONLY = 4
onnxruntime.set_default_logger_severity(_FATAL_ONLY)

Device = Literal["cuda", "cpu"]
Input = NDArray[np.bool_ | np.float32]

FORMAT_VERSION = "1"
# Left alone, `onnx` writes its newest versions, which ONNX Runtime may not read yet.
OPSET = 18
IR_VERSION = 9
TREES_DOMAIN, TREES_OPSET = "ai.onnx.ml", 3
ACTIVE = "active"
"""The input of a model for a fixed list of users: bool[users]."""
FEATURES = "features"
"""The input of a model for anyone: float32[any number of users, features]."""
OUTPUT = "probability"
VALUES = "values"
"""The output of a `Regressor`: float32[rows, outputs]."""

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
_MAX_REASON_LENGTH = 400


class Graph(NamedTuple):
    """Nodes that lead from `input`, which has `width` users or features, to the output."""

    input: str
    width: int
    nodes: Sequence[onnx.NodeProto]
    weights: Sequence[TensorProto] = ()


class Session:
    """A loaded model file, which gives each user's chance of reacting."""

    def __init__(self, model: bytes, device: Device) -> None:
        self._session = _load(model, device)
        metadata = _read_metadata(self._session)
        try:
            self.name = metadata["name"]
            self.threshold = float(metadata["threshold"])
            self.window_hours = int(metadata["window_hours"])
        except (KeyError, ValueError) as error:
            raise ModelError("the model's metadata lacks a name, a numeric threshold or a window") from error
        if not math.isfinite(self.threshold):
            raise ModelError(f"the model's threshold is {self.threshold}")
        self.input, self.width = _read_input(self._session)
        _check_weights(model, metadata)

    def run(self, inputs: Input) -> NDArray[np.float32]:
        if inputs.shape[self.input == FEATURES :] != (self.width,):
            unit = "users" if self.input == ACTIVE else "features"
            raise ModelError(f"the model is for {self.width} {unit}, but the input has shape {inputs.shape}")
        return _run(self._session, OUTPUT, {self.input: inputs})


class Regressor:
    """A loaded model file, which turns each row of features into a row of values."""

    def __init__(self, model: bytes, device: Device) -> None:
        self._session = _load(model, device)
        self.metadata = _read_metadata(self._session)
        _check_weights(model, self.metadata)

    def run(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return _run(self._session, VALUES, {FEATURES: features})


def pack(source: Graph, *, name: str, threshold: float, window_hours: int) -> bytes:
    """Make the file that `Session` reads."""
    shape: list[int | str] = [source.width] if source.input == ACTIVE else ["users", source.width]
    kind = TensorProto.BOOL if source.input == ACTIVE else TensorProto.FLOAT
    graph = helper.make_graph(
        source.nodes,
        "ripplecast",
        [helper.make_tensor_value_info(source.input, kind, shape)],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape[:1])],
        source.weights,
    )
    metadata = {"name": name, "threshold": repr(float(threshold)), "window_hours": str(window_hours)}
    return _serialize(graph, metadata)


def pack_regressor(source: Graph, outputs: int, metadata: dict[str, str]) -> bytes:
    """Make the file that `Regressor` reads, from nodes that lead to `VALUES`."""
    graph = helper.make_graph(
        source.nodes,
        "ripplecast",
        [helper.make_tensor_value_info(source.input, TensorProto.FLOAT, ["rows", source.width])],
        [helper.make_tensor_value_info(VALUES, TensorProto.FLOAT, ["rows", outputs])],
        source.weights,
    )
    return _serialize(graph, metadata)


def _serialize(graph: onnx.GraphProto, metadata: dict[str, str]) -> bytes:
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(TREES_DOMAIN, TREES_OPSET)],
        ir_version=IR_VERSION,
        producer_name="ripplecast",
    )
    helper.set_model_props(
        model, {"format_version": FORMAT_VERSION, **metadata, "weights_crc32": _weights_checksum(graph)}
    )
    return bytes(model.SerializeToString())


def choose_device(wanted: Literal["auto", "cuda", "cpu"]) -> Device:
    """Settle on a device. `auto` falls back to the CPU in silence; `cuda` raises and says why."""
    if wanted not in ("auto", "cuda", "cpu"):
        raise ModelError(f"the device must be auto, cuda or cpu, not {wanted!r}")
    if wanted == "cpu" or (wanted == "auto" and _lacks_a_driver()):
        return "cpu"
    # The GPU wheel lists CUDA even where it cannot use it, so only running a model tells.
    cast = helper.make_node("Cast", [ACTIVE], [OUTPUT], to=TensorProto.FLOAT)
    probe = pack(Graph(ACTIVE, 1, [cast]), name="probe", threshold=0.5, window_hours=1)
    try:
        Session(probe, "cuda").run(np.ones(1, np.bool_))
    except ModelError:
        if wanted == "cuda":
            raise
        return "cpu"
    return "cuda"


def _lacks_a_driver() -> bool:
    """Finding that out by loading CUDA's libraries would take 200 MiB."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return True
    return False


def _load(model: bytes, device: Device) -> onnxruntime.InferenceSession:
    provider = _PROVIDERS[device]
    if provider not in onnxruntime.get_available_providers():
        raise ModelError(
            "CUDA cannot be used: this ONNX Runtime has no CUDA support; install onnxruntime-gpu"
        )
    library_fault = _load_cuda_libraries() if device == "cuda" else None

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    # A pool's threads spin between runs, and these models are too light to gain from one.
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model, options, providers=[provider], enable_fallback=False)
    except Exception as error:
        raise ModelError(f"the model cannot be loaded on {device}: {_one_line(error)}") from error
    session.disable_fallback()

    # Even with fallback off, a provider that fails to start is left out without an exception.
    if provider not in session.get_providers():
        reason = library_fault or "ONNX Runtime could not start it"
        raise ModelError(
            f"CUDA cannot be used: {reason}; "
            "it needs an NVIDIA GPU, its driver and onnxruntime-gpu[cuda,cudnn]"
        )
    return session


@functools.cache
def _load_cuda_libraries() -> str | None:
    """Load CUDA from pip's packages, which are off the library path. Return the first complaint, if any."""
    with contextlib.redirect_stdout(io.StringIO()) as complaints:
        onnxruntime.preload_dlls()
    return next(iter(complaints.getvalue().splitlines()), None)


def _run(session: onnxruntime.InferenceSession, output: str, inputs: dict[str, Input]) -> NDArray[np.float32]:
    try:
        values: NDArray[np.float32] = session.run([output], inputs)[0]
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        raise ModelError(f"the model failed to run: {_one_line(error)}") from error
    return values


def _read_metadata(session: onnxruntime.InferenceSession) -> dict[str, str]:
    try:
        metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map
    except UnicodeDecodeError as error:
        raise ModelError("the model is corrupt: its metadata is not text") from error
    version = metadata.get("format_version")
    if version != FORMAT_VERSION:
        raise ModelError(f"the model's format version is {version!r}; only {FORMAT_VERSION!r} is known")
    return metadata


def _check_weights(model: bytes, metadata: dict[str, str]) -> None:
    """A changed weight is still valid ONNX, and would give wrong answers in silence."""
    if metadata.get("weights_crc32") != _weights_checksum(onnx.load_from_string(model).graph):
        raise ModelError("the model is corrupt: its weights do not match their checksum")


def _read_input(session: onnxruntime.InferenceSession) -> tuple[str, int]:
    inputs = [(port.name, port.type, port.shape) for port in session.get_inputs()]
    outputs = [(port.name, port.type, port.shape) for port in session.get_outputs()]
    match inputs:
        case [(name, "tensor(bool)", [int(users)])] if name == ACTIVE:
            if outputs == [(OUTPUT, "tensor(float)", [users])]:
                return ACTIVE, users
        case [(name, "tensor(float)", [str(users), int(features)])] if name == FEATURES:
            if outputs == [(OUTPUT, "tensor(float)", [users])]:
                return FEATURES, features
    raise ModelError(
        f"the model must turn one bool a user, {ACTIVE!r}, or one row, {FEATURES!r}, "
        f"into one float a user, {OUTPUT!r}"
    )


def _weights_checksum(graph: onnx.GraphProto) -> str:
    checksum = 0
    for weight in graph.initializer:
        checksum = zlib.crc32(weight.raw_data, checksum)
    # Trees keep their weights in their node.
    for node in graph.node:
        checksum = zlib.crc32(node.SerializeToString(), checksum)
    return str(checksum)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:_MAX_REASON_LENGTH]
