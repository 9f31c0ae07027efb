"""What the sections share, and how they report."""

import gc
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from benchmarks.stream import make_events
from ripplecast.events import Event
from tests.servers import Kafka, Redis


class Bench(ExitStack):
    def __init__(self, seed: int, size: int) -> None:
        super().__init__()
        self.seed, self.size = seed, size
        self.kafka_rate: float | None = None
        self.failures: list[str] = []
        self._scratch = self.enter_context(tempfile.TemporaryDirectory())

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def redis(self) -> Redis:
        return Redis(self.folder())

    @cached_property
    def kafka(self) -> Kafka:
        return self.enter_context(Kafka(self.folder()))

    @cached_property
    def events(self) -> list[Event]:
        events = make_events(self.seed, self.size)
        gc.freeze()  # or the peers that run in this process would pay to collect around them
        roots = [event.root for event in events if event.kind == "repost"]
        print(
            f"  {len(events):,} simulated events by {len({event.user for event in events}):,} users;"
            f" {len(roots) / len(events):.0%} are reposts, of {len(set(roots)):,} posts"
        )
        return events


def report(name: str, figure: str, note: str = "") -> None:
    print(f"  {name:<56}{figure:>14}  {note}".rstrip(), flush=True)


def goal(wanted: str, met: bool) -> str:
    return f"(goal: {wanted}; {'met' if met else 'NOT met'})"


def report_times(times: Iterable[tuple[str, float]]) -> None:
    for name, seconds in times:
        report(name, f"{seconds * 1000:,.2f} ms")


def report_rate(name: str, events: int, spent: dict[str, float]) -> float:
    rate = events / sum(spent.values())
    report(name, f"{rate:,.0f}", ", ".join(f"{who} {seconds:.1f} s" for who, seconds in spent.items()))
    return rate


def report_multiple(name: str, multiple: float, least: float) -> None:
    report(name, f"{multiple:.2f} times", goal(f"{least:g}", multiple >= least))
