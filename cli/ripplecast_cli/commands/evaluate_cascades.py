"""The command that scores cascade models."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import Horizon, JsonObject, evaluate


@evaluate.command("cascades")
def evaluate_cascades(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Event files, cascade tables or folders.")
    ],
    train: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Train on this, which may repeat; else on the earliest 60%."),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="A,B", help="The ages to forecast at; 10m,1h,6h by default.")
    ] = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="The models; all by default.")] = None,
    horizon: Horizon = None,
    min_size: Annotated[
        int, typer.Option(min=0, help="Score only cascades with this many reposts by then.")
    ] = 1,
    runs: Annotated[int, typer.Option(min=1, help="Give the mean and deviation of this many seeds.")] = 1,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the scores, as SVG.")] = None,
    json: JsonObject = False,
) -> None:
    """Score forecasts of final size against what happened."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.evaluate_cascades import Request, print_evaluation

    request = Request(files, train or [], at, models, load_settings(horizon=horizon).horizon, min_size, runs)
    print_evaluation(request, plot, json)
