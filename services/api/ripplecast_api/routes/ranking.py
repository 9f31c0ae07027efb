"""The top cascades."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from ripplecast.forecasts import Forecast
from ripplecast_api.context import Shared
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.ranking import MAX_LIMIT, Order

router = APIRouter(tags=["cascades"])


@dataclass
class Ranking:
    cascades: list[Forecast]


@router.get("/cascades")
async def ranking(
    context: Shared, sort: Order = "final_size", limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 100
) -> Ranking:
    """The top cascades, leaving out those that are too early to judge."""
    return Ranking(await context.call(lambda: CascadeQueries(context.store).ranking(sort, limit)))
