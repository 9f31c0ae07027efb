"""The commands that send and make events."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast_cli.commands import (
    app,
    duration_option,
)


@app.command()
def feed(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Files, folders, - or a Jetstream address.")
    ],
    url: Annotated[
        str | None,
        typer.Option(help="The service; by default RIPPLECAST_KAFKA, or else http://127.0.0.1:8000."),
    ] = None,
    speed: Annotated[
        float | None, typer.Option(help="Replay at this multiple of real time; flat out by default.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When a cascade table's posts were made.")
    ] = None,
    backfill: Annotated[
        float | None, duration_option("Start this far back in a Jetstream that has no stored cursor.")
    ] = None,
    cursors: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Folder of Jetstream cursors; ~/.local/state/ripplecast by default."
        ),
    ] = None,
) -> None:
    """Send events to a running service, or to Kafka. Files go in order of time."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.feed import feed_sources

    feed_sources(load_settings(), sources, url, speed, start, backfill, cursors)


@app.command()
def simulate(
    users: int = 2000,
    duration: Annotated[float, duration_option("How much of the stream to write.")] = "7d",  # type: ignore[assignment]
    rate: Annotated[float, typer.Option(help="Posts by each user in a day.")] = 2.5,
    seed: int = 0,
    start: Annotated[str, typer.Option(metavar="TIME", help="When the stream begins.")] = "2026-01-01",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file, gzipped if it ends in .gz; stdout by default."),
    ] = None,
) -> None:
    """Write a seeded stream of simulated events as JSON Lines."""
    from ripplecast_cli.simulate import write_simulation

    write_simulation(seed, start, duration, users, rate, output)
