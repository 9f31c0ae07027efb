"""The commands that run services."""

from enum import StrEnum
from typing import Annotated

import typer

from ripplecast.errors import RipplecastError
from ripplecast_cli.commands import (
    Data,
    Horizon,
    Host,
    Port,
    Step,
    Window,
    app,
)


class ServiceName(StrEnum):
    ingest = "ingest"
    seismic = "seismic"
    predictor = "predictor"
    api = "api"


@app.command()
def demo(
    host: Host = None, port: Port = None, window: Window = None, step: Step = None, horizon: Horizon = None
) -> None:
    """Serve a simulated stream, from temporary storage of its own."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.demo import run_demo

    run_demo(load_settings(host=host, port=port, window=window, step=step, horizon=horizon))


@app.command()
def serve(
    data: Data = None,
    host: Host = None,
    port: Port = None,
    window: Window = None,
    step: Step = None,
    horizon: Horizon = None,
) -> None:
    """Run every service in one process.

    Storage is embedded, unless RIPPLECAST_KAFKA and RIPPLECAST_REDIS are set.
    """
    from ripplecast.settings import load_settings
    from ripplecast_cli.hosting import host_services

    settings = load_settings(data=data, host=host, port=port, window=window, step=step, horizon=horizon)
    host_services(settings, list(ServiceName))


@app.command()
def run(
    service: ServiceName,
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="The API's port, or that of a worker's probes.")] = None,
    window: Window = None,
    step: Step = None,
    horizon: Horizon = None,
) -> None:
    """Run one service, on the Kafka and Redis in RIPPLECAST_KAFKA and RIPPLECAST_REDIS."""
    from ripplecast.settings import load_settings
    from ripplecast_cli.hosting import host_services

    settings = load_settings(
        host=host, port=port, worker_port=port, window=window, step=step, horizon=horizon
    )
    if not (settings.kafka and settings.redis):
        raise RipplecastError("`run` needs RIPPLECAST_KAFKA and RIPPLECAST_REDIS; `serve` needs neither")
    host_services(settings, [service])
