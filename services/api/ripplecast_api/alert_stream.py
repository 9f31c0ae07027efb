"""Alerts as server-sent events. Each client follows the feed in the store, so any replica can serve it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import msgspec
from fastapi import FastAPI
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ripplecast.errors import Unavailable
from ripplecast_api.context import Context
from ripplecast_seismic.alerts import feed
from ripplecast_seismic.alerts.feed import Alert

MAX_LISTENERS = 100
POLL_SECONDS = 0.5
KEEP_ALIVE_SECONDS = 15.0
ALERTS_PER_READ = 100


@dataclass
class _Listeners:
    count: int = 0
    closing: asyncio.Event = field(default_factory=asyncio.Event)


def _listeners(app: FastAPI) -> _Listeners:
    listeners: _Listeners = getattr(app.state, "listeners", None) or _Listeners()
    app.state.listeners = listeners
    return listeners


def end_streams(app: FastAPI) -> None:
    """Left open, they would hold up a shutdown."""
    _listeners(app).closing.set()


class AlertStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, app: FastAPI, context: Context, after: int) -> None:
        self._context, self._listeners = context, _listeners(app)
        super().__init__(
            self._events(after), headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._listeners.count >= MAX_LISTENERS:
            raise Unavailable(f"{MAX_LISTENERS} clients are already listening for alerts, the limit")
        self._listeners.count += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._listeners.count -= 1

    async def _events(self, after: int) -> AsyncIterator[bytes]:
        # An id at once, so that a client which reconnects before any alert misses none.
        yield b"retry: 1000\nid: %d\n\n" % after
        spoke_at, closing = time.monotonic(), self._listeners.closing
        while not closing.is_set():
            try:
                alerts, reached = await self._context.call(self._read, after)
            except Unavailable:
                return  # the client comes back with its last id
            if reached < after:
                return  # the store was emptied or restored
            if alerts or time.monotonic() - spoke_at >= KEEP_ALIVE_SECONDS:
                yield b"".join(map(_event, alerts)) or b": keep-alive\n\n"
                spoke_at = time.monotonic()
            if reached == after:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(closing.wait(), POLL_SECONDS)
            after = reached

    def _read(self, after: int) -> tuple[list[Alert], int]:
        store = self._context.store
        sequences = feed.sequences_after(store, after, ALERTS_PER_READ)
        return feed.to_alerts(store, feed.read_records(store, sequences)), sequences.stop - 1


def _event(alert: Alert) -> bytes:
    return b"id: %d\nevent: alert\ndata: %s\n\n" % (alert.sequence, msgspec.json.encode(alert))
