"""The ranking as metrics. /metrics needs no token, so a cascade is named only by its rank."""

import asyncio
import time
from collections.abc import Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ripplecast.forecasts import Forecast
from ripplecast.store import Store
from ripplecast_api.context import Context
from ripplecast_seismic.ranking import MAX_LIMIT, Order
from ripplecast_seismic.search import Search, find_page

RANKS = 10
SHARE_OF_A_CORE = 0.05
LONGEST_REUSE = 10.0


class RankingMetrics(Collector):
    """Forecasts a bounded number of cascades, however many are stored."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        observed = GaugeMetricFamily(
            "ripplecast_top_cascade_observed", "Reposts so far, by rank of forecast.", labels=["rank"]
        )
        forecast = GaugeMetricFamily(
            "ripplecast_top_cascade_forecast", "The largest forecasts of final size.", labels=["rank"]
        )
        for rank, each in enumerate(self._top("final_size", RANKS), 1):
            observed.add_metric([str(rank)], each.observed)
            forecast.add_metric([str(rank)], each.final_size)
        yield observed
        yield forecast

        # Only a cascade with recent reposts can be supercritical, so the fastest are where to look.
        fastest = self._top("rate", MAX_LIMIT)
        yield GaugeMetricFamily(
            "ripplecast_cascades_supercritical",
            f"Cascades that are supercritical now, of the {MAX_LIMIT:,} being reposted fastest.",
            sum(each.state == "supercritical" for each in fastest),
        )
        yield GaugeMetricFamily(
            "ripplecast_cascades_supercritical_cutoff",
            "Reposts an hour below which that count leaves cascades out; 0 if it leaves out none.",
            fastest[-1].reposts_per_hour if len(fastest) == MAX_LIMIT else 0,
        )

    def _top(self, order: Order, limit: int) -> list[Forecast]:
        found, _ = find_page(self._store, Search(order=order), limit, shown=set())
        return [each.forecast for each in found]


class RationedRankingMetrics:
    """Reuses an answer in proportion to its cost, so that scrapes cannot take the CPU from other work."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._text, self._stale_at = b"", 0.0

    async def text(self, context: Context) -> bytes:
        async with self._turn:
            if time.monotonic() >= self._stale_at:
                await context.call(self._refresh, context.store)
            return self._text

    def _refresh(self, store: Store) -> None:
        began = time.thread_time()
        self._text = generate_latest(RankingMetrics(store))
        cost = time.thread_time() - began
        self._stale_at = time.monotonic() + min(cost / SHARE_OF_A_CORE, LONGEST_REUSE)
