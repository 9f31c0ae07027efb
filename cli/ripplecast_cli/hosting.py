"""Runs services and their HTTP server in one process, until a signal asks them to stop."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Collection, Iterator

import uvicorn
from fastapi import FastAPI
from uvicorn.loops.auto import auto_loop_factory

from ripplecast.allocator import share_one_arena
from ripplecast.backend import Backend, open_backend
from ripplecast.errors import RipplecastError
from ripplecast.service import Service, logger
from ripplecast.settings import Settings
from ripplecast_api.alert_stream import end_streams
from ripplecast_api.app import create_app, create_probe_app
from ripplecast_api.guard import require_token_beyond_loopback
from ripplecast_cli.terminal import tune_for_batches
from ripplecast_ingest.worker import ingest_worker
from ripplecast_predictor.worker import Predictor
from ripplecast_seismic.alerts.delivery import delivery_services
from ripplecast_seismic.learning.retrainer import CascadeRetrainer
from ripplecast_seismic.worker import seismic_worker

WORKERS: dict[str, Callable[[Backend], Service]] = {
    "ingest": ingest_worker,
    "seismic": seismic_worker,
    "predictor": Predictor,
}
DRAIN_SECONDS = 15

Source = Callable[[Backend], AsyncIterator[None]]
"""Publishes events beside the services. HTTP is served from when it first yields."""


def beside_seismic(backend: Backend) -> list[Service]:
    """The loops that share a process with each seismic worker."""
    return [*delivery_services(backend), CascadeRetrainer(backend)]


def host_services(settings: Settings, names: Collection[str], source: Source | None = None) -> None:
    if "api" in names:
        require_token_beyond_loopback(settings)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # The workers report its faults, once each. It would repeat them many times a second.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    tune_for_batches()
    share_one_arena()
    # SQLite hands over the GIL at every row, and would wait the default 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    port = settings.port if "api" in names else settings.worker_port
    with _bind(settings.host, port) as listener, asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(_host(settings, names, listener, source))


async def _host(
    settings: Settings, names: Collection[str], listener: socket.socket, source: Source | None
) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))

    async with open_backend(settings) as backend:
        services = [WORKERS[name](backend) for name in names if name in WORKERS]
        if "seismic" in names:
            services += beside_seismic(backend)
        app = create_app(backend, services) if "api" in names else create_probe_app(services)
        server = _Server(app)
        gc.freeze()
        working = [asyncio.create_task(service.run()) for service in services]
        ready = asyncio.Event()
        feeding = asyncio.create_task(_drive(source, backend, ready, stop))
        serving = asyncio.create_task(server.serve_when(ready, listener, ", ".join(names)))
        tasks = [feeding, serving, *working]
        await asyncio.wait([asyncio.create_task(stop.wait()), *tasks], return_when=asyncio.FIRST_COMPLETED)

        # Requests in hand finish first, since some are waiting on the workers.
        feeding.cancel()
        end_streams(app)
        server.should_exit = True
        ready.set()
        await asyncio.wait([serving])
        for service in services:
            service.stopping.set()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome


async def _drive(source: Source | None, backend: Backend, ready: asyncio.Event, stop: asyncio.Event) -> None:
    if source:
        async for _ in source(backend):
            ready.set()
    ready.set()
    await stop.wait()


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                log_level="warning",
                access_log=False,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=DRAIN_SECONDS,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the host's, which has workers to stop too."""
        yield

    async def serve_when(self, ready: asyncio.Event, listener: socket.socket, what: str) -> None:
        await ready.wait()
        if not self.should_exit:
            host, port = listener.getsockname()[:2]
            logger.info("%s: listening on http://%s:%d", what, f"[{host}]" if ":" in host else host, port)
            await self.serve([listener])


def _bind(host: str, port: int) -> socket.socket:
    """Taken before anything else starts, so that a port in use fails at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen()  # until then, a second process could bind the same port
    except (OSError, TypeError) as error:
        listener.close()
        raise RipplecastError(f"cannot listen on {host} port {port}: {error}") from error
    return listener
