"""`feed`, from a Jetstream on loopback that honours cursors, to a real service."""

import contextlib
import json
import subprocess
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from ripplecast.times import HOUR, instant
from tests.harness import COMMAND, T0, Process, environment, eventually, json_lines, post
from tests.ingest.samples import POST, REPOST, encode, first_wire, newer_wire

PATHS = {"first": "/subscribe", "newer": "/xrpc/network.bsky.jetstream.subscribeEvents"}


class Jetstream:
    """Keeps reposts of one post, a minute apart. Without a cursor, it sends only those still to come."""

    def __init__(self, wire):
        self.root = f"at://did:plc:ana/{POST}/{wire}"
        self.cursors = []
        self._wire, self._kept = wire, []
        self._began = int(time.time()) - HOUR
        self._server = serve(self._send, "127.0.0.1", 0)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}{PATHS[wire]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def add(self, count):
        for seq in range(len(self._kept) + 1, len(self._kept) + 1 + count):
            moment, record = self._began + 60 * seq, {"subject": {"uri": self.root}}
            fan = {"did": f"did:plc:{self._wire}-{seq}"}
            if self._wire == "first":
                message = first_wire(REPOST, record, time_us=moment * 10**6) | fan
            else:
                message = newer_wire(REPOST, record, seq=seq)
                message["payload"] |= fan | {"time": instant(moment).isoformat()}
            self._kept.append((seq, moment * 10**6, encode(message)))

    def close(self):
        self._server.shutdown()

    def _send(self, connection):
        (cursor,) = parse_qs(urlsplit(connection.request.path).query).get("cursor", [None])
        cursor = None if cursor is None else int(cursor)
        sent = len(self._kept)
        if cursor is not None:
            sent = sum((time_us if cursor >= 10**15 else seq) < cursor for seq, time_us, _ in self._kept)
        self.cursors.append(cursor)
        with contextlib.suppress(ConnectionClosed):
            while True:
                for *_, message in self._kept[sent:]:
                    connection.send(message, text=True)
                    sent += 1
                with contextlib.suppress(TimeoutError):
                    connection.recv(timeout=0.05)


@pytest.fixture(autouse=True)
def cursors(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state/ripplecast"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Process(tmp_path_factory.mktemp("serve"), "serve", settings={"retrain": "none"}) as process:
        yield process.ready()


@contextlib.contextmanager
def feeding(*arguments):
    """Ends with kill -9."""
    with subprocess.Popen([*COMMAND, "feed", *arguments], env=environment({})) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("wire", PATHS)
def test_kill_9_with_events_in_flight_leaves_no_gap_and_no_double_count(served, cursors, wire):
    def seen():
        served.http.post("/events?wait=true")
        return served.http.get(f"/cascades/{jetstream.root}/forecast").json().get("seen")

    with contextlib.closing(Jetstream(wire)) as jetstream:
        jetstream.add(10)
        arguments = jetstream.url, "--url", served.url, "--backfill", "2h"
        with feeding(*arguments):
            eventually(lambda: seen() == 10)
            served.kill()
            jetstream.add(10)
            time.sleep(1)  # long enough for a cursor that did not wait for the service to have moved
        jetstream.add(10)
        served.start().ready()
        with feeding(*arguments):
            eventually(lambda: seen() >= 30)
        assert seen() == 30
    backfilled, resumed = jetstream.cursors
    assert backfilled / 10**6 == pytest.approx(time.time() - 2 * HOUR, abs=600)
    assert resumed != backfilled
    (file,) = cursors.glob("*.json")
    assert json.loads(file.read_text())["destination"] == served.url


def test_a_service_that_refuses_the_stream_stops_the_feed_before_its_cursor_moves(command, tmp_path):
    with Process(tmp_path, "serve") as simulated, contextlib.closing(Jetstream("newer")) as jetstream:
        simulated.ready().http.post("/events?wait=true", content=json_lines([post("p", T0, simulated=True)]))
        jetstream.add(5)

        def refused(address, url=simulated.url, *options):
            status, _, err = command("feed", address, "--url", url, "--cursors", "here", *options)
            assert status == 1 and "simulated" in err
            return err

        refused(f"{jetstream.url}?cursor=2")
        assert "Resuming from here/" in refused(jetstream.url)
        refused(f"{jetstream.url}?cursor=4")
        refused(jetstream.url, simulated.url.replace("127.0.0.1", "localhost"), "--backfill", "2h")
    assert jetstream.cursors[:3] == [2, 2, 4]
    assert jetstream.cursors[3] > 10**15, "another destination has a cursor of its own"


def test_backfill_is_refused_where_it_cannot_apply(command, closed_port):
    for source in ("events.jsonl", f"ws://127.0.0.1:{closed_port}?cursor=1"):
        assert "--backfill" in command("feed", source, "--backfill", "1h").complaint
