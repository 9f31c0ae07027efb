"""The top cascades, and who spread them."""

import math
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ripplecast.forecasts import EARLY_REPOSTS, Forecast
from ripplecast.links import post_link
from ripplecast_api.context import Shared
from ripplecast_api.cursors import EXPIRED, After, expired, read_cursor, write_cursor
from ripplecast_api.export import ALSO_CSV, Format, csv_response
from ripplecast_api.faults import faults
from ripplecast_api.paths import ID
from ripplecast_api.routes.cascades import Age, CascadeId, found
from ripplecast_seismic import search
from ripplecast_seismic.alerts.rules import is_surging
from ripplecast_seismic.amplifiers import Amplifiers, find_amplifiers
from ripplecast_seismic.ranking import MAX_LIMIT, Order
from ripplecast_seismic.shown import Bookmark, recall, remember

MAX_AMPLIFIERS = 50
MAX_WORDS_LENGTH = 500
SEARCHED = (
    f"Only ranked cascades are searched: at least the top {MAX_LIMIT:,} by each sort, of those with"
    f" {EARLY_REPOSTS} reposts or more. An exact id finds any cascade."
)
COLUMNS = (
    *("id", "link", "author", "text", "as_of", "age", "observed", "seen", "final_size", "low", "high"),
    *("reposts_per_hour", "state", "partial", "model", "simulated"),
)
_FORECAST_FIELDS = [field.name for field in fields(Forecast)]

router = APIRouter(tags=["cascades"])


@dataclass(slots=True, kw_only=True)
class Listed(Forecast):
    link: str | None
    surging: bool
    sparkline: list[int] | None


@dataclass
class Ranking:
    cascades: list[Listed]
    next: str | None
    searched: str | None


Size = Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="A bound on `final_size`.")]


@router.get("/cascades", response_model=Ranking, responses=ALSO_CSV | EXPIRED)
async def ranking(
    context: Shared,
    id: Annotated[
        list[str],
        Query(
            default_factory=list,
            max_length=MAX_LIMIT,
            description="Only these, ranked or not. It may repeat.",
        ),
    ],
    sort: Order = "final_size",
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 100,
    q: Annotated[
        str, Query(max_length=MAX_WORDS_LENGTH, description="Words in the text, id or author. " + SEARCHED)
    ] = "",
    author: Annotated[str, Query(description="An author's exact id.")] = "",
    min_age: Age = None,
    max_age: Age = None,
    min_size: Size = None,
    max_size: Size = None,
    sparkline: bool = False,
    after: After = "",
    format: Format = "json",
) -> Ranking | Response:
    """The top cascades, leaving out those that are too early to judge."""
    wanted = search.Search(
        order=sort,
        words=q,
        ids=id,
        author=author or None,
        min_age=min_age or 0.0,
        max_age=math.inf if max_age is None else max_age,
        min_size=min_size or 0.0,
        max_size=math.inf if max_size is None else max_size,
    )
    query = repr(wanted)
    bookmark = read_cursor(after, query, Bookmark) if after else Bookmark()

    def answer() -> Ranking | Response:
        if (shown := recall(context.store, bookmark)) is None:
            raise expired("the cursor has expired")
        page, more = search.find_page(context.store, wanted, limit, shown)
        shown.update(each.key for each in page)
        cursor = write_cursor(remember(context.store, shown), query) if more else None
        cascades = [_listed(each, sparkline) for each in page]
        if format != "json":
            return csv_response("cascades", COLUMNS, map(attrgetter(*COLUMNS), cascades), format, cursor)
        narrowed = not id and wanted != search.Search(order=sort, ids=id)
        return Ranking(cascades, cursor, SEARCHED if narrowed else None)

    return await context.call(answer)


def _listed(found: search.Found, with_sparkline: bool) -> Listed:
    forecast = found.forecast
    return Listed(
        **{name: getattr(forecast, name) for name in _FORECAST_FIELDS},
        link=post_link(forecast.id, forecast.simulated),
        surging=is_surging(forecast),
        sparkline=search.sparkline(found.assessment) if with_sparkline else None,
    )


@router.get(f"/cascades/{ID}/amplifiers", responses=faults(404))
async def amplifiers(
    context: Shared, id: CascadeId, limit: Annotated[int, Query(ge=1, le=MAX_AMPLIFIERS)] = 10
) -> Amplifiers:
    """The reposters with the most followers or, in a stream without follower counts, the earliest."""
    return found(await context.call(find_amplifiers, context.store, id, limit))
