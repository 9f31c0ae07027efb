"""The commands and their options. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast.times import parse_duration

app = typer.Typer(
    help="Real-time predictions for social streams: who reacts next, and how big a cascade gets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
evaluate = typer.Typer(
    help="Score models on files, with no server.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(evaluate, name="evaluate")
train = typer.Typer(
    help="Train a model and publish it to the service.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(train, name="train")


def duration_option(help: str) -> typer.models.OptionInfo:
    def parse(text: str) -> float:
        try:
            return parse_duration(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error

    option: typer.models.OptionInfo = typer.Option(parser=parse, metavar="DURATION", help=help)
    return option


Data = Annotated[Path | None, typer.Option(help="Folder of embedded storage; ripplecast-data by default.")]
Host = Annotated[str | None, typer.Option(help="Address to listen on; 127.0.0.1 by default.")]
Port = Annotated[int | None, typer.Option(help="Port to listen on; 8000 by default, and 0 takes a free one.")]
Window = Annotated[float | None, duration_option("Length of a prediction window; 12h by default.")]
Step = Annotated[float | None, duration_option("Time between predictions; the window by default.")]
Horizon = Annotated[float | None, duration_option("Age at which a cascade's size is final; 7d by default.")]
EventFiles = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Event files or folders.")]
JsonObject = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
