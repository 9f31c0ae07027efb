"""The commands about alerts."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import Data, Horizon, JsonObject, app

alerts = typer.Typer(help="Try alert rules.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(alerts, name="alerts")


@alerts.command()
def dry_run(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Event files, cascade tables or folders.")
    ],
    above: Annotated[
        list[int] | None, typer.Option(metavar="SIZE", help="A rule: forecast above this. It may repeat.")
    ] = None,
    low_above: Annotated[
        list[int] | None, typer.Option(metavar="SIZE", help="A rule: lower bound above this. It may repeat.")
    ] = None,
    supercritical: Annotated[bool, typer.Option("--supercritical", help="A rule: turned so.")] = False,
    author: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A rule: posted by this user. It may repeat.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(help="A JSON file: a rule, a list, or the answer of GET /alerts/rules.")
    ] = None,
    big: Annotated[int, typer.Option(min=1, help="The size that a rule with none is judged against.")] = 100,
    train: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Forecast by a model trained on this file. It may repeat."),
    ] = None,
    in_service: Annotated[
        bool, typer.Option("--in-service", help="Forecast by the model in the service's storage.")
    ] = False,
    data: Data = None,
    horizon: Horizon = None,
    json: JsonObject = False,
) -> None:
    """Show how many alerts would have fired on past files, how many came true, and how early."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.dry_run import choose_forecaster, print_dry_run, read_rules
    from ripplecast_seismic.alerts.dry_run import DryRun

    given: list[object] = [
        *({"kind": "forecast", "size": size} for size in above or ()),
        *({"kind": "lower_bound", "size": size} for size in low_above or ()),
        *([{"kind": "supercritical"}] if supercritical else []),
        *({"kind": "author", "author": each} for each in author or ()),
    ]
    if data and not in_service:
        raise typer.BadParameter("it is only for --in-service", param_hint="--data")
    tried = read_rules(rules, given)
    forecaster = choose_forecaster(load_settings(data=data, horizon=horizon), train or [], in_service)
    print_dry_run(files, DryRun(tried, big, forecaster), json)
