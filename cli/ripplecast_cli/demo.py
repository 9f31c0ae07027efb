"""`ripplecast demo`."""

import asyncio
import math
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

from ripplecast.activity import last_close
from ripplecast.backend import Backend
from ripplecast.packets import Packet
from ripplecast.service import logger
from ripplecast.settings import Settings
from ripplecast.times import DAY
from ripplecast_api.progress import Progress
from ripplecast_cli.demo_stream import demo_stream
from ripplecast_cli.hosting import WORKERS, host_services
from ripplecast_cli.pacing import Pace
from ripplecast_cli.terminal import progress
from ripplecast_ingest.publisher import Publisher
from ripplecast_seismic.alerts.rulebook import create_rule
from ripplecast_seismic.alerts.rules import Rule

# Past the default horizon, so that some cascades have finished.
HISTORY = 8 * DAY
WINDOWS_SCORED = 2
# A cascade can fire an alert once it is a minute old.
FIRST_BREAKOUT_AGE = 20.0
RULE = Rule(kind="supercritical", size=200, name="Taking off")


def run_demo(settings: Settings) -> None:
    with tempfile.TemporaryDirectory(prefix="ripplecast-demo-") as folder:
        unplugged = {"kafka": None, "redis": None, "webhooks": None}
        apart = settings.model_copy(update={"data": Path(folder), **unplugged})
        host_services(apart, [*WORKERS, "api"], _simulated_stream)


async def _simulated_stream(backend: Backend) -> AsyncIterator[None]:
    now = time.time()
    publisher = Publisher(backend.log)
    hours = demo_stream(now - HISTORY, now - FIRST_BREAKOUT_AGE)
    # The predictor passes over the windows of a history that races by, so it is given time for the last.
    close, window = last_close(now, backend.settings), backend.settings.window
    pauses = [close - back * window for back in range(1, WINDOWS_SCORED + 1)]
    logger.info("simulating %d days of history", HISTORY // DAY)
    with progress("Simulating") as advance:
        while (events := await asyncio.to_thread(hours.__next__))[-1].time <= now:
            await publisher.publish(Packet(events))
            if pauses and events[-1].time >= pauses[-1]:
                pauses.pop()
                await Progress(backend).settle(math.inf)
            advance(events[-1].time - now + HISTORY, HISTORY)
        await publisher.publish(Packet([event for event in events if event.time <= now]))
        await Progress(backend).settle(math.inf)
    await asyncio.to_thread(create_rule, backend.store, RULE)
    logger.info("the stream is simulated; open the address below in a browser")
    yield

    pace = Pace(speed=1, origin=time.time())
    events = [event for event in events if event.time > now]
    while True:
        async for batch in pace.batches(events):
            await publisher.publish(Packet(batch))
        events = await asyncio.to_thread(hours.__next__)
