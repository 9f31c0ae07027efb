"""Who was active, and who will react next."""

from datetime import UTC, datetime
from typing import Annotated, BinaryIO

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import AfterValidator

from ripplecast.clock import read_stream
from ripplecast_api.bodies import MEBIBYTE, spooled
from ripplecast_api.context import Shared
from ripplecast_api.cursors import EXPIRED, After, expired, read_cursor, write_cursor
from ripplecast_api.export import ALSO_CSV, Format, csv_response
from ripplecast_api.faults import faults
from ripplecast_ingest.formats.records import MAX_COMMAS, has_too_many_values
from ripplecast_ingest.queries import ActivityPage
from ripplecast_predictor.published import SERVED
from ripplecast_predictor.queries import Place, UserPrediction

MAX_PAGE = 100_000
MAX_WHAT_IF_BYTES = 16 * MEBIBYTE
MAX_UNKNOWN_LISTED = 1000
COLUMNS = ("user", "probability", "will_react", "model", "window_start", "window_end")

router = APIRouter(tags=["users"])


class WhatIf(msgspec.Struct, forbid_unknown_fields=True):
    active: list[str]


# FastAPI would decode the whole body, whatever it holds, before it checked any of it.
_WHAT_IF_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": msgspec.json.schema(WhatIf)["$defs"]["WhatIf"]}},
    }
}


def _known(model: str | None) -> str | None:
    if model is not None and model not in SERVED:
        raise ValueError(f"choose one of {', '.join(SERVED)}")
    return model


Model = Annotated[
    str | None,
    Query(
        description="By default, the one that has been doing best.", json_schema_extra={"enum": list(SERVED)}
    ),
    AfterValidator(_known),
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Chosen = Annotated[list[str], Query(default_factory=list, description="Only these users. It may repeat.")]


@router.get("/predict/users", response_model=UserPrediction, responses=faults(404) | ALSO_CSV | EXPIRED)
async def predict(
    context: Shared,
    user: Chosen,
    model: Model = None,
    limit: Limit = 100,
    window_start: Annotated[
        datetime | None, Query(description="An earlier window that is still kept.")
    ] = None,
    after: After = "",
    format: Format = "json",
) -> UserPrediction | Response:
    """Who will react in the window that is now open, likeliest first."""
    start = window_start.replace(tzinfo=window_start.tzinfo or UTC).timestamp() if window_start else None
    query = sorted(set(user))
    if after:
        place = read_cursor(after, query, Place)
        if model not in (None, place.model) or start not in (None, place.window_start):
            raise HTTPException(422, "after: the cursor is of another `model` or `window_start`")
        if (page := await context.call(context.users.resume, place, limit, user)) is None:
            raise expired("that prediction has since been revised or dropped")
    elif (page := await context.call(context.users.predict, model, limit, user, start)) is None:
        raise HTTPException(404, "window_start: no prediction is kept for a window that starts then")
    answer, reached = page
    answer.next = write_cursor(reached, query) if reached else None
    return answer if format == "json" else await context.call(_as_csv, answer, format)


def _as_csv(answer: UserPrediction, format: str) -> Response:
    shared = answer.model, answer.window_start, answer.window_end
    rows = ((each.user, each.probability, each.will_react, *shared) for each in answer.users)
    return csv_response("users", COLUMNS, rows, format, answer.next)


@router.post("/predict/users", openapi_extra=_WHAT_IF_BODY, responses=faults(400, 408, 413, 415))
async def what_if(
    context: Shared, request: Request, user: Chosen, model: Model = None, limit: Limit = 100
) -> UserPrediction:
    """The same prediction, had these users been the active ones in the last window."""

    def answer(stream: BinaryIO) -> UserPrediction:
        prediction = context.users.what_if(model, limit, user, _active_users(stream.read()))
        del prediction.unknown_users[MAX_UNKNOWN_LISTED:]
        return prediction

    async with spooled(request, context, MAX_WHAT_IF_BYTES) as body, context.turn(body.size):
        return await context.call(answer, body.stream)


def _active_users(body: bytes) -> list[str]:
    if has_too_many_values(body):
        raise HTTPException(413, f"active: over the limit of {MAX_COMMAS:,} commas")
    try:
        return msgspec.json.decode(body, type=WhatIf).active
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HTTPException(422, f'body: {str(error)[:200]}; send {{"active": ["an id", ...]}}') from None


@router.get("/activity")
async def activity(
    context: Shared,
    limit: Limit = 1000,
    after: Annotated[str, Query(description="The previous page's `next`.")] = "",
) -> ActivityPage:
    """Who was active in the last window's worth of hours of the stream."""
    stream = await read_stream(context.backend)
    return await context.call(context.activity.page, stream.clock, after, limit)
