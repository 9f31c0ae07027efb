"""How two ingest and two seismic workers share four partitions."""

from benchmarks.bench import Bench, report, report_rate
from benchmarks.deployment import deployed

SERVICES = ("ingest", "seismic")


def run(bench: Bench) -> None:
    workers = (*(f"{service} {number}" for service in SERVICES for number in (1, 2)), "predictor")
    with deployed(bench, workers) as deployment:
        rest = deployment.warm_up(bench.events)
        spent = deployment.read_backlog(rest)
    report_rate("Events per CPU-second", len(rest), spent)
    for service in SERVICES:
        first = spent[f"{service} 1"] / (spent[f"{service} 1"] + spent[f"{service} 2"])
        report(f"Shares of {service}'s CPU", f"{first:.0%} and {1 - first:.0%}")
