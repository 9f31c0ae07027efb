"""Made-up streams whose dynamics are not SEISMIC's, and a service that learns from them."""

import asyncio
import contextlib

import numpy as np

from ripplecast_models.cascades.examples import Example
from ripplecast_seismic.learning.retrainer import CascadeRetrainer
from tests import harness
from tests.harness import passing, post, repost

HOUR = 3600
HORIZON = 12 * HOUR


def bursts(rng, count):
    """All is over within minutes."""
    return rng.exponential(200, count)


def slow_burns(rng, count):
    """Reposts keep coming for hours."""
    return rng.exponential(3 * HOUR, count)


def cascades(delays, start, count, seed=0, least=0):
    """Each cascade's id, time and repost ages. They are posted over one horizon, and most stay small."""
    rng = np.random.default_rng(seed)
    for number, posted in enumerate(np.sort(rng.uniform(start, start + HORIZON, count)).tolist()):
        size = least + int(rng.lognormal(1.7, 1.4))
        ages = np.sort(delays(rng, size))
        yield f"c{int(start)}-{number}", posted, ages[ages < HORIZON]


def examples(made):
    return [Example(posted, ages, ages * 0 - 1, None, HORIZON) for _, posted, ages in made]


def events(made, until=np.inf):
    stream = []
    for name, posted, ages in made:
        stream.append(post(name, posted))
        stream += [repost(name, posted + age, f"u{user}") for user, age in enumerate(ages.tolist())]
    return sorted((event for event in stream if event["time"] <= until), key=lambda event: event["time"])


def matured_stream(made):
    stream = events(made)
    return stream + passing(max(each["time"] for each in stream if each["kind"] == "post") + HORIZON + HOUR)


@contextlib.asynccontextmanager
async def learning(**settings):
    settings = {"horizon": HORIZON, "retrain": "learned", "retrain_every": "6h"} | settings
    async with harness.pipeline(**settings) as service:
        retrainer = CascadeRetrainer(service.backend)
        service.services["retrainer"] = retrainer
        running = asyncio.create_task(retrainer.run())
        try:
            yield service
        finally:
            retrainer.stopping.set()
            await running


async def until(look, holds):
    async with asyncio.timeout(240):
        while not holds(found := await look()):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return found


async def model_status(service, holds):
    async def look():
        return (await service.get("/status"))["forecasts"]

    return await until(look, holds)


async def reviewed(service):
    """The model's status, once it has been reviewed at the present clock."""
    clock = (await service.get("/status"))["clock"]
    return await model_status(service, lambda status: status["reviewed_at"] == clock)
