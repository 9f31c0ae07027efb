"""The commands about cascades."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import Data, Horizon, app, duration_option, train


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


@train.command("cascades")
def train_cascades(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE...]", help="Event files or cascade tables; the stored sample by default."
        ),
    ] = None,
    model: Annotated[str, typer.Option(help="learned, or seismic-fitted.")] = "learned",
    data: Data = None,
    horizon: Horizon = None,
) -> None:
    """Train a cascade model, and publish it to the service's storage."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.train_cascades import train_cascades

    train_cascades(load_settings(data=data, horizon=horizon), model, files or [])


@app.command()
def rollback(data: Data = None) -> None:
    """Exchange the cascade model in service with the one before it."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.train_cascades import roll_back

    roll_back(load_settings(data=data))
