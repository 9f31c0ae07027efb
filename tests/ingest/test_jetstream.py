"""The Jetstream client, against a server on loopback."""

import asyncio
import socket
import time
from contextlib import aclosing, asynccontextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from websockets.asyncio.server import serve

from ripplecast.errors import RipplecastError
from ripplecast_ingest.sources import jetstream
from ripplecast_ingest.sources.jetstream_cursor import Cursor, CursorFile
from tests.ingest.samples import POST, REPOST, T, encode, first_wire, newer_wire

NEWER_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
STALL = object()


@pytest.fixture(autouse=True)
def direct_and_without_waits(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(jetstream, "FIRST_DELAY", 0.0)


@asynccontextmanager
async def server(*turns):
    """Give each connection its turn: a (status, body) to refuse with, or messages. The last stays open."""
    queries = []

    def answer(connection, request):
        queries.append(parse_qs(urlsplit(request.path).query))
        turn = turns[len(queries) - 1]
        return connection.respond(*turn) if isinstance(turn, tuple) else None

    async def send(connection):
        number = len(queries)
        for message in turns[number - 1]:
            if message is not STALL:
                await connection.send(message, text=True)
        if number == len(turns) or STALL in turns[number - 1]:
            await connection.wait_closed()
        else:
            await connection.close(1011)

    async with serve(send, "127.0.0.1", 0, process_request=answer) as running:
        yield f"ws://127.0.0.1:{running.sockets[0].getsockname()[1]}", queries


@pytest.fixture
def file(tmp_path):
    return CursorFile(tmp_path / "cursors", "source", "destination")


@pytest.fixture
def take(file):
    """Follows an address from the stored cursor, and stops before the last batch is durable."""

    async def take(url, count):
        address, batches = jetstream.Address(url), []
        stream = jetstream.follow(address, address.cursor or file.read(), file)
        async with asyncio.timeout(30), aclosing(stream):
            while sum(map(len, batches)) < count:
                batches.append(await anext(stream))
        return batches

    return take


def at(second):
    return encode(first_wire(POST, {"text": "hi"}, time_us=(T + second) * 10**6))


def numbered(seq):
    return encode(newer_wire(POST, {"text": "hi"}, seq=seq))


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/subscribe", {"wantedCollections": [POST, REPOST]}),
        (NEWER_PATH, {"collections": [POST, REPOST]}),
        ("/subscribe?wantedCollections=app.bsky.*", {"wantedCollections": ["app.bsky.*"]}),
    ],
)
async def test_only_posts_and_reposts_are_asked_for_unless_the_address_chooses(take, path, query):
    async with server([at(0)]) as (url, queries):
        assert await take(url + path, 1) == [[at(0)]]
    assert queries == [query]


async def test_a_burst_is_cut_into_batches_in_order(take):
    messages = [at(second) for second in range(4500)]
    async with server(messages) as (url, _):
        batches = await take(url, len(messages))
    assert [message for batch in batches for message in batch] == messages
    assert max(map(len, batches)) <= 2000


async def test_the_first_format_resumes_a_little_before_its_furthest_message(take):
    async with server([at(0), at(60), b"broken"], [at(56)], [at(61)]) as (url, queries):
        batches = await take(url + "/subscribe?cursor=7", 5)
    assert [message for batch in batches for message in batch] == [at(0), at(60), b"broken", at(56), at(61)]
    resumed = [str((T + 55) * 10**6)]
    assert [query["cursor"] for query in queries] == [["7"], resumed, resumed]


async def test_the_newer_format_resumes_at_its_last_seq_through_passing_refusals(take):
    turns = [numbered(41), numbered(42)], (503, ""), (429, ""), [numbered(42), numbered(43)]
    async with server(*turns) as (url, queries):
        await take(url + NEWER_PATH, 4)
    assert [query.get("cursor") for query in queries] == [None, ["42"], ["42"], ["42"]]


async def test_a_position_that_the_server_has_dropped_resumes_at_the_oldest_kept(take, caplog):
    async with server([numbered(1)], (400, '{"error":"CursorTooOld"}'), [numbered(900)]) as (url, queries):
        assert await take(url + NEWER_PATH, 2) == [[numbered(1)], [numbered(900)]]
    assert queries[-1]["cursor"] == [str(10**15)]
    assert "lost" in caplog.text


async def test_a_refusal_that_retrying_cannot_fix_is_raised(take):
    async with server((404, "no such stream")) as (url, queries):
        with pytest.raises(RipplecastError, match="HTTP 404 no such stream"):
            await take(url, 1)
    assert len(queries) == 1


async def test_an_address_that_never_answers_is_raised(take):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(RipplecastError, match="cannot reach"):
            await take(f"ws://127.0.0.1:{deaf.getsockname()[1]}", 1)


@pytest.mark.parametrize(
    "spoil", [lambda url: url.replace("ws:", "http:"), lambda url: url + "x", lambda _: "ws://"]
)
async def test_a_bad_address_is_raised_before_connecting(take, spoil):
    async with server() as (url, queries):
        with pytest.raises(RipplecastError, match="not a Jetstream address"):
            await take(spoil(url), 1)
    assert queries == []


async def test_an_address_that_asks_for_zstd_is_refused(take):
    async with server() as (url, _):
        with pytest.raises(RipplecastError, match="zstd"):
            await take(url + "/subscribe?compress=true", 1)


async def test_the_stored_cursor_passes_a_batch_only_when_the_next_is_asked_for(file):
    async with server([numbered(7), numbered(8)], [numbered(8), numbered(9)]) as (url, _):
        stream = jetstream.follow(jetstream.Address(url + NEWER_PATH), None, file)
        async with aclosing(stream):
            received = await anext(stream)
            assert file.read().value == 7
            while numbered(9) not in received:
                received = await anext(stream)
            assert file.read().value == 8


async def test_a_connection_that_ends_before_any_message_resumes_where_it_began(take):
    began = time.time()
    async with server([], [at(0)]) as (url, queries):
        await take(url, 1)
    assert began - 6 < int(queries[1]["cursor"][0]) / 10**6 < time.time()


async def test_a_stray_future_date_does_not_move_the_cursor(take):
    async with server([at(0), at(10**9)], [at(1)]) as (url, queries):
        await take(url, 3)
    assert queries[1]["cursor"] == [str((T - 5) * 10**6)]


async def test_a_connection_that_stays_open_and_sends_nothing_is_replaced(take, monkeypatch, caplog):
    monkeypatch.setattr(jetstream, "STALL_SECONDS", 0.5)
    async with server([numbered(1), STALL], [numbered(2)]) as (url, queries):
        await take(url + NEWER_PATH, 2)
    assert queries[1]["cursor"] == ["1"]
    assert "sent nothing for" in caplog.text


async def test_waits_double_up_to_a_limit_and_start_again_after_progress(take, monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def note_wait(seconds):
        if asyncio.current_task() is not following:
            return await sleep(seconds)
        return waits.append(seconds)

    following = asyncio.current_task()
    monkeypatch.setattr(jetstream, "FIRST_DELAY", 8)
    monkeypatch.setattr("random.uniform", lambda _, longest: longest)
    turns = [at(0)], (503, ""), [at(0)], [], [at(60)], [at(61)]
    async with server(*turns) as (url, _):
        with monkeypatch.context() as patch:
            patch.setattr("asyncio.sleep", note_wait)
            await take(url, 4)
    assert waits == [8, 16, 30, 30, 8]


@pytest.mark.parametrize(("resumed_at", "reported"), [(-3, False), (7200, True)])
async def test_a_server_that_silently_starts_after_the_cursor_is_reported(take, caplog, resumed_at, reported):
    async with server([at(0)], [at(resumed_at)]) as (url, _):
        await take(url, 2)
    assert ("from 2024-01-02T10:30:00Z to 2024-01-02T12:30:00Z" in caplog.text) == reported
    assert ("no longer keeps" in caplog.text) == reported


async def test_an_oversized_message_does_not_end_every_connection(take, monkeypatch):
    monkeypatch.setattr(jetstream, "MAX_RECORD_BYTES", 1000)
    async with server([b" " * 1001], [at(0)]) as (url, queries):
        await take(url, 1)
    assert ["maxMessageSizeBytes" in query for query in queries] == [False, True]
    async with server([b" " * 1001], [b" " * 1001]) as (url, _):
        with pytest.raises(RipplecastError, match="keeps sending"):
            await take(url, 1)


async def test_after_a_restart_an_outage_is_waited_out(take, file):
    file.write(Cursor(5, T))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(take(f"ws://127.0.0.1:{deaf.getsockname()[1]}", 1), 0.3)


async def test_a_cursor_that_cannot_be_stored_is_reported_once_and_the_stream_goes_on(take, file, caplog):
    file.path.parent.write_text("A file, where the folder should be.")
    async with server([at(0)], [at(1)]) as (url, _):
        assert await take(url, 2) == [[at(0)], [at(1)]]
    assert caplog.text.count("Cannot store the cursor") == 1


def test_a_damaged_cursor_file_is_named(file):
    file.write(Cursor(5))
    file.path.write_bytes(file.path.read_bytes()[:-3])
    with pytest.raises(RipplecastError, match=file.path.name):
        file.read()


def test_a_stream_is_named_by_its_host_path_and_filters_and_not_by_its_password_or_cursor():
    def name(rest):
        return jetstream.Address(f"ws://{rest}").name

    assert name("ana:secret@localhost?wantedDids=a&wantedDids=b&cursor=5") == name(
        "localhost/subscribe?wantedDids=b&wantedDids=a"
    )
    different = ["localhost", "localhost:81", f"localhost{NEWER_PATH}", "localhost?wantedDids=a"]
    assert len(set(map(name, different))) == len(different)


@pytest.mark.parametrize("cursor", ["soon", "-1", "9" * 17])
def test_a_bad_cursor_in_the_address_is_refused(cursor):
    with pytest.raises(RipplecastError, match="cursor must be"):
        jetstream.Address(f"ws://localhost?cursor={cursor}")
