"""A pipeline that delivers alerts, and a webhook receiver on loopback."""

import asyncio
import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import REGISTRY

from ripplecast_seismic.alerts.delivery import delivery_services
from ripplecast_seismic.alerts.feed import OUTBOX
from tests.harness import T0, json_lines, pipeline, post, repost

BIG = {"kind": "forecast", "size": 100}


def cascade(id, reposts=110, start=T0, seconds=120, user="author", text=None, **fields):
    """A post, and reposts at even intervals. `fields` go on every event."""
    times = (start + seconds * (number + 1) / reposts for number in range(reposts))
    return [
        post(id, start, user, text=text, **fields),
        *(repost(id, time, f"fan{number}", **fields) for number, time in enumerate(times)),
    ]


@contextlib.asynccontextmanager
async def delivering(backend):
    services = delivery_services(backend)
    tasks = [asyncio.create_task(service.run()) for service in services]
    try:
        yield
    finally:
        for service in services:
            service.stopping.set()
        await asyncio.gather(*tasks)


@contextlib.asynccontextmanager
async def alerting(**settings):
    async with pipeline(**{"retrain": "none", **settings}) as service, delivering(service.backend):
        yield service


async def until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := await asyncio.to_thread(check)):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        await asyncio.sleep(0.02)
    return result


async def add_rule(service, rule):
    response = await service.http.post("/alerts/rules", json=rule)
    assert response.status_code == 201, response.text
    return response.json()


async def listed(service, **params):
    """Every alert that has fired so far, newest first."""
    await until(lambda: not service.backend.store.table(OUTBOX))
    return (await service.get("/alerts", **params))["alerts"]


async def on_topic(service, count):
    """The topic's alerts, oldest first, once there are `count`."""
    deadline = time.monotonic() + 60
    while len(records := await service.backend.log.newest("alerts", 100)) < count:
        assert time.monotonic() < deadline, f"the topic has only {len(records)}"
        await asyncio.sleep(0.05)
    return [json.loads(record) for record in reversed(records)]


def next_alert(lines):
    """The next event's id and its alert."""
    fields = {}
    for line in lines:
        name, _, fields[name] = line.partition(": ")
        if name == "data":
            assert fields["event"] == "alert"
            return fields["id"], json.loads(fields["data"])
    raise AssertionError("the stream ended")


def send(api, events):
    assert api.http.post("/events?wait=true", content=json_lines(events)).status_code == 200


def deliveries(destination, outcome):
    labels = {"destination": destination, "outcome": outcome}
    return REGISTRY.get_sample_value("ripplecast_alert_deliveries_total", labels) or 0


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, then `status`. It holds its answers while `open` is clear."""

    def __init__(self, *statuses, status=200, headers=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/SECRET-PATH"
        self.statuses, self.status, self.headers = list(statuses), status, headers or {}
        self.ids, self.messages = [], []
        self.open = threading.Event()
        self.open.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        status = receiver.statuses.pop(0) if receiver.statuses else receiver.status
        receiver.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        receiver.ids.append(self.headers["Idempotency-Key"])
        receiver.open.wait()
        with contextlib.suppress(OSError):  # the sender may have given up
            self.send_response(status)
            for name, value in {"Content-Length": "0", **receiver.headers}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        """The tests' output stays quiet."""
