"""The rules that the container files must keep. No test here needs a Docker engine."""

import json
import os
import shutil
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ripplecast_ingest.sources.jetstream_cursor import Cursor, CursorFile
from tests.servers.base import find_program

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PIPELINE = ["ingest", "seismic", "predictor", "api"]
PUBLISHED_HOST = "${RIPPLECAST_PUBLISHED_HOST:-127.0.0.1}"


def test_every_port_is_published_on_loopback() -> None:
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.replace(PUBLISHED_HOST, "127.0.0.1").rsplit(":", 2)[0] for port in ports} == {"127.0.0.1"}


def test_only_the_api_can_be_published_elsewhere_and_it_is_told() -> None:
    movable = [name for name, service in SERVICES.items() if "$" in str(service.get("ports"))]
    assert movable == ["api"]
    assert SERVICES["api"]["ports"] == [f"{PUBLISHED_HOST}:8000:8000"]
    assert SERVICES["api"]["environment"]["RIPPLECAST_PUBLISHED_HOST"] == PUBLISHED_HOST


def test_the_image_alone_does_not_waive_the_token() -> None:
    assert "RIPPLECAST_PUBLISHED_HOST" not in DOCKERFILE
    assert "RIPPLECAST_TOKEN" not in DOCKERFILE


@pytest.mark.parametrize("name", SERVICES)
def test_every_container_is_checked_restarted_and_keeps_bounded_logs(name: str) -> None:
    assert SERVICES[name]["healthcheck"]["test"][0] in ("CMD", "CMD-SHELL")
    assert SERVICES[name]["restart"] == "unless-stopped"
    assert SERVICES[name]["logging"]["driver"] == "local"


@pytest.mark.parametrize("name", PIPELINE)
def test_a_service_starts_by_default_and_has_time_to_drain(name: str) -> None:
    assert SERVICES[name]["command"] == f"run {name} --host 0.0.0.0 --port 8000"
    assert "profiles" not in SERVICES[name]
    assert SERVICES[name]["stop_grace_period"] == "30s"


@pytest.mark.parametrize(("status", "healthy"), [(200, True), (503, False)])
def test_the_health_check_follows_readiness(status: int, healthy: bool) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(status if self.path == "/readyz" else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        script = SERVICES["api"]["healthcheck"]["test"][-1].replace("8000", str(server.server_port))
        assert (subprocess.run([sys.executable, "-c", script]).returncode == 0) == healthy


def test_kafka_and_redis_keep_their_data_in_volumes() -> None:
    kafka, redis = SERVICES["kafka"], SERVICES["redis"]
    assert f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}" in kafka["volumes"]
    assert "redis:/data" in redis["volumes"]
    assert "--appendonly yes" in redis["command"]
    assert "--maxmemory-policy noeviction" in redis["command"]


def test_prometheus_scrapes_each_service_under_its_own_job() -> None:
    config = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())
    jobs = {job["job_name"]: job for job in config["scrape_configs"]}
    for name in ("ingest", "seismic", "demo"):
        assert jobs[name]["dns_sd_configs"] == [{"names": [name], "type": "A", "port": 8000}]
    for name in ("predictor", "api"):
        assert jobs[name]["static_configs"] == [{"targets": [f"{name}:8000"]}]


@pytest.mark.parametrize("name", ["ingest", "seismic"])
def test_nothing_stops_a_worker_from_scaling(name: str) -> None:
    assert not {"ports", "container_name"} & SERVICES[name].keys()


def test_the_demo_cannot_find_real_data() -> None:
    demo = SERVICES["demo"]
    assert demo["profiles"] == ["demo"]
    assert not {"env_file", "volumes", "depends_on"} & demo.keys()
    assert demo["environment"] == {"RIPPLECAST_PUBLISHED_HOST": "127.0.0.1"}


def test_jetstream_is_contacted_only_on_request_and_its_cursor_is_in_a_volume() -> None:
    assert [name for name, service in SERVICES.items() if "wss://" in str(service)] == ["jetstream"]
    assert SERVICES["jetstream"]["profiles"] == ["jetstream"]
    assert SERVICES["jetstream"]["volumes"] == ["cursors:/data"]
    assert "ENV XDG_STATE_HOME=/data\n" in DOCKERFILE


def test_the_feed_is_healthy_only_while_its_cursor_is_being_written(tmp_path: Path) -> None:
    def healthy() -> bool:
        script = SERVICES["jetstream"]["healthcheck"]["test"][1].replace("/data", str(tmp_path))
        return subprocess.run(["sh", "-c", script], capture_output=True).returncode == 0

    assert not healthy()
    file = CursorFile(tmp_path / "ripplecast", "source", "destination")
    file.write(Cursor(1))
    assert healthy()
    os.utime(file.path, (0, 0))
    assert not healthy()


def test_every_mounted_file_exists() -> None:
    """Docker would make an empty folder in its place."""
    mounts = [mount.split(":") for service in SERVICES.values() for mount in service.get("volumes", [])]
    files = {mount[0]: mount[2:] for mount in mounts if mount[0].startswith(".")}
    assert files and all((ROOT / file).exists() and mode == ["ro"] for file, mode in files.items())


def test_no_image_runs_as_root_and_the_default_is_for_a_cpu() -> None:
    users: dict[str, str] = {}
    for line in DOCKERFILE.splitlines():
        match line.split():
            case ["FROM", parent, "AS", stage]:
                users[stage] = users.get(parent, "root")
            case ["USER", user]:
                users[list(users)[-1]] = user
    assert list(users)[-1] == "cpu"
    assert not {users["cpu"], users["gpu"]} & {"root", "0"}


def test_a_build_sees_the_packages_and_no_settings() -> None:
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert rules[0] == "*"
    assert {f"!{Path(package).parts[0]}" for package in packages} <= set(rules)
    assert "!.env" not in rules


def test_every_dependency_has_a_pin_that_it_allows() -> None:
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if line and not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    project = PROJECT["project"]
    for text in project["dependencies"] + project["optional-dependencies"]["dev"]:
        requirement = Requirement(text)
        assert canonicalize_name(requirement.name) in pins, f"constraints.txt lacks {requirement.name}"
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_promtool_accepts_the_configuration() -> None:
    promtool = find_program("promtool") or pytest.skip("promtool is missing: it comes with Prometheus")
    check = subprocess.run([promtool, "check", "config", ROOT / "deploy/prometheus.yml"], capture_output=True)
    assert check.returncode == 0, check.stderr


def resolve(folder: Path, *options: str, dotenv: str = "", **shell: str) -> dict[str, Any]:
    """The services as Compose reads them, from a copy that a developer's own .env cannot affect."""
    if standalone := find_program("docker-compose"):
        compose = [standalone]
    elif shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode:
        compose = ["docker", "compose"]
    else:
        pytest.skip("Docker Compose is missing: install it, with or without a Docker engine")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    if dotenv:
        (folder / ".env").write_text(dotenv)
    command = [*compose, *options, "config", "--format", "json"]
    result = subprocess.run(command, cwd=folder, env=os.environ | shell, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def test_compose_needs_no_settings_and_ignores_the_addresses_of_the_host(tmp_path: Path) -> None:
    services = resolve(tmp_path, RIPPLECAST_KAFKA="127.0.0.1:9092")
    assert services.keys() == {*PIPELINE, "kafka", "redis", "prometheus", "grafana"}
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert "HOST://127.0.0.1:9092" in advertised
    for name in PIPELINE:
        assert f"CONTAINERS://{services[name]['environment']['RIPPLECAST_KAFKA']}" in advertised


def test_dotenv_reaches_the_services_and_not_the_demo(tmp_path: Path) -> None:
    settings = {
        "RIPPLECAST_STEP": "1h",
        "RIPPLECAST_REDIS": "redis://elsewhere:6379/0",
        "RIPPLECAST_PUBLISHED_HOST": "0.0.0.0",
        "RIPPLECAST_TOKEN": "example",
        "RIPPLECAST_WEBHOOKS": "desk=https://hooks.example/a?b=c,night=https://hooks.example/d",
    }
    dotenv = "".join(f"{name}={value}\n" for name, value in settings.items())
    services = resolve(tmp_path, "--profile", "demo", dotenv=dotenv)
    for name in PIPELINE:
        assert settings.items() <= services[name]["environment"].items()
    assert services["api"]["ports"][0]["host_ip"] == "0.0.0.0"
    assert services["demo"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert services["demo"]["environment"] == {"RIPPLECAST_PUBLISHED_HOST": "127.0.0.1"}


@pytest.mark.parametrize(
    ("dotenv", "address", "backfill"),
    [
        ("", "wss://jetstream2.us-east.bsky.network/subscribe", "0s"),
        (
            "JETSTREAM_URL=ws://own/subscribe?a=b&c=d\nJETSTREAM_BACKFILL=6h\n",
            "ws://own/subscribe?a=b&c=d",
            "6h",
        ),
    ],
)
def test_the_jetstream_profile_feeds_kafka(tmp_path: Path, dotenv: str, address: str, backfill: str) -> None:
    services = resolve(tmp_path, "--profile", "jetstream", dotenv=dotenv)
    assert services["jetstream"]["command"] == ["feed", address, f"--backfill={backfill}"]
    assert services["jetstream"]["environment"] == services["ingest"]["environment"]


def test_the_gpu_override_changes_only_the_predictor(tmp_path: Path) -> None:
    services = resolve(tmp_path, "-f", "docker-compose.yml", "-f", "deploy/compose.gpu.yml")
    assert [name for name in PIPELINE if services[name]["build"].get("target") == "gpu"] == ["predictor"]
    assert services["predictor"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
