"""Trains a model for serving. Run as a module, it is the retrainer's child process."""

import os
import sys
from typing import Literal

from ripplecast.keys import key
from ripplecast.retraining import work_as_child
from ripplecast.times import HOUR
from ripplecast_models.users import MODELS, History, Training, export
from ripplecast_predictor.trained import Trained


def train(model: str, history: History, training: Training) -> tuple[Trained, list[str]]:
    """The checked file, and its list of users: empty for a model that applies to anyone."""
    fitted = MODELS[model](history, training)
    users: list[str] = getattr(fitted, "users", [])
    onnx = export(fitted, model, history)
    return Trained(onnx, history.window_hours * HOUR, users=b"".join(map(key, users))), users


def _train_for_the_service(model: str, history: History, device: Literal["auto", "cuda", "cpu"]) -> Trained:
    parent = os.getppid()

    def unless_orphaned(share_done: float) -> None:
        if os.getppid() != parent:
            sys.exit("the service has gone")

    return train(model, history, Training(on_progress=unless_orphaned, device=device))[0]


if __name__ == "__main__":
    work_as_child(_train_for_the_service)
