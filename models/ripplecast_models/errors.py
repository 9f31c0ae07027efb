"""The models' exception, apart from the runtime so that catching it does not import ONNX."""


class ModelError(Exception):
    """A model cannot be trained, exported, loaded or run. The message is one line."""
