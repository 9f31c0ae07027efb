"""Time taken through each interface that users call."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import msgspec
import numpy as np

import ripplecast
from ripplecast.events import Event
from tests.harness import Process, run_command


def seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def requests(api: Process) -> Iterator[tuple[str, float]]:
    largest = api.http.get("/cascades?limit=1").json()["cascades"][0]
    users = api.http.get("/predict/users").json()["total"]
    cascade = f"/cascades/{largest['id']}"
    fresh = itertools.count()  # in a query, it keeps an answer from being reused
    for name, path in {
        "GET /healthz": "/healthz",
        f"GET a forecast, {largest['observed']:,} reposts": f"{cascade}/forecast",
        "GET the same with ?at=1h": f"{cascade}/forecast?at=1h",
        "GET its history": f"{cascade}/history",
        "GET the top 100 cascades": "/cascades",
        "GET a search that finds nothing": "/cascades?q=nothing{}",
        "GET the top 1,000 as CSV": "/cascades?limit=1000&format=csv&unused={}",
        "GET a cascade's amplifiers": f"{cascade}/amplifiers",
        "GET /alerts": "/alerts",
        "GET /metrics": "/metrics",
        "GET the page": "/",
        f"GET the top 100 of {users:,} users": "/predict/users",
        "GET 1,000 of /activity": "/activity",
        "GET /status": "/status",
    }.items():
        yield name, seconds(lambda path=path: api.http.get(path.format(next(fresh))).raise_for_status(), 50)
    what_if = {"active": [f"sim-user-{number}" for number in range(1000)]}
    yield (
        "POST a what-if",
        seconds(lambda: api.http.post("/predict/users", json=what_if).raise_for_status(), 9),
    )


def commands(folder: Path, events: list[Event]) -> Iterator[tuple[str, float]]:
    def serve() -> None:
        with Process(folder, "serve", "--data", str(folder / "empty")) as api:
            api.ready()

    yield "ripplecast --help", seconds(lambda: run_command("--help", check=True), 5)
    yield "ripplecast serve, to ready", seconds(serve, 3)
    for count in (len(events) // 1000, len(events) // 10, len(events)):
        path = folder / f"{count}.jsonl"
        path.write_bytes(msgspec.json.Encoder().encode_lines(events[:count]))
        taken = seconds(lambda path=path: run_command("forecast", path, "--json", check=True), 1)
        yield f"ripplecast forecast, {count:,} events", taken


def python_function(seed: int) -> Iterator[tuple[str, float]]:
    random = np.random.default_rng(seed)
    for count in (30, 33_000):
        ages, followers = np.append(0, random.lognormal(7, 1.5, count)), random.lognormal(5, 1, count + 1)
        taken = seconds(lambda ages=ages, followers=followers: ripplecast.forecast(ages, followers), 99)
        yield f"ripplecast.forecast(), {count:,} reposts", taken
