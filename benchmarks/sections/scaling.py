"""`ripplecast forecast` and `evaluate cascades` on ten times the data."""

import subprocess
import sys
from pathlib import Path

import msgspec

from benchmarks.bench import Bench, goal, report
from tests.harness import COMMAND

# Through a small process, because a child's peak memory starts from its parent's.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status)
"""


def run(bench: Bench) -> None:
    files = {count: bench.folder() / "events.jsonl" for count in (bench.size // 10, bench.size)}
    for count, path in files.items():
        path.write_bytes(msgspec.json.Encoder().encode_lines(bench.events[:count]))
    # The stream lasts under a day, so only a short horizon gives cascades that have finished.
    for name, options in {"forecast": "", "evaluate cascades": "--horizon 1h --at 10m --min-size 5"}.items():
        try:
            small, large = (measure(name, options, count, path) for count, path in files.items())
        except subprocess.CalledProcessError as error:  # as with too few --events to train on
            bench.failures.append(f"{name} failed: {error.stderr.splitlines()[-1]}")
            continue
        for what, most, multiple in (("Time", 12, large[0] / small[0]), ("Memory", 10, large[1] / small[1])):
            report(what, f"{multiple:.1f} times", goal(f"at most {most}", multiple <= most))


def measure(name: str, options: str, count: int, path: Path) -> tuple[float, float]:
    command = [*COMMAND, *name.split(), path, "--json", *options.split()]
    result = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], check=True, capture_output=True, text=True
    )
    seconds, peak = map(float, result.stdout.split())
    report(f"{name}, {count:,} events", f"{seconds:.1f} CPU-s", f"{peak:,.0f} MiB at its peak")
    return seconds, peak
