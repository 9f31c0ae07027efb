"""Prometheus metrics of the API and of the whole pipeline. No label's values come from a request."""

import time
from collections.abc import Iterator

from prometheus_client import Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplecast.retraining import LEARNED
from ripplecast_api.routes.status import Forecasts, Models, Status

REQUEST_SECONDS = Histogram(
    "ripplecast_http_request_seconds", "Time to answer a request.", ["method", "route", "status"]
)
_METHODS = frozenset({"GET", "POST", "PUT", "DELETE"})
_COUNT_HELP = {
    "events": "Events read by ingest, repeats included.",
    "ignored": "Valid records that are no event.",
    "rejected": "Records that were set aside.",
    "too_late": "Events older than the retention of activity.",
    "too_late_for_cascades": "Posts and reposts older than the retention of cascades.",
    "reposts": "Distinct reposts taken into cascades.",
    "repeated_reposts": "Reposts that were dropped as repeats.",
    "gaps": "Times that the log lost records before they were read.",
}


class TimeRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "path_format", "other")
                REQUEST_SECONDS.labels(method, route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timed)


class PipelineMetrics(Collector):
    """A status as metrics. Without one, they say only that storage is down."""

    def __init__(self, status: Status | None) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield GaugeMetricFamily(
            "ripplecast_storage_up", "Whether the log and the store answer.", bool(status)
        )
        if status is None:
            return
        for name, count in status.counts:
            yield CounterMetricFamily(f"ripplecast_{name}", _COUNT_HELP[name], count)
        lag = GaugeMetricFamily("ripplecast_lag_records", "Records not yet processed.", labels=["service"])
        for service, records in status.lag:
            lag.add_metric([service], records)
        yield lag
        if status.clock:
            yield GaugeMetricFamily(
                "ripplecast_clock_seconds", "The stream's clock.", status.clock.timestamp()
            )
        yield GaugeMetricFamily("ripplecast_live", "Whether the stream is live.", status.live)
        yield GaugeMetricFamily("ripplecast_simulated", "Whether the events are simulated.", status.simulated)
        yield GaugeMetricFamily(
            "ripplecast_windows", "Windows that predictions rest on.", status.models.windows
        )
        yield from _user_models(status.models)
        yield from _cascade_model(status.forecasts)
        if status.device:
            device = GaugeMetricFamily(
                "ripplecast_device", "Where the predictor runs models.", labels=["device"]
            )
            device.add_metric([status.device], 1)
            yield device


def _cascade_model(forecasts: Forecasts) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "ripplecast_cascades_learned", "Whether `learned` is in service.", forecasts.model == LEARNED
    )
    error = GaugeMetricFamily(
        "ripplecast_cascades_error", "The median absolute error of final size, as a fraction.", labels=["age"]
    )
    coverage = GaugeMetricFamily(
        "ripplecast_cascades_coverage", "The share of final sizes within the 80% interval.", labels=["age"]
    )
    for row in forecasts.by_age:
        error.add_metric([str(row.age)], row.median_ape)
        if row.interval_coverage is not None:
            coverage.add_metric([str(row.age)], row.interval_coverage)
    yield from (error, coverage)


def _user_models(models: Models) -> Iterator[Metric]:
    for name in ("precision", "recall", "f1"):
        gauge = GaugeMetricFamily(
            f"ripplecast_users_{name}", f"A user model's recent {name}.", labels=["model"]
        )
        for model, score in models.scores.items():
            gauge.add_metric([model], getattr(score, name))
        yield gauge
    default = GaugeMetricFamily(
        "ripplecast_users_default", "Whether a model is the default.", labels=["model"]
    )
    for model in models.users:
        default.add_metric([model], model == models.default)
    yield default
