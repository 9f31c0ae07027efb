"""Forecasts of cascades' final sizes."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import msgspec
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, BeforeValidator, ValidationError
from starlette.routing import Route

from ripplecast.forecasts import Forecast
from ripplecast.times import parse_duration
from ripplecast_api.context import Context, Shared
from ripplecast_api.faults import faults
from ripplecast_api.paths import ID
from ripplecast_seismic.queries import Asked, CascadeQueries

router = APIRouter(tags=["cascades"])
T = TypeVar("T")
FORECAST = f"/cascades/{ID}/forecast"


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


class _Options(BaseModel):
    at: Age = None
    above: Size = None

    @classmethod
    def of(cls, request: Request) -> "_Options":
        try:
            return cls.model_validate(dict(request.query_params))
        except ValidationError as error:
            raise RequestValidationError(
                [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
            ) from None


_NO_OPTIONS = _Options()
_PARAMETERS = [
    {"name": name, "in": "query", "schema": schema, "description": schema["description"]}
    for name, schema in _Options.model_json_schema()["properties"].items()
]


async def _shortcut(request: Request) -> Response:
    request.scope["route"] = shortcut  # for the metrics
    return await forecast(request, request.path_params["id"])


shortcut = Route(FORECAST, _shortcut)
"""Goes before all other routes. FastAPI's routing and parameters would cost more than the forecast does."""


@router.get(
    FORECAST, response_model=Forecast, responses=faults(404), openapi_extra={"parameters": _PARAMETERS}
)
async def forecast(request: Request, id: CascadeId) -> Response:
    """The forecast now, or as it stood at an earlier age."""
    options = _Options.of(request) if request.scope["query_string"] else _NO_OPTIONS
    at, above = options.at, options.above
    context: Context = request.app.state.context
    if at is None:
        answer = await context.forecasts.ask(Asked(id, above=above))
    else:  # it reads every repost, and would hold up a batch
        age = round(at, 6)  # as fine as an instant gets; rates overflow at ages near 0
        answer = await context.call(lambda: CascadeQueries(context.store).forecast(id, age, above))
    return Response(msgspec.json.encode(found(answer)), media_type="application/json")


@router.get(f"/cascades/{ID}/history", responses=faults(404))
async def history(context: Shared, id: CascadeId) -> History:
    """The observed count and the forecast over the cascade's life."""
    return History(id, found(await context.call(lambda: CascadeQueries(context.store).history(id))))


def found(answer: T | None) -> T:
    if answer is None:
        raise HTTPException(404, "id: no such cascade; it was never seen, was deleted, or has expired")
    return answer
