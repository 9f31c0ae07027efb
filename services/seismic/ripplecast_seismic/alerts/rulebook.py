"""The rules in the store. They share one cell, so that the scorer learns of a change in one read."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

import msgspec

from ripplecast.checkpoints import Versioned
from ripplecast.erasures import read_erased
from ripplecast.errors import Stale, Unavailable
from ripplecast.keys import key
from ripplecast.store import Store, Writes
from ripplecast_seismic.alerts.rules import MAX_RULES, BadRule, Rule
from ripplecast_seismic.coverage import read_coverage

CELL = "alerts:rules"
_ATTEMPTS = 50
_MOST_RETIRED = 1000

T = TypeVar("T")


class Entry(msgspec.Struct):
    fields: dict[str, str | int | None]
    since: float
    """The stream's clock when the rule was last written."""

    @property
    def rule(self) -> Rule:
        return Rule.model_validate(self.fields)


class Rulebook(Versioned):
    entries: dict[str, Entry] = {}
    """By id, oldest first."""
    retired: list[str] = []
    """The ids of deleted rules. A new rule with one would inherit its alerts, and not fire where it had."""


def read_rules(store: Store) -> dict[str, Rule]:
    entries = Rulebook.load(store.cells([CELL])[0]).entries
    return {rule_id: entry.rule for rule_id, entry in entries.items()}


def create_rule(store: Store, rule: Rule) -> str:
    """Returns its id. It is safe to repeat: if an equal rule exists, that one's id is returned."""
    new = _entry(store, rule)

    def add(book: Rulebook) -> str:
        entries = book.entries
        for rule_id, entry in entries.items():
            if entry.rule == rule:
                return rule_id
        if len(entries) >= MAX_RULES:
            raise BadRule(f"rules: there are already {MAX_RULES}, the limit; delete one first")
        # From the rule itself, so that its alerts keep their ids if it is made again in an emptied store.
        rule_id = key(rule.model_dump_json(exclude_none=True)).hex()
        while rule_id in entries or rule_id in book.retired:
            rule_id = key(rule_id).hex()
        entries[rule_id] = new
        return rule_id

    return _change(store, add)


def replace_rule(store: Store, rule_id: str, rule: Rule) -> bool:
    """False if there is no such rule."""
    new = _entry(store, rule)

    def replace(book: Rulebook) -> bool:
        if rule_id in book.entries:
            book.entries[rule_id] = new
        return rule_id in book.entries

    return _change(store, replace)


def delete_rule(store: Store, rule_id: str) -> bool:
    """False if there is no such rule."""

    def delete(book: Rulebook) -> bool:
        if found := book.entries.pop(rule_id, None) is not None:
            book.retired = [*book.retired, rule_id][-_MOST_RETIRED:]
        return found

    return _change(store, delete)


def forget_erased_authors(store: Store) -> None:
    """A rule that watches an erased user holds their name, and can never fire again."""
    watched = {rule_id: key(rule.author) for rule_id, rule in read_rules(store).items() if rule.author}
    erased = read_erased(store) if watched else set()
    for rule_id, author in watched.items():
        if author in erased:
            delete_rule(store, rule_id)


def _entry(store: Store, rule: Rule) -> Entry:
    if rule.author and key(rule.author) in read_erased(store):
        raise BadRule("author: this user has been erased")
    clocks = (coverage.clock or 0.0 for coverage in read_coverage(store).values())
    return Entry(rule.model_dump(), max(clocks, default=0.0))


def _change(store: Store, change: Callable[[Rulebook], T]) -> T:
    for _ in range(_ATTEMPTS):
        (stored,) = store.cells([CELL])
        book = Rulebook.load(stored)
        before = dict(book.entries)
        result = change(book)
        with contextlib.suppress(Stale):
            if book.entries != before:
                store.commit(CELL, stored, book.dump_next(), Writes())
            return result
    raise Unavailable("too many changes to the rules at once")
