"""`ripplecast alerts dry-run`."""

import json
from collections.abc import Sequence
from pathlib import Path

from ripplecast.errors import BadFile, RipplecastError
from ripplecast.retraining import LEARNED
from ripplecast.settings import Settings
from ripplecast.store import Store
from ripplecast.times import format_duration
from ripplecast_cli.cascade_examples import read_examples
from ripplecast_cli.reading import read_files
from ripplecast_cli.terminal import note, printable, progress
from ripplecast_cli.train_cascades import on_store, require_storage, train_candidate
from ripplecast_ingest.sources.tables import table_events
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.errors import ModelError
from ripplecast_seismic.alerts.dry_run import DryRun, Result
from ripplecast_seismic.alerts.rules import MAX_RULES, BadRule, Rule, describe, parse_rule
from ripplecast_seismic.coverage import read_horizon
from ripplecast_seismic.learning.releases import CascadeLedger

# A table has no dates, and any start gives the same ages.
_TABLE_START = 1_000_000_000
_COUNTS = ("fired", "came_true", "false_alarms", "undecided", "missed")


def read_rules(path: Path | None, given: Sequence[object]) -> list[Rule]:
    """Those in the file, and then those from options."""
    listed = [*(_read_json(path) if path else ()), *given]
    if not 1 <= len(listed) <= MAX_RULES:
        raise RipplecastError(
            f"give 1 to {MAX_RULES} rules, with --above, --low-above, --supercritical, --author or --rules"
        )
    rules = []
    for number, fields in enumerate(listed, 1):
        try:
            rules.append(parse_rule(fields))
        except BadRule as error:
            raise BadRule(f"rule {number}: {error}") from None
    return rules


def choose_forecaster(settings: Settings, train: Sequence[Path], in_service: bool) -> Forecaster:
    """One trained on those files, the service's, or else a new install's."""
    horizon = settings.horizon
    if train and in_service:
        raise RipplecastError("give --train or --in-service, not both")
    if train:
        return Forecaster(train_candidate(LEARNED, read_examples(train, horizon).examples, horizon).model)
    try:
        return Forecaster(_model_in_service(settings) if in_service else CascadeModel(horizon))
    except ModelError as error:
        raise RipplecastError(f"--in-service: {error}") from error


def _model_in_service(settings: Settings) -> CascadeModel:
    models = []

    def read(store: Store) -> None:
        serving = CascadeLedger(store).serving(settings.horizon)
        serving.check_horizon(read_horizon(store))
        models.append(serving.model)

    require_storage(settings)
    if not on_store(settings, read):
        raise RipplecastError(
            f"--in-service: `serve` holds {settings.data}; stop it, or give a backup as --data"
        )
    return models[0]


def print_dry_run(paths: Sequence[Path], run: DryRun, as_json: bool) -> None:
    contents = read_files(paths)
    with progress("Replaying") as advance:
        run.add(table_events(contents.cascades, _TABLE_START), advance, complete=True)
        run.add(contents.parsed.events, advance)
    if not run.cascades:
        raise RipplecastError("there are no cascades: they need posts with an `id`, or reposts with a `root`")
    results = run.results()
    if as_json:
        print(json.dumps({"cascades": run.cascades, "rules": list(map(_fields, results))}))
        return
    print(f"{run.cascades:,} cascades\n{_table(results)}", flush=True)
    for result in results:
        if result.reason:
            hint = ", from --train or --in-service" if result.rule.kind == "lower_bound" else ""
            note(f"{_label(result.rule)} could not fire: {result.reason}{hint}")


def _read_json(path: Path) -> list[object]:
    try:
        found = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{path} is not JSON: {error}") from None
    if isinstance(found, dict):
        found = found.get("rules", found)
    return found if isinstance(found, list) else [found]


def _fields(result: Result) -> dict[str, object]:
    return {
        "rule": result.rule.model_dump(),
        "size": result.size,
        **{name: getattr(result, name) for name in _COUNTS},
        "in_time": len(result.leads),
        "median_age": result.median_age,
        "median_lead": result.median_lead,
        "reason": result.reason,
    }


def _label(rule: Rule) -> str:
    return printable(
        rule.name or describe(rule.kind, rule.size) + (f" ({rule.author})" if rule.author else "")
    )


def _table(results: list[Result]) -> str:
    rows = [["rule", "size", *(name.replace("_", " ") for name in _COUNTS), "in time", "age", "lead"]]
    for result in results:
        counts = [result.size, *(getattr(result, name) for name in _COUNTS), len(result.leads)]
        times = [
            "-" if each is None else format_duration(each) for each in (result.median_age, result.median_lead)
        ]
        rows.append([_label(result.rule), *(f"{count:,}" for count in counts), *times])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
