"""The commands about who reacts next."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import (
    Data,
    EventFiles,
    JsonObject,
    Window,
    app,
    evaluate,
    train,
)


class UserChoice(StrEnum):
    regular = "regular"
    paper = "paper"


Graph = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For twmn, alo and lt: a table of followers and whom they follow."),
]
MinPosts = Annotated[int, typer.Option(min=1, help="The posts and reactions that make a user active.")]
MinReactions = Annotated[int, typer.Option(min=1, help="The reactions from others that make a user popular.")]
PROMINENT = 20


@evaluate.command("users")
def evaluate_users(
    files: EventFiles,
    models: Annotated[
        str | None, typer.Option(metavar="A,B", help="The models, or all; the quick ones by default.")
    ] = None,
    graph: Graph = None,
    window: Window = None,
    runs: Annotated[int, typer.Option(min=1, help="Give the mean and deviation of this many seeds.")] = 1,
    users: Annotated[
        UserChoice,
        typer.Option(help="Those active in 5 windows before the test, or the paper's active and popular."),
    ] = UserChoice.regular,
    min_posts: MinPosts = PROMINENT,
    min_reactions: MinReactions = PROMINENT,
    json: JsonObject = False,
) -> None:
    """Train user models on the first 90% of a log's windows, and score them on the rest."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.evaluate_users import print_evaluation

    prominence = (min_posts, min_reactions) if users is UserChoice.paper else None
    print_evaluation(load_settings(window=window), files, models, graph, runs, prominence, json)


@train.command("users")
def train_users(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Event files; the stored stream by default."),
    ] = None,
    model: Annotated[str, typer.Option(help="The model to train.")] = "habit",
    data: Data = None,
    window: Window = None,
    graph: Graph = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    output: Annotated[Path | None, typer.Option(help="Write an ONNX file instead of publishing.")] = None,
) -> None:
    """Train a user model, and publish it to the service's storage."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.train_users import Trainer

    Trainer(load_settings(data=data, window=window), model, graph, seed, output).run(files or [])


@app.command()
def describe(
    files: EventFiles,
    min_posts: MinPosts = PROMINENT,
    min_reactions: MinReactions = PROMINENT,
    json: JsonObject = False,
) -> None:
    """Count a log's active and popular users, and give its broadcasticity."""
    from ripplecast_cli.describe import print_description

    print_description(files, min_posts, min_reactions, json)


@app.command()
def check_gpu() -> None:
    """Train and run two networks on the GPU and on the CPU, and compare results and times."""
    from ripplecast_cli.check_gpu import print_gpu_check

    print_gpu_check()
