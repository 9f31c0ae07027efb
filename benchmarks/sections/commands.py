"""The time that each command takes, on ten simulated days of a small and a large population."""

from benchmarks.bench import Bench, report
from benchmarks.interfaces import seconds
from tests.harness import Process, run_command

EVENTS_PER_USER = 140
SHARES_OF_THE_STREAM = 1 / 50, 1 / 5


def run(bench: Bench) -> None:
    for share in SHARES_OF_THE_STREAM:
        folder, users = bench.folder(), max(round(bench.size * share / EVENTS_PER_USER), 100)
        file = folder / "events.jsonl"
        with Process(folder, "serve", settings={"retrain": "none"}) as api:
            commands = {
                "simulate": ("--users", users, "--duration", "10d", "--seed", bench.seed, "--output", file),
                "describe": (file,),
                "evaluate users": (file, "--models", "habit,mle"),
                "train users": (file, "--output", folder / "habit.onnx"),
                "evaluate cascades": (file,),
                "train cascades": (file, "--data", folder / "trained"),
                "alerts dry-run": (file, "--above", 100),
                "feed": (file, "--url", api.ready().url),
            }
            times = {name: timed(*name.split(), *options) for name, options in commands.items()}
        count = file.read_bytes().count(b"\n")
        for name, taken in times.items():
            report(f"ripplecast {name}, {count:,} events", f"{taken:.1f} s")


def timed(*arguments: object) -> float:
    return seconds(lambda: run_command(*arguments, check=True), 1)
