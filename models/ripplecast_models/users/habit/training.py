"""Trains `habit`. Nothing else needs LightGBM, and it is imported only when there are trees to grow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from ripplecast_models.runtime import FEATURES, OUTPUT, Graph, Input, ModelError
from ripplecast_models.users.habit.features import (
    CROWD_COLUMNS,
    SHORT_RUN_WIDTH,
    features,
    latest_features,
    predict_with,
)
from ripplecast_models.users.habit.past import Table
from ripplecast_models.users.habit.perceptron import Perceptron, fit_perceptron
from ripplecast_models.users.habit.trees import tree_nodes
from ripplecast_models.users.history import Flags, History, Places
from ripplecast_models.users.interface import Fitted, Probabilities, Training
from ripplecast_models.users.threshold import UNTUNED, ThresholdSearch

if TYPE_CHECKING:
    from lightgbm import Booster

TREES = 150
RESTRAINT = 100
"""The fewest rows in a leaf, and the L2 penalty on its value."""
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 31,
    "extra_trees": True,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    # It trains beside the services, and OpenMP's threads stall each other on a busy machine.
    "num_threads": 1,
    "verbose": -1,
}
# These two bound time and memory: beyond them, the oldest windows go, and users are sampled.
MAX_WINDOWS = 1500
MAX_ROWS = 600_000
LONG_HISTORY = 200
"""From this many labels on, the long-run features and the perceptron are used.

On three real logs they helped from 235 windows up, and mostly did harm at 84 and under.
"""


class NothingToLearn(ModelError):
    """No user of the history has a complete window after their first."""


@dataclass(frozen=True, eq=False)
class Habit:
    """Trees, averaged after a long history with a small neural network, which errs differently."""

    booster: "Booster"
    perceptron: Perceptron | None
    width: int
    threshold: float = UNTUNED

    def predict(self, past: History) -> Probabilities:
        return predict_with(self.run, past)

    def inputs(self, past: History) -> Iterator[Input]:
        return latest_features(past)

    def run(self, inputs: Input) -> Probabilities:
        columns = inputs[:, : self.booster.num_feature()]
        by_trees = np.asarray(self.booster.predict(columns, num_threads=1), np.float32)
        if self.perceptron is None:
            return by_trees
        return (by_trees + self.perceptron.chances(np.asarray(inputs, np.float32))) / 2

    def to_onnx(self) -> Graph:
        trees = self.booster.dump_model()
        if self.perceptron is None:
            return Graph(FEATURES, self.width, tree_nodes(trees, OUTPUT))
        nodes = [
            *tree_nodes(trees, "by_trees"),
            *self.perceptron.nodes("by_perceptron"),
            helper.make_node("Mean", ["by_trees", "by_perceptron"], [OUTPUT]),
        ]
        return Graph(FEATURES, self.width, nodes, self.perceptron.weights())


class _Examples(NamedTuple):
    """One row for each user and window."""

    features: Table
    reacted: Flags
    window: NDArray[np.int64]

    def where(self, kept: Flags) -> "_Examples":
        return _Examples(self.features[kept], self.reacted[kept], self.window[kept])


def fit_habit(history: History, training: Training) -> Fitted:
    """Set the threshold with a model that has not seen the validation windows, then learn from those too."""
    examples = _examples(history, training.seed)
    held_out = np.isin(examples.window, training.split(history)[1])
    search, long_history = ThresholdSearch(), len(history.labels) >= LONG_HISTORY
    can_validate = examples.reacted[held_out].any() and examples.reacted[~held_out].any()
    if can_validate:
        trial = _learn(examples.where(~held_out), training.stage(0, 0.5), long_history)
        search.add_outcomes(trial.run(examples.features[held_out]), examples.reacted[held_out])
    habit = _learn(examples, training.stage(0.5, 1), long_history)
    if not can_validate:
        search.add_expected(habit.run(examples.features))
    return replace(habit, threshold=search.steady())


def _learn(examples: _Examples, training: Training, long_history: bool) -> Habit:
    table, reacted, seed = examples.features, examples.reacted, training.seed
    booster = _grow(table if long_history else table[:, :SHORT_RUN_WIDTH], reacted, training)
    perceptron = fit_perceptron(table, reacted, CROWD_COLUMNS, seed) if long_history else None
    return Habit(booster, perceptron, table.shape[1])


def _examples(history: History, seed: int) -> _Examples:
    windows = np.array(history.labels[-MAX_WINDOWS:], np.int64)
    # A user counts from their first appearance on: before it, nobody would have asked about them.
    rows_each = len(windows) - windows.searchsorted(history.first_active, side="right")
    if not rows_each.any():
        raise NothingToLearn("habit needs a complete window after the one in which a user first appears")
    users = _sample(rows_each, seed)
    known = history.first_active[users] < windows[:, None]
    reacted = np.array([history.reacted(window)[users] for window in windows])
    parts, first = [], 0
    for table in features(history, windows.tolist(), users):
        window, user = np.nonzero(known[:, first : first + table.shape[1]])
        parts.append(_Examples(table[window, user], reacted[window, first + user], windows[window]))
        first += table.shape[1]
    return _Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _sample(rows_each: NDArray[np.intp], seed: int) -> Places:
    """Users at random, whatever they did, so that the probabilities stay calibrated."""
    users = np.random.default_rng(seed).permutation(np.flatnonzero(rows_each))
    return np.sort(users[rows_each[users].cumsum() <= MAX_ROWS]).astype(np.int32)


def _grow(table: Table, reacted: Flags, training: Training) -> "Booster":
    import lightgbm

    # The full restraint would leave a small log with no splits at all.
    restraint = min(max(len(reacted) // 100, 2), RESTRAINT)
    parameters = {**PARAMETERS, "seed": training.seed, "min_data_in_leaf": restraint, "lambda_l2": restraint}
    rows = lightgbm.Dataset(table, reacted, params=parameters)
    return lightgbm.train(
        parameters, rows, TREES, callbacks=[lambda step: training.on_progress(step.iteration / TREES)]
    )
