"""Forecasts of cascades' final sizes."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import BeforeValidator

from ripplecast.forecasts import Forecast
from ripplecast.times import parse_duration
from ripplecast_api.context import Shared
from ripplecast_api.faults import faults
from ripplecast_api.paths import ID
from ripplecast_seismic.queries import CascadeQueries

router = APIRouter(tags=["cascades"])
T = TypeVar("T")


@dataclass
class History:
    id: str
    history: list[Forecast]


def _seconds(value: str) -> float | str:
    return parse_duration(value) if value.endswith(("s", "m", "h", "d")) else value


CascadeId = Annotated[str, Path(description="The original post's id. It may contain `/` and `:`.")]
Age = Annotated[
    float | None,
    Query(ge=0, allow_inf_nan=False, description="An age in seconds, or a duration such as `10m`."),
    BeforeValidator(_seconds),
]
Size = Annotated[
    float | None,
    Query(ge=0, allow_inf_nan=False, description="A size, for the probability of ending above it."),
]


@router.get(f"/cascades/{ID}/forecast", responses=faults(404))
async def forecast(context: Shared, id: CascadeId, at: Age = None, above: Size = None) -> Forecast:
    """The forecast now, or as it stood at an earlier age."""
    if at is not None:
        at = round(at, 6)  # as fine as an instant gets; rates overflow at ages near 0
    return found(await context.call(lambda: CascadeQueries(context.store).forecast(id, at, above)))


@router.get(f"/cascades/{ID}/history", responses=faults(404))
async def history(context: Shared, id: CascadeId) -> History:
    """The observed count and the forecast over the cascade's life."""
    return History(id, found(await context.call(lambda: CascadeQueries(context.store).history(id))))


def found(answer: T | None) -> T:
    if answer is None:
        raise HTTPException(404, "id: no such cascade; it was never seen, was deleted, or has expired")
    return answer
