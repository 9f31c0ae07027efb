"""`feed`, to one real service. Each test uses cascades of its own."""

import gzip
import json
import subprocess
import threading
import time
from pathlib import Path

import pytest
from websockets.sync.server import serve

from ripplecast.events import UNTIMED, Event
from ripplecast_cli import destinations, pacing
from tests.alerts.support import Receiver
from tests.api.stream import cascade
from tests.harness import COMMAND, T0, Process, environment, eventually, json_lines, post, run_command
from tests.ingest.samples import POST, encode, first_wire

TOKEN = "a-long-secret"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Process(tmp_path_factory.mktemp("serve"), "serve", settings={"token": TOKEN}) as process:
        process.http.headers["Authorization"] = f"Bearer {TOKEN}"
        yield process.ready()


@pytest.fixture
def feed(command, served):
    return lambda *arguments: command("feed", *arguments, "--url", served.url, token=TOKEN)


@pytest.fixture
def observed(served):
    return lambda id: served.http.get(f"/cascades/{id}/forecast").json().get("observed")


@pytest.fixture
def following(served):
    """Starts a `feed` that does not end by itself."""
    started = []

    def start(source):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        arguments = [*COMMAND, "feed", source, "--url", served.url]
        started.append(subprocess.Popen(arguments, env=environment({"token": TOKEN}), **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def totals(accepted, ignored=0, rejected=0):
    return f'{{"accepted":{accepted},"ignored":{ignored},"rejected":{rejected}}}\n'


def test_files_and_folders_in_any_order_have_taken_effect_when_feed_returns(feed, observed):
    newest_first = cascade("files", T0)[::-1]
    Path("folder").mkdir()
    Path("folder/a.gz").write_bytes(gzip.compress(json_lines(newest_first[:4])))
    Path("folder/README.md").write_text("Not data.")
    Path("b.jsonl").write_bytes(json_lines([*newest_first[4:], {"limit": {}}, {"user": "bo"}]))
    assert feed("folder", "b.jsonl") == (0, totals(9, 1, 1), "b.jsonl line 7: `kind` is missing\n")
    assert observed("files") == 8


def test_a_delete_with_no_time_is_honoured(feed, observed):
    notice = {"delete": {"status": {"id_str": "timeless/fan-0", "user_id_str": "fan-0"}}}
    Path("events").write_bytes(json_lines([*cascade("timeless", T0), notice]))
    assert feed("events", "--speed", 10_000) == (0, totals(10), "")
    assert observed("timeless") == 7


@pytest.mark.parametrize("name", ["table", "events"])
def test_the_service_gives_the_answers_of_forecast(feed, command, served, name):
    rows = [f"table,{number**2},{10 * number + 5}" for number in range(30)]
    Path("table").write_text("\n".join(["cascade_id,seconds_since_post,followers", *rows]))
    Path("events").write_bytes(json_lines(cascade("events", T0)))
    assert feed(name, "--start", T0).status == 0
    offline = json.loads(command("forecast", name, "--at", "200s", "--json").out)
    online = served.http.get(f"/cascades/{name}/forecast?at=200").json()
    for field in ("id", "age", "observed", "state", "model"):
        assert online[field] == offline[field]
    for field in ("final_size", "infectiousness", "paper_estimate"):
        assert online[field] == pytest.approx(offline[field])
    assert online["as_of"] == "2023-11-15T00:03:20Z"


def test_standard_input_may_be_a_redirected_file_or_a_piped_table(served, observed, tmp_path):
    arguments = "feed", "-", "--url", served.url, "--start", T0
    (tmp_path / "events").write_bytes(json_lines(cascade("redirected", T0)))
    with (tmp_path / "events").open() as file:
        assert run_command(*arguments, settings={"token": TOKEN}, stdin=file).stdout == totals(9)
    table = "cascade_id,seconds_since_post\npiped,0\npiped,9\n"
    assert run_command(*arguments, settings={"token": TOKEN}, input=table).stdout == totals(2)
    assert (observed("redirected"), observed("piped")) == (8, 1)


def test_a_pipe_of_json_lines_is_sent_as_it_arrives(following, observed):
    process = following("-")
    process.stdin.write(json_lines(cascade("live", T0)))
    process.stdin.flush()
    eventually(lambda: observed("live") == 8)
    out, err = process.communicate(b"{}\n", timeout=60)
    assert (process.returncode, out.decode()) == (0, totals(9, rejected=1))
    assert err.startswith(b"stdin line 10: ")


def test_jetstream_is_followed_until_sigterm(following, observed, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def stream(connection):
        connection.send(encode(first_wire(POST, {"text": "hi"}, time_us=T0 * 10**6)), text=True)
        list(connection)  # until the client leaves

    with serve(stream, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        process = following(f"ws://127.0.0.1:{server.socket.getsockname()[1]}")
        eventually(lambda: observed(f"at://did:plc:ana/{POST}/k1") == 0)
        process.terminate()
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out.decode(), err) == (0, totals(1), b"")
    assert len(list(tmp_path.glob("ripplecast/*.json"))) == 1


async def test_speed_lets_no_event_out_before_its_time():
    events = [Event(time=moment, user="u", kind="post") for moment in (UNTIMED, T0, T0, T0 + 10, T0 + 30)]
    began, sent = time.time(), []
    async for batch in pacing.Pace(speed=100).batches(events):
        assert batch[-1].time - T0 <= 100 * (time.time() - began + 0.01)
        sent += batch
    assert sent == events


def test_events_that_the_service_refuses_fail_the_command(feed):
    Path("events").write_bytes(
        json_lines([*cascade("real", T0), *cascade("fake", T0 + 1, [], simulated=True)])
    )
    status, out, err = feed("events")
    assert (status, out) == (1, totals(9, rejected=1)) and "simulated" in err


def test_an_upload_that_timed_out_is_sent_again(command, tmp_path):
    (tmp_path / "one.jsonl").write_bytes(json_lines([post("p", T0)]))
    with Receiver(408, 400) as service:
        assert "answered 400" in command("feed", "one.jsonl", "--url", service.url).complaint
    assert service.messages == [post("p", T0)] * 2


def test_a_missing_token_is_named(command, served):
    Path("events").write_bytes(json_lines(cascade("no-token", T0)))
    assert "RIPPLECAST_TOKEN" in command("feed", "events", "--url", served.url).complaint


@pytest.mark.parametrize("events", [cascade("p", T0), [{"limit": {}}]])
def test_a_destination_that_never_answers_is_one_line(command, closed_port, monkeypatch, events):
    monkeypatch.setattr(destinations, "RETRY_DELAY", 0)
    Path("events").write_bytes(json_lines(events))
    address = f"127.0.0.1:{closed_port}"
    assert f"cannot reach {address}" in command("feed", "events", "--url", f"http://{address}").complaint
    assert "Kafka" in command("feed", "events", kafka=address).complaint
    assert "--url" in command("feed", "events", "--url", address).complaint


@pytest.mark.parametrize("option", ["--speed=0", "--speed=nan", "--start=soon", "--start=20240102"])
def test_a_bad_option_is_named(feed, option):
    assert option.partition("=")[0] in feed("events", option).complaint
