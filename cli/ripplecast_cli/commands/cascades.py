"""The commands about cascades."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import (
    Horizon,
    app,
    duration_option,
)


@app.command()
def forecast(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Event files, cascade tables or folders.")
    ],
    at: Annotated[float | None, duration_option("Forecast as at this age; else at the last event.")] = None,
    horizon: Horizon = None,
    min_size: Annotated[int, typer.Option(min=0, help="Leave out cascades with fewer reposts by then.")] = 0,
    json: Annotated[bool, typer.Option("--json", help="Print one forecast object a line.")] = False,
) -> None:
    """Forecast every cascade in a file, with no server."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.forecast import print_forecasts

    print_forecasts(files, at, load_settings(horizon=horizon).horizon, min_size, json)
