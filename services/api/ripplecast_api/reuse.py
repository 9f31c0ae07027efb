"""Everyone asks for the same top lists, so an answer is sent again until the workers have moved on."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplecast.errors import RipplecastError
from ripplecast.store import Store
from ripplecast_api.batching import Batcher
from ripplecast_api.context import Context
from ripplecast_api.faults import unavailable
from ripplecast_predictor.published import CELL
from ripplecast_seismic.checkpoint import read_reflected

LONGEST_REUSE = 0.5
"""Seconds. Between two of the workers' ticks, forecasts change and their progress does not."""
MOST_KEPT = 64
LARGEST_KEPT = 2**20
_PROGRESS: dict[str, Callable[[Store], object]] = {
    "/cascades": read_reflected,
    "/predict/users": lambda store: store.cells([CELL]),
}


@dataclass
class _Answer:
    progress: object
    made: "asyncio.Task[None]" = field(init=False)
    messages: list[Message] = field(default_factory=list)
    route: Any = None
    expires: float = math.inf


class ReuseLists:
    """`wait=true` waits on the same progress, so whoever has waited never gets an older answer."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        async def read(progress_of: Callable[[Store], object], askers: list[None]) -> list[object]:
            return [await context.call(progress_of, context.store)] * len(askers)

        self._app = app
        self._progress = {path: Batcher(partial(read, reader)) for path, reader in _PROGRESS.items()}
        self._kept: dict[tuple[str, bytes], _Answer] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["path"] not in self._progress:
            await self._app(scope, receive, send)
            return
        try:
            progress = await self._progress[scope["path"]].ask(None)
        except RipplecastError as error:
            await unavailable(error)(scope, receive, send)
            return
        question = scope["path"], scope["query_string"]
        answer = self._kept.get(question)
        if answer is None or answer.progress != progress or time.monotonic() > answer.expires:
            answer = self._begin(question, progress, scope, receive)
        if not answer.made.done():
            await asyncio.shield(answer.made)
        answer.made.result()
        scope["route"] = answer.route
        for message in answer.messages:
            await send(message)

    def _begin(
        self, question: tuple[str, bytes], progress: object, scope: Scope, receive: Receive
    ) -> _Answer:
        answer = _Answer(progress)

        async def keep(message: Message) -> None:
            answer.messages.append(message)

        async def make() -> None:
            lifetime = 0.0
            try:
                await self._app(scope, receive, keep)
                answer.route = scope.get("route")
                start, *parts = answer.messages
                if start["status"] == 200 and sum(len(part["body"]) for part in parts) <= LARGEST_KEPT:
                    lifetime = LONGEST_REUSE
            finally:
                answer.expires = time.monotonic() + lifetime
                asyncio.get_running_loop().call_later(lifetime, forget)

        def forget() -> None:
            if self._kept.get(question) is answer:
                del self._kept[question]

        answer.made = asyncio.create_task(make())
        if question in self._kept or len(self._kept) < MOST_KEPT:
            self._kept[question] = answer
        return answer
