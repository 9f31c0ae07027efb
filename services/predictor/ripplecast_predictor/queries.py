"""What the API reads of the predictor's work."""

import logging
import threading
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from ripplecast.errors import Unavailable
from ripplecast.settings import Settings
from ripplecast.store import Store
from ripplecast.times import HOUR, instant, optional_instant
from ripplecast_models.runtime import ModelError, Session
from ripplecast_models.users import History
from ripplecast_models.users.history import Flags
from ripplecast_models.users.what_if import with_active
from ripplecast_predictor.history import read_retained
from ripplecast_predictor.published import (
    FIRST_DEFAULT,
    REFITTED,
    Edition,
    ModelFile,
    Prediction,
    PredictorState,
    model_name,
    prediction_name,
    read_blob,
    read_prediction,
    read_state,
)
from ripplecast_predictor.running import Shelf

logger = logging.getLogger("ripplecast")

LONGEST_WAIT_FOR_HISTORY = 3.0


@dataclass
class UserChance:
    user: str
    probability: float
    will_react: bool


@dataclass(kw_only=True)
class UserPrediction:
    """Who will react in the window. With `windows` at 0 there is no prediction until `ready_at`."""

    window_start: datetime | None = None
    window_end: datetime | None = None
    model: str
    windows: int = 0
    threshold: float | None = None
    total: int = 0
    users: list[UserChance] = field(default_factory=list)
    unknown_users: list[str] = field(default_factory=list)
    ready_at: datetime | None = None
    detail: str | None = None
    next: str | None = None


class Place(msgspec.Struct, array_like=True):
    """How far a reader has come in one prediction."""

    model: str
    window_start: float
    passed: Annotated[int, msgspec.Meta(ge=0)]
    digest: bytes
    """Of the users passed. Late events revise a prediction, and other users may then stand there."""


Page = tuple[UserPrediction, Place | None]
"""An answer, and where it stops if more users follow."""


class _Answers:
    def __init__(self, prediction: Prediction) -> None:
        self.prediction = prediction

    @cached_property
    def places(self) -> dict[str, int]:
        return {user: place for place, user in enumerate(self.prediction.users)}

    def places_of(self, users: Sequence[str]) -> Sequence[int]:
        """Of those who are known, or of everyone if none is named."""
        if users:
            return sorted({self.places[user] for user in users if user in self.places})
        return range(len(self.prediction.users))

    def digest(self, places: Sequence[int]) -> bytes:
        return xxh3_64_digest(msgspec.msgpack.encode([self.prediction.users[place] for place in places]))


class UserQueries:
    """Keeps each model's latest answer and file in memory until the predictor replaces them."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._history: tuple[bytes, History] | None = None
        self._using_history = threading.Lock()
        # One input at a time is too little work to hold a GPU for.
        self._shelf = Shelf(store, "cpu", int(settings.window // HOUR))
        self._answers: dict[str, tuple[bytes, _Answers]] = {}
        self._models: dict[str, tuple[bytes, list[str], Session]] = {}

    def predict(
        self, model: str | None, limit: int, users: Sequence[str], window_start: float | None
    ) -> Page | None:
        """None if `window_start` names a window whose prediction is not kept."""
        state = read_state(self._store)
        edition = state.edition(state.closed if window_start is None else window_start)
        if edition is None:
            return (_not_yet(model or state.default, state), None) if window_start is None else None
        if model is None:
            model = state.default if state.default in edition.models else FIRST_DEFAULT
        if model not in edition.models:
            return (_untrained(model), None) if window_start is None else None
        return _page(model, edition, self._published(model, edition), limit, users, 0)

    def resume(self, place: Place, limit: int, users: Sequence[str]) -> Page | None:
        """None if the prediction is no longer kept, or going on would skip or repeat someone."""
        edition = read_state(self._store).edition(place.window_start)
        if edition is None or place.model not in edition.models:
            return None
        answers = self._published(place.model, edition)
        if answers.digest(answers.places_of(users)[: place.passed]) != place.digest:
            return None
        return _page(place.model, edition, answers, limit, users, place.passed)

    def _published(self, model: str, edition: Edition) -> _Answers:
        revision, answers = self._answers.get(model, (b"", None))
        if answers is None or revision != edition.revision:
            answers = _Answers(read_prediction(self._store, prediction_name(model, edition.window_start)))
            self._answers[model] = edition.revision, answers
        return answers

    def what_if(
        self, model: str | None, limit: int, users: Sequence[str], active: Sequence[str]
    ) -> UserPrediction:
        state = read_state(self._store)
        model = model or state.default
        edition = state.edition(state.closed)
        if edition is None:
            return _not_yet(model, state)
        if model not in edition.models:
            return _untrained(model)
        prediction = self._rerun(model, edition, active)
        answers = _Answers(prediction)
        unknown = [user for user in active if user not in answers.places]
        answer = _answer(model, edition, answers, limit, users)
        answer.unknown_users = list(dict.fromkeys(unknown + answer.unknown_users))
        return answer

    def _rerun(self, model: str, edition: Edition, active: Sequence[str]) -> Prediction:
        if model in REFITTED:
            known, session = self._model(model, edition)
            return Prediction.ranked(known, session.run(_vector(known, active)), session.threshold)
        with self._turn_with_history(edition) as history:
            if (loaded := self._shelf.get(model, edition.files[model])) is None:
                raise Unavailable(f"the stored {model} cannot be used")
            imagined = with_active(history, _vector(history.users, active))
            return Prediction.ranked(*loaded.predict(imagined), loaded.session.threshold)

    @contextmanager
    def _turn_with_history(self, edition: Edition) -> Iterator[History]:
        """One at a time: each works out the features of every user, which takes much memory."""
        if not self._using_history.acquire(timeout=LONGEST_WAIT_FOR_HISTORY):
            raise Unavailable("the service is overloaded with what-ifs")
        try:
            if self._history is None or self._history[0] != edition.revision:
                self._history = None  # so that two are never held
                # Gaps only decide which windows are labels, and nothing is trained here.
                history = read_retained(self._store, self._settings, edition.window_start, gaps=[])
                if not history.windows:
                    raise Unavailable("the activity expired while it was being read")
                self._history = edition.revision, history
            yield self._history[1]
        finally:
            self._using_history.release()

    def _model(self, model: str, edition: Edition) -> tuple[list[str], Session]:
        loaded = self._models.get(model)
        if loaded is None or loaded[0] != edition.revision:
            try:
                file = msgspec.msgpack.decode(read_blob(self._store, model_name(model)), type=ModelFile)
                session = Session(file.onnx, "cpu")
                if session.name != model or session.width != len(file.users):
                    raise ModelError("it does not match its name or its list of users")
                loaded = self._models[model] = edition.revision, file.users, session
            except (ModelError, msgspec.MsgspecError) as error:
                if loaded is None:
                    raise Unavailable(f"the stored {model} cannot be used: {error}") from error
                logger.warning(
                    "the previous %s goes on serving; the stored one cannot be used: %s", model, error
                )
        return loaded[1:]


def _vector(known: list[str], active: Sequence[str]) -> Flags:
    """Which of `known`, who are in order, are in `active`."""
    vector = np.zeros(len(known), np.bool_)
    for user in active:
        place = bisect_left(known, user)
        if known[place : place + 1] == [user]:
            vector[place] = True
    return vector


def _page(
    model: str, edition: Edition, answers: _Answers, limit: int, users: Sequence[str], passed: int
) -> Page:
    answer, end = _answer(model, edition, answers, limit, users, passed), passed + limit
    if end >= answer.total:
        return answer, None
    return answer, Place(model, edition.window_start, end, answers.digest(answers.places_of(users)[:end]))


def _answer(
    model: str, edition: Edition, answers: _Answers, limit: int, users: Sequence[str], passed: int = 0
) -> UserPrediction:
    prediction, places = answers.prediction, answers.places_of(users)
    listed = places[passed : passed + limit]
    chances = prediction.chances()[listed]
    verdicts = chances >= np.float32(prediction.threshold)
    return UserPrediction(
        window_start=instant(edition.window_start),
        window_end=instant(edition.window_end),
        model=model,
        windows=edition.windows,
        threshold=round(prediction.threshold, 7),
        total=len(places),
        users=[
            UserChance(prediction.users[place], round(chance, 7), verdict)
            for place, chance, verdict in zip(listed, chances.tolist(), verdicts.tolist(), strict=True)
        ],
        unknown_users=[user for user in dict.fromkeys(users) if user not in answers.places],
        detail=_shortfall(model, len(prediction.users), edition.users),
    )


def _shortfall(model: str, covered: int, known: int) -> str | None:
    if model in REFITTED or covered >= known:
        return None
    return f"{model} covers {covered:,} of the {known:,} users: the most active ones when it was trained"


def _untrained(model: str) -> UserPrediction:
    detail = f"{model} is not trained yet; send more history, or run `ripplecast train users --model {model}`"
    return UserPrediction(model=model, detail=detail)


def _not_yet(model: str, state: PredictorState) -> UserPrediction:
    ready_at = optional_instant(state.next_close)
    detail = "no events have been read yet; send some, and ask again once their first window has closed"
    if ready_at is not None:
        detail = f"no window has closed yet; ask again when the stream reaches {ready_at:%Y-%m-%dT%H:%M:%SZ}"
    return UserPrediction(model=model, ready_at=ready_at, detail=detail)
