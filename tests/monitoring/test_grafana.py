"""Grafana's files agree with each other and with Compose. Grafana itself is not run."""

import configparser
import itertools

import pytest

from tests.monitoring.deployed import DASHBOARDS, ROOT, SCRAPING, read_yaml

GRAFANA = read_yaml("docker-compose.yml")["services"]["grafana"]
MOUNTED = {target: source for source, target, _ in (mount.split(":") for mount in GRAFANA["volumes"])}
(DATASOURCE,) = read_yaml(MOUNTED["/etc/grafana/provisioning/datasources/ripplecast.yml"])["datasources"]
SETTINGS = configparser.ConfigParser()
SETTINGS.read(ROOT / MOUNTED["/etc/grafana/grafana.ini"])


def test_visitors_can_only_look_and_no_password_opens_anything():
    assert dict(SETTINGS["auth.anonymous"]) == {"enabled": "true", "org_role": "Viewer"}
    assert SETTINGS.getboolean("security", "disable_initial_admin_creation")
    assert SETTINGS.getboolean("auth", "disable_login_form")
    assert not SETTINGS.getboolean("auth.basic", "enabled")
    assert not {"environment", "env_file"} & GRAFANA.keys()


def test_grafana_does_not_phone_home():
    for option in ("reporting_enabled", "check_for_updates", "check_for_plugin_updates"):
        assert not SETTINGS.getboolean("analytics", option)
    for option in ("preinstall_disabled", "public_key_retrieval_disabled"):
        assert SETTINGS.getboolean("plugins", option)
    assert not SETTINGS.getboolean("news", "news_feed_enabled")


def test_provisioning_finds_the_dashboards_and_prometheus():
    (provider,) = read_yaml(MOUNTED["/etc/grafana/provisioning/dashboards/ripplecast.yml"])["providers"]
    folder = provider["options"]["path"]
    names = sorted(path.name for path in (ROOT / MOUNTED[folder]).iterdir())
    assert names == ["operations.json", "predictions.json"]
    assert SETTINGS["dashboards"]["default_home_dashboard_path"] in [f"{folder}/{name}" for name in names]
    assert DATASOURCE["url"] == "http://prometheus:9090"
    assert DATASOURCE["jsonData"]["timeInterval"] == SCRAPING["global"]["scrape_interval"]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_are_built_in_and_explained_and_do_not_overlap(name):
    panels = DASHBOARDS[name]["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    cells = []
    for panel in panels:
        assert panel["type"] in ("stat", "table", "timeseries")
        assert panel["datasource"] == {"type": DATASOURCE["type"], "uid": DATASOURCE["uid"]}
        assert panel["description"] and panel["targets"]
        x, y, width, height = (panel["gridPos"][side] for side in "xywh")
        assert x + width <= 24
        cells += itertools.product(range(x, x + width), range(y, y + height))
    assert len(set(cells)) == len(cells)


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_shows_the_services_or_the_demo_and_never_a_mix(name):
    (variable,) = DASHBOARDS[name]["templating"]["list"]
    choices = dict(choice.split(" : ") for choice in variable["query"].split(","))
    assert choices["Demo"] == "demo" and choices["Services"] == variable["current"]["value"]
    jobs = [job["job_name"] for job in SCRAPING["scrape_configs"]]
    assert sorted("|".join(choices.values()).split("|")) == sorted(jobs)
    for target in (target for panel in DASHBOARDS[name]["panels"] for target in panel["targets"]):
        assert target["expr"].count('job=~"${jobs:raw}"') >= max(target["expr"].count("ripplecast_"), 1)
