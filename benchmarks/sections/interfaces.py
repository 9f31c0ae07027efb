"""The median time of a call through each interface."""

from benchmarks import interfaces
from benchmarks.bench import Bench, report_times
from benchmarks.deployment import deployed


def run(bench: Bench) -> None:
    with deployed(bench) as deployment:
        deployment.read_backlog(bench.events)
        report_times(interfaces.requests(deployment.api))
    report_times(interfaces.commands(bench.folder(), bench.events))
    report_times(interfaces.python_function(bench.seed))
