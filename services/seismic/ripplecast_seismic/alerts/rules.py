"""What a rule is, and which forecasts meet it. The service and the dry run both judge by this."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ripplecast.errors import RipplecastError
from ripplecast.events import MAX_COUNT, MAX_ID_LENGTH
from ripplecast.forecasts import Forecast

MAX_RULES = 100
MAX_NAME_LENGTH = 100
# Late in a cascade's life so few followers are left to react that one repost can make it supercritical.
SURGING_PER_HOUR = 10

Kind = Literal["forecast", "lower_bound", "supercritical", "author"]
# A listed rule has these too, and may be sent back as it is.
_READ_ONLY = ("id", "can_fire", "reason")


class BadRule(RipplecastError):
    """The message begins with the field at fault."""


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)

    kind: Kind
    size: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """The size that the forecast, or its lower bound, must be above."""
    author: Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)] | None = None
    """The watched user's id."""
    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    """A label for people to read."""
    webhook: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    """The name of one of the operator's webhooks. If null, all of them."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.size is None and self.kind in ("forecast", "lower_bound"):
            raise ValueError(f"size: a {self.kind} rule needs one")
        if (self.author is None) == (self.kind == "author"):
            raise ValueError("author: an author rule needs one, and no other kind takes one")
        return self

    def covers(self, forecast: Forecast) -> bool:
        return self.author in (None, forecast.author)

    def is_met(self, forecast: Forecast) -> bool:
        if not is_under_way(forecast) or not self.covers(forecast):
            return False
        # What went unseen distorts a partial cascade's infectiousness.
        if self.kind == "supercritical" and (forecast.partial or not is_surging(forecast)):
            return False
        size = forecast.low if self.kind == "lower_bound" else forecast.final_size
        return size is not None and size > (self.size or 0)

    def obstacle(self, forecasts: Sequence[Forecast]) -> str | None:
        """Why it cannot fire on forecasts like these, however large they grow."""
        judged = list(filter(is_under_way, forecasts))
        if self.kind == "lower_bound" and all(each.low is None for each in judged):
            return "no forecast has a lower bound yet; that takes a calibrated interval"
        if self.kind == "supercritical":
            if all(each.infectiousness is None for each in judged):
                return "no cascade under way has the follower counts that supercritical needs"
            if all(each.partial or each.infectiousness is None for each in judged):
                return "every cascade with follower counts is partial, so none counts as supercritical"
        if self.author is not None and judged:
            forms = {_form(each.author) for each in judged if each.author is not None}
            if not forms:
                return "no cascade under way names its author"
            if _form(self.author) not in forms and None not in forms:
                return f"authors are named by {forms.pop()} in this stream; a handle matches none of them"
        return None


class Sieve:
    """Passes every forecast that meets one of the rules and few others, at one cost for any number."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._authors, self._size, self._supercritical = set[str | None](), float("inf"), False
        for rule in rules:
            if rule.kind == "author":
                self._authors.add(rule.author)
            elif rule.kind == "supercritical":
                self._supercritical = True
            else:
                self._size = min(self._size, rule.size or 0)

    def passes(self, forecast: Forecast) -> bool:
        return (
            forecast.final_size > self._size
            or forecast.author in self._authors
            or (self._supercritical and is_surging(forecast))
        )


def is_under_way(forecast: Forecast) -> bool:
    return forecast.state not in ("early", "finished")


def is_surging(forecast: Forecast) -> bool:
    return forecast.state == "supercritical" and forecast.reposts_per_hour >= SURGING_PER_HOUR


def _form(user: str) -> str | None:
    """How Bluesky or Twitter name a user, if the id is like theirs."""
    return "a DID" if user.startswith("did:") else "a number" if user.isdecimal() else None


def parse_rule(fields: object) -> Rule:
    """From decoded JSON."""
    if not isinstance(fields, dict):
        raise BadRule('rule: write an object, such as {"kind": "forecast", "size": 1000}')
    try:
        return Rule.model_validate({name: fields[name] for name in fields if name not in _READ_ONLY})
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(f"{part}"[:40] + ": " for part in fault["loc"][:1])
        raise BadRule(field + fault["msg"].removeprefix("Value error, ")) from None


def describe(kind: Kind, size: int | None) -> str:
    """A rule's condition, in none of a user's words."""
    above = f"{'lower bound' if kind == 'lower_bound' else 'forecast'} above {size:,}" if size else None
    lead = {"supercritical": "turned supercritical", "author": "watched author"}.get(kind)
    return ", ".join(filter(None, (lead, above)))
