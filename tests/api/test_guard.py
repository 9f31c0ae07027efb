"""Who may reach the API."""

import pytest

from ripplecast.errors import RipplecastError
from ripplecast.settings import Settings
from ripplecast_api.guard import require_token_beyond_loopback
from tests.harness import T0, json_lines, pipeline, post

TOKEN = "a-long-secret"
OPEN = {"/healthz", "/readyz", "/metrics"}


@pytest.mark.parametrize("setting", ["host", "published_host"])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "example.test", "127.0.0.1.example.test"])
def test_any_address_but_loopback_needs_a_token(setting, host):
    with pytest.raises(RipplecastError, match="RIPPLECAST_TOKEN"):
        require_token_beyond_loopback(Settings(**{setting: host}))
    require_token_beyond_loopback(Settings(**{setting: host}, token=TOKEN))


async def test_with_a_token_every_route_but_the_probes_asks_for_it(tmp_path):
    async with pipeline(data=tmp_path, token=TOKEN) as service:
        paths = (await service.get("/openapi.json"))["paths"]
        assert paths.keys() > OPEN
        for method, path in [(method, each) for each in paths for method in paths[each]]:
            for offered in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"):
                answer = await service.http.request(method, path, headers={"Authorization": offered})
                assert (answer.status_code == 401) == (path not in OPEN), path
            headers = {"Authorization": f"bearer {TOKEN}", "Host": "ripplecast.example.test"}
            answer = await service.http.request(method, path, headers=headers)
            assert answer.status_code not in (401, 403) and TOKEN not in answer.text


@pytest.mark.parametrize("origin", ["https://example.test", "http://localhost:3000", "null", ""])
async def test_another_origin_can_neither_post_nor_read(service, origin):
    headers = {"Origin": origin, "Content-Type": "text/plain", "Access-Control-Request-Method": "POST"}
    for line in ("POST /events", "OPTIONS /events", "GET /activity", "GET /metrics", "DELETE /users/ana"):
        answer = await service.http.request(
            *line.split(), headers=headers, content=json_lines([post("p", T0)])
        )
        assert answer.status_code == 403 and answer.json()["detail"].startswith("Origin")
        assert "access-control-allow-origin" not in answer.headers
    await service.send([])
    assert (await service.get("/status"))["counts"]["events"] == 0


def test_the_services_own_pages_may_use_it(served):
    assert served.http.post("/events", headers={"Origin": served.url}).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("example.test:8000", 403),
        ("localhost.example.test", 403),
        ("127.0.0.1.example.test:8000", 403),
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("api:8000", 200),
    ],
)
def test_a_domain_that_is_pointed_at_loopback_is_refused(served, host, status):
    assert served.http.get("/activity", headers={"Host": host}).status_code == status
    assert (
        served.http.post("/events", headers={"Host": host, "Origin": f"http://{host}"}).status_code == status
    )


async def test_the_page_is_open_runs_only_its_own_scripts_and_leads_to_no_other_file(tmp_path):
    async with pipeline(data=tmp_path, token=TOKEN) as service:
        policy = (await service.http.get("/")).headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
        assert (await service.http.get("/desk/main.js")).headers["content-type"].startswith("text/javascript")
        for path in ("/desk/index.html", "/desk/..%2Fapp.py", "/desk/..%2Fstatus"):
            assert (await service.http.get(path)).status_code == 401
            answer = await service.http.get(path, headers={"Authorization": f"Bearer {TOKEN}"})
            assert answer.status_code == 404
