"""`ripplecast evaluate users`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ripplecast.errors import RipplecastError
from ripplecast.event_history import history_of, prominent_users
from ripplecast.events import Event
from ripplecast.settings import Settings
from ripplecast.times import format_duration
from ripplecast_cli.activity_log import read_activity
from ripplecast_cli.follower_graph import read_follows
from ripplecast_cli.terminal import note, progress
from ripplecast_models.runtime import ModelError
from ripplecast_models.users import MODELS, NETWORKS, History, Training, networks, torch_installed
from ripplecast_models.users.evaluation import (
    MIN_ACTIVE_WINDOWS,
    MIN_WINDOWS,
    Scores,
    evaluate,
    first_test_window,
    mean_and_deviation,
    regular_users,
)
from ripplecast_predictor.history import outages

Results = dict[str, tuple[Scores, Scores | None]]


def print_evaluation(
    settings: Settings,
    paths: Sequence[Path],
    models: str | None,
    graph: Path | None,
    runs: int,
    prominence: tuple[int, int] | None,
    as_json: bool,
) -> None:
    """`prominence` is the paper's least posts and least reactions; without it, the users are the regulars."""
    names, window = _model_names(models), settings.window
    if graph and not set(names) & set(networks.USE_A_GRAPH):
        raise RipplecastError(f"--graph is only for {', '.join(networks.USE_A_GRAPH)}; name one in --models")
    history = _chosen_history(read_activity(paths), window, prominence)
    if down := int(outages(history).sum()):
        note(f"{down:,} empty windows look like outages; they are trained on and scored like any others")
    follows = read_follows(graph, history.users) if graph else None
    if follows:
        note(f"{len(follows):,} rows of the graph join two of the users")
    training = Training(device=settings.device, follows=follows)
    tests = range(first_test_window(history), history.windows)
    if not any(history.reacted(test).any() for test in tests):
        note("none of the users reacts in the test windows, so every score is 0")
    results = {name: mean_and_deviation(_runs(name, history, training, runs)) for name in names}
    if models is None:
        _note_the_rest(names)
    if as_json:
        scores = {
            name: asdict(mean) | ({"deviation": asdict(deviation)} if deviation else {})
            for name, (mean, deviation) in results.items()
        }
        sizes = {"users": len(history.users), "windows": history.windows, "test_windows": len(tests)}
        print(json.dumps({**sizes, "runs": runs, "models": scores}), flush=True)
    else:
        print(
            f"{len(history.users):,} users, {history.windows:,} windows of {format_duration(window)}; "
            f"scored on the last {len(tests):,}\n\n{_table(results)}",
            flush=True,
        )


def _model_names(models: str | None) -> list[str]:
    if models is None:
        left_out = networks.DENSE if torch_installed() else NETWORKS
        return [name for name in MODELS if name not in left_out]
    names = list(MODELS if models == "all" else dict.fromkeys(map(str.strip, models.split(","))))
    for name in names:
        if name not in MODELS:
            raise RipplecastError(f"--models: there is no model {name!r}; choose from {', '.join(MODELS)}")
        if name in NETWORKS and not torch_installed():
            raise RipplecastError(f"{name} needs PyTorch: {networks.INSTALL_TORCH}")
    return names


def _note_the_rest(names: list[str]) -> None:
    rest = ", ".join(name for name in MODELS if name not in names)
    if torch_installed():
        note(f"left out, as they are slow: {rest}; name them in --models, or give --models all")
    else:
        note(f"left out, as they need PyTorch: {rest}; {networks.INSTALL_TORCH}, and give --models all")


def _chosen_history(events: list[Event], window: float, prominence: tuple[int, int] | None) -> History:
    history = history_of(events, window)
    if history.windows < MIN_WINDOWS:
        raise RipplecastError(
            f"the log is too short: it needs {MIN_WINDOWS} windows of {format_duration(window)}, "
            f"and has {history.windows}; give more events or a shorter --window"
        )
    if prominence is None:
        chosen = regular_users(history)
        fault = f"active in {MIN_ACTIVE_WINDOWS} windows before the test; try a shorter --window"
    else:
        either = set.union(*prominent_users(events, *prominence))
        chosen = np.array([user in either for user in history.users])
        fault = "active or popular; lower --min-posts or --min-reactions"
    if not chosen.any():
        raise RipplecastError(f"no user is {fault}")
    return history.only(chosen)


def _runs(name: str, history: History, training: Training, runs: int) -> list[Scores]:
    if name in networks.DENSE and len(history.users) > networks.USER_LIMIT:
        note(
            f"{name} covers the {networks.USER_LIMIT:,} most active of {len(history.users):,} users, "
            "and predicts no reaction for the rest"
        )
    try:
        return [_run(name, history, replace(training, seed=seed), runs) for seed in range(runs)]
    except ModelError as error:
        raise RipplecastError(str(error)) from error


def _run(name: str, history: History, training: Training, runs: int) -> Scores:
    with progress(name if runs == 1 else f"{name}, run {training.seed + 1} of {runs}") as advance:
        return evaluate(MODELS[name], history, replace(training, on_progress=lambda done: advance(done, 1)))


def _table(results: Results) -> str:
    rows = [["model", "precision", "recall", "F1", "average precision"]]
    for name, (mean, deviation) in sorted(results.items(), key=lambda result: -result[1][0].f1):
        cells = [
            f"{value:.3f}" + (f" ± {getattr(deviation, score):.3f}" if deviation else "")
            for score, value in asdict(mean).items()
        ]
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
