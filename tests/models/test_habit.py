"""What `habit` can learn, what it looks at, and its ONNX file."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from ripplecast_models.runtime import FEATURES, OUTPUT, Graph, ModelError, Session, pack
from ripplecast_models.users import Hour, Training, export
from ripplecast_models.users.habit import features as feature_module
from ripplecast_models.users.habit import fit_habit, predict_with, training
from ripplecast_models.users.habit.features import CROWD_COLUMNS, features, latest_features
from ripplecast_models.users.habit.perceptron import fit_perceptron
from ripplecast_models.users.habit.rhythm import LOOK_BACK
from ripplecast_models.users.habit.trees import tree_nodes
from ripplecast_models.users.scores import Tally
from tests.models.histories import RELEASED, drawn, from_hours, written


def latest(past):
    return np.concatenate(list(latest_features(past)))


def predictions(fitted, history, windows):
    return (
        np.concatenate([fitted.predict(history.before(window)) for window in windows]),
        np.concatenate([history.reacted(window) for window in windows]),
    )


def f1(fitted, history, windows):
    probability, reacted = predictions(fitted, history, windows)
    return Tally.of(probability >= fitted.threshold, reacted).f1


@pytest.fixture(scope="module")
def model():
    history = drawn()
    return export(fit_habit(history, Training()), "habit", history)


@pytest.mark.parametrize("hours", [1, 5, 12, 36, 200])
def test_training_sees_exactly_the_features_that_serving_would(hours, monkeypatch):
    history = drawn(max(400 // hours, 4), 30, window_hours=hours)
    windows = [1, history.windows // 2, history.windows - 1]
    served = np.array([latest(history.before(window)) for window in windows])
    monkeypatch.setattr(feature_module, "BLOCK_CELLS", 4 * LOOK_BACK)
    sample = np.arange(1, 30, 3, dtype=np.int32)
    blocks = list(features(history, windows, sample))
    assert len(blocks) > 1 and np.isfinite(served).all()
    np.testing.assert_allclose(np.concatenate(blocks, axis=1), served[:, sample], rtol=1e-5)


def test_a_year_counts_and_nothing_older():
    history = drawn(380, 20, window_hours=24)

    def last(days):
        return latest(replace(history, hours=history.hours[-days * 24 :], complete=history.complete[-days:]))

    np.testing.assert_array_equal(last(364), latest(history))
    assert not np.array_equal(last(363), latest(history))


def test_the_crowd_columns_are_those_that_all_users_share():
    table = latest(drawn(60, 300, window_hours=12))
    shared = np.flatnonzero((table == table[0]).all(axis=0))
    assert shared.tolist() == list(range(table.shape[1]))[CROWD_COLUMNS]


def test_a_file_of_the_first_release_gives_the_answers_that_it_gave_then():
    """The file, its features and its answers were saved by that release, from this history."""
    history, then = drawn(150, 40, window_hours=12), np.load(RELEASED / "habit.npz")
    session = Session((RELEASED / "habit.onnx").read_bytes(), "cpu")
    np.testing.assert_allclose(latest(history)[:, : session.width], then["features"], rtol=1e-5)
    np.testing.assert_allclose(predict_with(session.run, history, session.width), then["chances"], atol=1e-5)


def test_a_long_history_adds_the_perceptron_and_its_file_agrees():
    history = drawn(230, 30)
    assert fit_habit(history.before(200), Training()).perceptron is None
    fitted = fit_habit(history.before(201), Training())
    served = predict_with(Session(export(fitted, "habit", history), "cpu").run, history)
    np.testing.assert_allclose(served, fitted.predict(history), atol=1e-5)
    assert np.abs(served - replace(fitted, perceptron=None).predict(history)).max() > 0.01


def test_the_perceptron_learns_calibrated_chances_that_no_single_feature_gives():
    rng = np.random.default_rng(1)
    table = rng.choice(np.float32([0, 40]), (6000, 3))
    chances = np.where(table[:, 0] == table[:, 1], 0.8, 0.1)
    network = fit_perceptron(table, rng.random(6000) < chances, slice(2, 3), seed=0)
    np.testing.assert_allclose(network.chances(table), chances, atol=0.06)


@pytest.mark.parametrize(("period", "window_hours"), [(24, 5), (168, 12)])
def test_it_learns_a_rhythm_and_applies_it_to_strangers(period, window_hours):
    def punctual(seed):
        own_hour = np.random.default_rng(seed).integers(period, size=40)
        reacted = np.arange(80 * window_hours)[:, None] % period == own_hour
        return from_hours(reacted, reacted, window_hours)

    assert f1(fit_habit(punctual(1), Training()), punctual(2), range(66, 80)) > 0.95


def test_it_learns_that_users_answer_those_who_address_them():
    rng = np.random.default_rng(1)
    reacted, edges = np.zeros((61, 80), bool), {}
    for hour in range(60):
        addressed = rng.choice(np.arange(1, 80), 10, replace=False)
        edges[hour] = [(0, user) for user in addressed]
        reacted[hour, 0] = reacted[hour + 1, addressed] = True

    def score(history):
        return f1(fit_habit(history.before(50), Training()), history, range(50, 60))

    assert score(from_hours(reacted, reacted, edges=edges)) > 0.9
    assert score(from_hours(reacted, reacted)) < 0.4


def test_probabilities_are_calibrated_also_when_users_are_sampled(monkeypatch):
    monkeypatch.setattr(training, "MAX_ROWS", 12_000)
    history = drawn(70, 400)
    probability, reacted = predictions(fit_habit(history.before(60), Training()), history, range(60, 70))
    for quarter in np.array_split(np.argsort(probability), 4):
        assert probability[quarter].mean() == pytest.approx(reacted[quarter].mean(), abs=0.06)


def test_the_threshold_comes_from_the_validation_windows():
    steady = drawn(40, 100)
    # In the last window only one user reacts, so the best F1 is low there, and so is the threshold.
    rare = np.argsort(sum(map(steady.reacted, range(39))))[:1].astype(np.int32)
    lull = replace(steady, hours=[*steady.hours[:39], Hour(rare, rare)])
    thresholds = [fit_habit(each, Training(validate_from=39)).threshold for each in (steady, lull)]
    assert thresholds[1] < 0.15 < thresholds[0]


@pytest.mark.parametrize("users", [["r"], ["..r"], ["..."]])
def test_a_history_with_nothing_to_learn_from_is_refused(users):
    with pytest.raises(ModelError, match="needs a complete window"):
        fit_habit(written(*users), Training())


def test_a_split_between_neighbouring_floats_goes_the_way_that_lightgbm_would():
    below = np.float32(0.1)
    above = np.nextafter(below, np.float32(1))
    split = {
        "split_feature": 0,
        "threshold": 0.1 * float(below) + 0.9 * float(above),
        "left_child": {"leaf_value": -9},
        "right_child": {"leaf_value": 9},
    }
    graph = Graph(FEATURES, 1, tree_nodes({"tree_info": [{"tree_structure": split}]}, OUTPUT))
    session = Session(pack(graph, name="split", threshold=0.5, window_hours=1), "cpu")
    assert session.run(np.array([[below], [above]])).round().tolist() == [0, 1]


def test_a_changed_leaf_is_refused(model):
    proto = onnx.load_from_string(model)
    next(each for each in proto.graph.node[0].attribute if each.name == "target_weights").floats[0] += 1
    with pytest.raises(ModelError, match="corrupt"):
        Session(proto.SerializeToString(), "cpu")


def test_the_file_serves_without_lightgbm(model):
    code = """
import sys
sys.modules["lightgbm"] = None
import numpy as np
from ripplecast_models.runtime import Session
from ripplecast_models.users import History, Hour
from ripplecast_models.users.habit import predict_with
first = np.zeros(1, np.int32)
past = History(["keen", "silent"], [Hour(first, first)] * 20, 1, np.ones(20, bool))
print(*predict_with(Session(sys.stdin.buffer.read(), "cpu").run, past))
"""
    done = subprocess.run([sys.executable, "-c", code], input=model, capture_output=True, check=True)
    keen, silent = map(float, done.stdout.split())
    assert keen > 0.5 > silent
