"""The four services as they are deployed, with a webhook and a real Prometheus that scrapes them."""

import contextlib
import json
import math
import re
import time

import httpx
import pytest

from ripplecast_cli.hosting import WORKERS
from tests.alerts.support import BIG, Receiver, cascade, next_alert, send
from tests.harness import T0, Process, eventually, on_servers, passing
from tests.learning.streams import HORIZON, HOUR, bursts, cascades, matured_stream
from tests.monitoring.deployed import DASHBOARDS, ROOT, RULES, SCRAPING
from tests.servers import Prometheus, require

SETTINGS = {"window": "1h", "horizon": HORIZON, "cascade_retention": "5d", "retrain": "learned"}
TARGETS = [
    (f"{name}: {panel['title']}: {target['refId']}", dashboard, target)
    for name, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    for target in panel["targets"]
]


class DeployedPrometheus(Prometheus):
    """The deployed jobs and rules, with addresses on loopback in place of Compose's names."""

    def __init__(self, folder, ports):
        super().__init__(folder, [])
        jobs = [
            {"job_name": name, "static_configs": [{"targets": [f"127.0.0.1:{ports[name]}"]}]}
            for job in SCRAPING["scrape_configs"]
            if (name := job["job_name"]) != "demo"
        ]
        rules = [str(ROOT / "deploy" / file) for file in SCRAPING["rule_files"]]
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        self._config.write_text(json.dumps({"global": often, "rule_files": rules, "scrape_configs": jobs}))

    def ask(self, path, **params):
        answer = httpx.get(f"{self.url}/api/v1/{path}", params=params, trust_env=False).json()
        assert answer["status"] == "success", answer
        return answer["data"]


def has_data(prometheus, dashboard, target):
    """Whether Grafana would get a number, with every label that the legend names."""
    (jobs,) = dashboard["templating"]["list"]
    query = target["expr"].replace("${jobs:raw}", jobs["current"]["value"]).replace("$__rate_interval", "5m")
    labels = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
    series = prometheus.ask("query", query=query)["result"]
    named = all(labels <= each["metric"].keys() for each in series)
    return named and any(math.isfinite(float(each["value"][1])) for each in series)


def empty_panels(prometheus, api):
    """Keeps the stream flowing until every query has data, or time runs out."""
    history = matured_stream(cascades(bursts, T0, 300))  # with fewer, no coverage is scored
    send(api, history)
    clock = history[-1]["time"]
    for _ in range(3):  # windows that are predicted, and then close
        clock += HOUR
        send(api, cascade(f"hourly-{clock}", 8, clock))

    empty, deadline = TARGETS, time.monotonic() + 300
    while empty and time.monotonic() < deadline:
        clock += 1  # slowly, since a racing clock puts off the cascade model's review
        send(api, passing(clock))
        time.sleep(1)
        empty = [each for each in empty if not has_data(prometheus, *each[1:])]
    return [name for name, *_ in empty]


@pytest.fixture(scope="module")
def webhook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def stack(tmp_path_factory, kafka, redis_server, webhook):
    require(Prometheus)
    folder = tmp_path_factory.mktemp("stack")
    settings = on_servers(kafka, redis_server) | SETTINGS | {"webhooks": webhook.url}
    with contextlib.ExitStack() as running:
        services = {
            name: running.enter_context(Process(folder, "run", name, settings=settings))
            for name in (*WORKERS, "api")
        }
        ports = {name: service.ready().port for name, service in services.items()}
        prometheus = running.enter_context(DeployedPrometheus(folder, ports))
        yield prometheus, services


def test_alerts_reach_the_apis_stream_and_the_webhook(stack, webhook):
    api = stack[1]["api"]
    with api.http.stream("GET", "/alerts/stream") as stream:
        rule = api.http.post("/alerts/rules", json=BIG).json()
        send(api, [event for number in range(8) for event in cascade(f"p{number}")])
        lines = stream.iter_lines()
        ids = [next_alert(lines)[1]["id"] for _ in range(8)]
    eventually(lambda: webhook.ids == ids)
    assert len(set(ids)) == 8
    api.http.delete(f"/alerts/rules/{rule['id']}").raise_for_status()


def test_every_panel_has_data(stack):
    prometheus, services = stack
    assert empty_panels(prometheus, services["api"]) == []


def test_every_metric_in_a_rule_or_a_panel_is_one_that_a_service_declares(stack):
    """This also covers counters of faults, which have no series while all is well."""
    _, services = stack
    expressions = [each["expr"] for each in (*RULES, *(target for *_, target in TARGETS))]
    used = set(re.findall(r"ripplecast_\w+", re.sub(r"_(bucket|count)\b", "", " ".join(expressions))))
    text = "".join(service.http.get("/metrics").text for service in services.values())
    # These two are declared only once they have a value, which the panels require.
    assert used - set(re.findall(r"^# TYPE (\w+)", text, re.M)) <= {
        "ripplecast_clock_seconds",
        "ripplecast_device",
    }


def test_every_rule_evaluates_on_the_real_series_and_none_fires(stack):
    prometheus, _ = stack

    def rules():
        return [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]

    eventually(lambda: [rule["health"] for rule in rules()] == ["ok"] * len(RULES))
    assert [rule["name"] for rule in rules() if rule["state"] == "firing"] == []
