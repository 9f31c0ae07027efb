import argparse
import importlib
import sys

from benchmarks.bench import Bench

SECTIONS = (
    "throughput",
    "embedded",
    "tweets",
    "two_workers",
    "latency",
    "large_cascade",
    "memory",
    "scaling",
    "reads",
    "curve",
    "interfaces",
    "commands",
)
"""The modules of `benchmarks.sections`. Each has a `run`, and its docstring's first line is its title."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--events", type=int, default=1_400_000, help="every section's size follows this")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(sorted(unknown))}")
    with Bench(options.seed, options.events) as bench:
        for name in options.sections or SECTIONS:
            section = importlib.import_module(f"benchmarks.sections.{name}")
            print(f"\n{name}: {section.__doc__.splitlines()[0]}", flush=True)
            section.run(bench)
    if bench.failures:
        sys.exit("\n".join(bench.failures))


main()
