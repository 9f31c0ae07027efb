"""`ripplecast evaluate cascades`."""

import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ripplecast.errors import RipplecastError
from ripplecast.times import format_duration, parse_duration
from ripplecast_cli import line_charts
from ripplecast_cli.cascade_examples import FileExamples, read_examples
from ripplecast_cli.terminal import note, progress
from ripplecast_models.cascades.evaluation import MODELS, SEEDED, Result, Scores, Training, evaluate
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.judging import judged_ages
from ripplecast_models.cascades.training import floor_of
from ripplecast_models.errors import ModelError

TRAINING_SHARE = 0.6
REPOSTS_TO_TELL_APART = 5
HEADINGS = {
    "median_ape": "median error",
    "p75_ape": "75th",
    "p95_ape": "95th",
    "kendall_tau": "Kendall tau",
    "top_k_coverage": "top k",
    "unpredicted": "unpredicted",
    "interval_coverage": "coverage",
    "interval_width": "width",
}
PLOTTED = {
    "median_ape": "Median error",
    "kendall_tau": "Kendall's tau",
    "top_k_coverage": "Top-k coverage",
    "interval_coverage": "Interval coverage",
}


class Request(NamedTuple):
    files: Sequence[Path]
    training_files: Sequence[Path]
    at: str | None
    models: str | None
    horizon: float
    min_size: int
    runs: int


class Summary(NamedTuple):
    """One model at one age, over all its runs."""

    mean: Scores
    deviation: Scores | None
    by_size: dict[int, Scores]


Summaries = dict[str, dict[float, Summary]]


def print_evaluation(request: Request, plot: Path | None, as_json: bool) -> None:
    names, ages = _model_names(request.models), _ages(request.at, request.horizon)
    if plot and (plot.suffix.lower() != ".svg" or not plot.parent.is_dir()):
        raise RipplecastError(f"--plot: {plot} must end in .svg, and be in a folder that exists")
    scored = _read(request.files, request.horizon, "")
    training, tests = _split(scored.examples, request)
    if not any(each.size(ages[-1]) >= max(request.min_size, 1) for each in tests):
        raise RipplecastError(
            f"none of the {len(tests):,} cascades to score has {max(request.min_size, 1):,} or more reposts "
            f"by {format_duration(ages[-1])}; give a later --at or a lower --min-size"
        )
    floor = floor_of(training, request.horizon)
    if floor:
        note(
            f"the training cascades have a floor: nearly all reach {floor:,} reposts. Trained models "
            "learn that, and would do worse on a live stream, where most cascades die early"
        )
    summaries = _summaries(names, ages, training, tests, request)
    if as_json:
        models = {
            name: {f"{age:.15g}": _as_json(summary) for age, summary in by_age.items()}
            for name, by_age in summaries.items()
        }
        sizes = {"training_cascades": len(training), "test_cascades": len(tests), "floor": floor}
        left_out = {"partial": scored.partial, "too_young": scored.too_young}
        whole = {"horizon": request.horizon, **sizes, "left_out": left_out, "runs": request.runs}
        # msgspec writes an infinite error as null, where `json` would write what is not JSON.
        print(msgspec.json.encode(whole | {"models": models}).decode(), flush=True)
    else:
        print(
            f"trained on {len(training):,} cascades and scored on {len(tests):,}, against the size at "
            f"{format_duration(request.horizon)}\n\n{_table(summaries, ages)}\n\n"
            f"median error by the reposts observed, from\n\n{_size_table(summaries, ages)}",
            flush=True,
        )
    if plot:
        plot.write_text(_chart(summaries, ages), encoding="utf-8")


def _model_names(models: str | None) -> list[str]:
    names = list(MODELS if models in (None, "all") else dict.fromkeys(map(str.strip, str(models).split(","))))
    for name in names:
        if name not in MODELS:
            raise RipplecastError(f"--models: there is no model {name!r}; choose from {', '.join(MODELS)}")
    return names


def _ages(at: str | None, horizon: float) -> list[float]:
    try:
        ages = judged_ages(horizon) if at is None else [parse_duration(age.strip()) for age in at.split(",")]
    except ValueError as error:
        raise RipplecastError(f"--at: {error}") from error
    if not all(0 < age < horizon for age in ages):
        raise RipplecastError(
            f"--at: each age must be above 0 and below the horizon, {format_duration(horizon)}"
        )
    return sorted(set(ages))


def _read(paths: Sequence[Path], horizon: float, prefix: str) -> FileExamples:
    try:
        found = read_examples(paths, horizon)
    except RipplecastError as error:
        raise RipplecastError(f"{prefix}{error}") from error
    if found.partial or found.too_young:
        note(f"{prefix}cascades left out: {found.left_out}")
    return found


def _split(examples: list[Example], request: Request) -> tuple[list[Example], list[Example]]:
    if not request.training_files:
        cut = int(TRAINING_SHARE * len(examples))
        return examples[:cut], examples[cut:]
    training = _read(request.training_files, request.horizon, "--train: ").examples
    taught = {each.seconds.tobytes() for each in training if len(each.seconds) >= REPOSTS_TO_TELL_APART}
    if shared := sum(each.seconds.tobytes() in taught for each in examples):
        note(f"{shared:,} cascades are both trained on and scored, which flatters the trained models")
    return training, examples


def _summaries(
    names: list[str], ages: list[float], training: list[Example], tests: list[Example], request: Request
) -> Summaries:
    def run(name: str, seed: int) -> list[Result]:
        predict = MODELS[name](Training(training, request.horizon, seed))
        return [evaluate(predict, tests, age, request.horizon, max(request.min_size, 1)) for age in ages]

    summaries: Summaries = {}
    with progress("Scoring") as advance:
        for done, name in enumerate(names):
            advance(done, len(names))
            try:
                runs = [run(name, seed) for seed in range(request.runs if name in SEEDED else 1)]
            except ModelError as error:
                if request.models is not None:
                    raise RipplecastError(f"{name}: {error}") from error
                note(f"{name} is left out: {error}")
            else:
                summaries[name] = dict(zip(ages, map(_summary, zip(*runs, strict=True)), strict=True))
    return summaries


def _summary(runs: Sequence[Result]) -> Summary:
    if len(runs) == 1:
        return Summary(runs[0].overall, None, runs[0].by_size)
    overall = [run.overall for run in runs]
    by_size = {
        least: _combined([run.by_size[least] for run in runs], statistics.fmean) for least in runs[0].by_size
    }
    return Summary(_combined(overall, statistics.fmean), _combined(overall, statistics.stdev), by_size)


def _combined(runs: list[Scores], combine: Callable[[Sequence[float]], float]) -> Scores:
    columns = list(zip(*runs, strict=True))[1:]
    return Scores(runs[0].cascades, *(None if None in column else combine(column) for column in columns))


def _as_json(summary: Summary) -> dict[str, Any]:
    by_size = {least: scores._asdict() for least, scores in summary.by_size.items()}
    deviation = {"deviation": summary.deviation._asdict()} if summary.deviation else {}
    return summary.mean._asdict() | deviation | {"by_size": by_size}


def _table(summaries: Summaries, ages: list[float]) -> str:
    rows = [["age", "model", "cascades", *HEADINGS.values()]]
    for age in ages:
        for name, by_age in summaries.items():
            mean, deviation, _ = by_age[age]
            cells = [_cell(getattr(mean, field)) for field in HEADINGS]
            if deviation:
                cells[0] += f" ± {_cell(deviation.median_ape)}"
            rows.append([format_duration(age), name, f"{mean.cascades:,}", *cells])
    return _aligned(rows)


def _size_table(summaries: Summaries, ages: list[float]) -> str:
    first = next(iter(summaries.values()))
    strata = sorted({least for summary in first.values() for least in summary.by_size})
    rows = [["age", "model", *(f"{least:,}" for least in strata)]]

    def scores(summary: Summary) -> list[Scores]:
        return [summary.by_size.get(least, Scores(0)) for least in strata]

    for age in ages:
        rows.append(
            [format_duration(age), "(cascades)", *(f"{each.cascades:,}" for each in scores(first[age]))]
        )
        for name, by_age in summaries.items():
            rows.append(
                [format_duration(age), name, *(_cell(each.median_ape) for each in scores(by_age[age]))]
            )
    return _aligned(rows)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])]) for row in rows
    )


def _chart(summaries: Summaries, ages: list[float]) -> str:
    panels = {
        title: {
            name: [getattr(by_age[age].mean, field) for age in ages] for name, by_age in summaries.items()
        }
        for field, title in PLOTTED.items()
    }
    return line_charts.svg(panels, {math.log(age): format_duration(age) for age in ages}, "age")
