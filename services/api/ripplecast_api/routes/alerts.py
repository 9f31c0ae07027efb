"""Alert rules, and the alerts that they have fired."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Query, Request
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from ripplecast_api.alert_stream import AlertStream
from ripplecast_api.bodies import MEBIBYTE, spooled
from ripplecast_api.context import Context, Shared
from ripplecast_api.faults import faults
from ripplecast_seismic.alerts import feed, rulebook
from ripplecast_seismic.alerts.feed import Alert
from ripplecast_seismic.alerts.rules import BadRule, Rule, parse_rule
from ripplecast_seismic.queries import CascadeQueries
from ripplecast_seismic.ranking import leaders

MAX_PAGE = 1000
# Whether a rule can fire is judged on the forecasts with the most still to come.
SAMPLED_FORECASTS = 100

router = APIRouter(tags=["alerts"])
_RULE_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": Rule.model_json_schema()}}}
}
_BODY_FAULTS = (400, 408, 413, 415)
_NO_SUCH_RULE = "id: no such rule"


class ListedRule(Rule):
    id: str
    can_fire: bool
    reason: str | None
    """Why it cannot fire yet, or why its alerts reach no webhook."""


class Rules(BaseModel):
    rules: list[ListedRule]
    webhooks: list[str]


class DeletedRule(BaseModel):
    id: str


@dataclass
class AlertPage:
    alerts: list[Alert]
    next: int | None


@router.get("/alerts/rules")
async def list_rules(context: Shared) -> Rules:
    """Every rule, oldest first, and the names of the webhooks that a rule may choose from."""
    listed = await context.call(lambda: _listed(context, rulebook.read_rules(context.store)))
    return Rules(rules=listed, webhooks=list(context.backend.settings.webhook_urls))


@router.post("/alerts/rules", status_code=201, openapi_extra=_RULE_BODY, responses=faults(*_BODY_FAULTS))
async def create_rule(context: Shared, request: Request) -> ListedRule:
    """Add a rule. If an equal one exists, that one is returned."""
    with _refusing_bad_rules():
        rule = await _read_rule(request, context)
        rule_id = await context.call(rulebook.create_rule, context.store, rule)
    return (await context.call(_listed, context, {rule_id: rule}))[0]


@router.put("/alerts/rules/{id}", openapi_extra=_RULE_BODY, responses=faults(404, *_BODY_FAULTS))
async def replace_rule(context: Shared, request: Request, id: str) -> ListedRule:
    """Replace a rule. It does not fire again on the cascades that it has fired on."""
    with _refusing_bad_rules():
        rule = await _read_rule(request, context)
        if not await context.call(rulebook.replace_rule, context.store, id, rule):
            raise HTTPException(404, _NO_SUCH_RULE)
    return (await context.call(_listed, context, {id: rule}))[0]


@router.delete("/alerts/rules/{id}", responses=faults(404))
async def delete_rule(context: Shared, id: str) -> DeletedRule:
    """Delete a rule. Its alerts stay listed, but any that wait for a webhook are not sent."""
    if not await context.call(rulebook.delete_rule, context.store, id):
        raise HTTPException(404, _NO_SUCH_RULE)
    return DeletedRule(id=id)


@router.get("/alerts")
async def recent_alerts(
    context: Shared,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    before: Annotated[int | None, Query(ge=0, description="The previous page's `next`.")] = None,
) -> AlertPage:
    """Recent alerts, newest first. `GET /alerts/stream` sends new ones as server-sent events."""
    alerts = await context.call(feed.alerts_before, context.store, before, limit + 1)
    return AlertPage(alerts[:limit], alerts[limit - 1].sequence if len(alerts) > limit else None)


# Tools that read the schema, its own page among them, would wait for ever for this answer to end.
@router.get("/alerts/stream", include_in_schema=False)
async def stream_alerts(
    context: Shared,
    request: Request,
    after: Annotated[int | None, Query(ge=0)] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> StreamingResponse:
    last = (await context.call(feed.read_extent, context.store)).last
    # A number beyond the end is from a store that has since been emptied or restored.
    start = min(last, next(each for each in (last_event_id, after, last) if each is not None))
    return AlertStream(request.app, context, start)


async def _read_rule(request: Request, context: Context) -> Rule:
    async with spooled(request, context, MEBIBYTE) as body:
        try:
            rule = parse_rule(msgspec.json.decode(body.stream.read()))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadRule(f"body: {str(error)[:200]}") from None
    names = context.backend.settings.webhook_urls
    if rule.webhook is not None and rule.webhook not in names:
        raise BadRule(
            f"webhook: give a name from RIPPLECAST_WEBHOOKS, which has {', '.join(names) or 'none'}"
        )
    return rule


@contextlib.contextmanager
def _refusing_bad_rules() -> Iterator[None]:
    try:
        yield
    except BadRule as error:
        raise HTTPException(422, str(error)) from None


def _listed(context: Context, rules: dict[str, Rule]) -> list[ListedRule]:
    doubtful = any(rule.kind != "forecast" for rule in rules.values())
    sample = leaders(context.store, "remaining", SAMPLED_FORECASTS) if doubtful else []
    queries = CascadeQueries(context.store)
    forecasts = queries.forecasts(queries.assess(sample).values())
    webhooks = (None, *context.backend.settings.webhook_urls)
    listed = []
    for rule_id, rule in rules.items():
        obstacle = rule.obstacle(forecasts)
        unheard = None if rule.webhook in webhooks else "its webhook is no longer in RIPPLECAST_WEBHOOKS"
        listed.append(
            ListedRule(**rule.model_dump(), id=rule_id, can_fire=not obstacle, reason=obstacle or unheard)
        )
    return listed
