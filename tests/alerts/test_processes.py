"""Alerts through real processes: server-sent events, kill -9 and shutdown."""

import asyncio
import contextlib
import socket

import httpx
import uvicorn

from ripplecast_api import alert_stream
from ripplecast_api.app import create_app
from tests.alerts.support import BIG, add_rule, cascade, listed, next_alert, send
from tests.harness import T0, Process, repost


def test_serve_fires_once_across_a_kill_resumes_the_stream_and_stops_promptly(tmp_path):
    with Process(tmp_path, "serve") as served:
        served.ready().http.post("/alerts/rules", json=BIG)
        with served.http.stream("GET", "/alerts/stream") as stream:
            assert stream.headers["content-type"].startswith("text/event-stream")
            send(served, cascade("p", text="two\n\ndata: lines"))
            seen, first = next_alert(stream.iter_lines())
        assert first["forecast"]["text"].endswith("lines")
        send(served, cascade("missed"))
        served.kill()

        send(served.start().ready(), [*cascade("p"), repost("p", T0 + 130, "late")])
        send(served, cascade("last"))
        with served.http.stream("GET", "/alerts/stream?after=0", headers={"Last-Event-ID": seen}) as stream:
            lines = stream.iter_lines()
            assert [next_alert(lines)[1]["forecast"]["id"] for _ in range(2)] == ["missed", "last"]
            assert served.stop() == 0
            assert not any(lines), "it ends cleanly, where one that was cut off would raise"
    assert "ERROR" not in served.log.read_text()


@contextlib.asynccontextmanager
async def replica(backend):
    """Another API on the same store. It has a real socket, because httpx's ASGI transport cannot stream."""
    app = create_app(backend)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}") as http:
                yield http
        finally:
            alert_stream.end_streams(app)
            server.should_exit = True
            await serving


async def test_a_replica_keeps_its_clients_alive_bounds_them_and_frees_their_places(service, monkeypatch):
    monkeypatch.setattr(alert_stream, "MAX_LISTENERS", 1)
    monkeypatch.setattr(alert_stream, "KEEP_ALIVE_SECONDS", 0)
    await add_rule(service, BIG)
    await service.send(cascade("before"))
    await listed(service)
    async with replica(service.backend) as http, asyncio.timeout(60):
        assert (await http.get("/alerts/stream", headers={"Last-Event-ID": "x"})).status_code == 422
        async with http.stream("GET", "/alerts/stream") as stream:
            lines = stream.aiter_lines()
            assert [await anext(lines) for _ in range(4)] == ["retry: 1000", "id: 1", "", ": keep-alive"]
            assert (await http.get("/alerts/stream")).status_code == 503
        status = 503
        while status == 503:
            async with http.stream("GET", "/alerts/stream") as stream:
                status = stream.status_code
        assert status == 200
