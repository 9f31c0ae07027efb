"""A forecast after each repost of one cascade, through the Python API."""

import time

import numpy as np

import ripplecast
from benchmarks.bench import Bench, report, report_multiple
from ripplecast_ingest.sources.simulator.cascades import draw_delays
from tests.oracle import final_size

REPOSTS = 33_000
# Exact NumPy takes too long to run at every repost. Its time is scaled up from evenly spaced ones.
EXACT_EVERY = 30


def run(bench: Bench) -> None:
    random = np.random.default_rng(bench.seed)
    seconds = np.append(0, np.sort(draw_delays(random, REPOSTS)) / 1000)
    followers = np.append(10**6, random.lognormal(5, 1.3, REPOSTS).round())
    ripplecast.forecast_curve(seconds[:50], followers[:50])  # it is compiled, or loaded
    began = time.process_time()
    curve = ripplecast.forecast_curve(seconds, followers)
    ours = time.process_time() - began
    counts = range(EXACT_EVERY // 2, REPOSTS, EXACT_EVERY)
    exact = [final_size(seconds[: n + 1], followers[: n + 1], seconds[n]) for n in counts]
    theirs = (time.process_time() - began - ours) * EXACT_EVERY
    report(f"`forecast_curve` on {REPOSTS:,} reposts", f"{ours:.3f} s")
    report("Exact NumPy", f"{theirs:.1f} s")
    report("The largest difference", f"{np.abs(curve[np.array(counts) - 1] / exact - 1).max():.2%}")
    report_multiple("Against exact NumPy", theirs / ours, 100)
