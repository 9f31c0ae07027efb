"""Loads trained models from the store, and runs them."""

import logging

import msgspec
import numpy as np

from ripplecast.keys import key, to_array
from ripplecast.store import Store
from ripplecast_models.runtime import ACTIVE, Device, ModelError, Session
from ripplecast_models.users import History, Hour
from ripplecast_models.users.habit import predict_with
from ripplecast_models.users.interface import Probabilities
from ripplecast_predictor.published import FilePointer
from ripplecast_predictor.trained import read_trained

logger = logging.getLogger("ripplecast")


class Loaded:
    def __init__(
        self, store: Store, model: str, file: FilePointer, device: Device, window_hours: int
    ) -> None:
        try:
            trained = read_trained(store, file)
        except msgspec.DecodeError as error:
            raise ModelError(f"its file is damaged: {error}") from error
        self.session = Session(trained.onnx, device)
        self._places = {user: place for place, user in enumerate(to_array([trained.users]).tolist())}
        if self.session.name != model or (self.has_user_list and self.session.width != len(self._places)):
            raise ModelError("it does not match its name or its list of users")
        hours = self.session.window_hours
        if hours != window_hours:
            raise ModelError(f"it was trained for windows of {hours}h")
        self.predict(History(["anyone"], [Hour()] * hours, hours, np.ones(1, np.bool_)))  # or it raises

    @property
    def has_user_list(self) -> bool:
        return self.session.input == ACTIVE

    def predict(self, history: History) -> tuple[list[str], Probabilities]:
        """The users of `history` whom the model covers, and their chances."""
        users = history.users
        if not self.has_user_list:
            return users, predict_with(self.session.run, history, self.session.width)
        places = np.array(
            [self._places.get(user, -1) for user in to_array(map(key, users)).tolist()], np.intp
        )
        covered = np.flatnonzero(places >= 0)
        vector = np.zeros(self.session.width, np.bool_)
        vector[places[covered]] = history.active(history.windows - 1)[covered]
        return [users[place] for place in covered], self.session.run(vector)[places[covered]]


class Shelf:
    """Keeps each model loaded. A new file is loaded before the old one is let go, and only if it is sound."""

    def __init__(self, store: Store, device: Device, window_hours: int) -> None:
        self._store, self._device, self._window_hours = store, device, window_hours
        self._loaded: dict[str, Loaded] = {}
        self._tried: dict[str, FilePointer] = {}

    def get(self, model: str, file: FilePointer) -> Loaded | None:
        if self._tried.get(model) != file:
            try:
                self._loaded[model] = Loaded(self._store, model, file, self._device, self._window_hours)
            except ModelError as error:
                logger.warning("the published %s is not used: %s", model, error)
            self._tried[model] = file
        return self._loaded.get(model)
