"""What the routes share, and how they call code that blocks."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from ripplecast.backend import Backend
from ripplecast.errors import Unavailable
from ripplecast.forecasts import Forecast
from ripplecast_api.batching import Batcher
from ripplecast_api.progress import Progress
from ripplecast_ingest.publisher import Publisher
from ripplecast_ingest.queries import ActivityQueries
from ripplecast_predictor.queries import UserQueries
from ripplecast_seismic.queries import Asked, CascadeQueries

THREADS = 8
LONGEST_QUEUE_SECONDS = 3.0
LONGEST_WAIT_FOR_TURN = 10.0
MAX_OPEN_BODIES = 256
SMALL_BODY = 2**16

P = ParamSpec("P")
T = TypeVar("T")


class Context:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.store = backend.store
        self.publisher = Publisher(backend.log)
        self.progress = Progress(backend)
        self.users = UserQueries(backend.store, backend.settings)
        self.activity = ActivityQueries(backend.store, backend.settings.window)
        self.forecasts = Batcher(self._forecast_all)
        self.open_bodies = asyncio.Semaphore(MAX_OPEN_BODIES)
        self._turn = asyncio.Lock()
        # Its own threads, so that a flood of requests cannot starve the workers of `serve`.
        self._threads = ThreadPoolExecutor(THREADS, "api")

    async def call(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` off the event loop. If the queue is too long, fail rather than answer late."""
        queued_at = time.monotonic()

        def unless_late() -> T:
            if time.monotonic() - queued_at > LONGEST_QUEUE_SECONDS:
                raise Unavailable("the service is overloaded")
            return work(*args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, unless_late)

    async def _forecast_all(self, asked: list[Asked]) -> list[Forecast | None]:
        return await self.call(lambda: CascadeQueries(self.store).answer(asked))

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """Held while a body of this size is in decoded form, which can take 100 times the room.

        Decoding holds the GIL, so two large bodies at once would double the memory and save no time.
        """
        if size <= SMALL_BODY:
            yield
            return
        try:
            async with asyncio.timeout(LONGEST_WAIT_FOR_TURN):
                await self._turn.acquire()
        except TimeoutError:
            raise Unavailable("the service is overloaded with large bodies") from None
        try:
            yield
        finally:
            self._turn.release()


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
