"""The monitoring files, as Compose deploys them."""

import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def read_yaml(path):
    return yaml.safe_load((ROOT / path).read_text())


SCRAPING = read_yaml("deploy/prometheus.yml")
RULES = [
    rule
    for file in SCRAPING["rule_files"]
    for group in read_yaml(f"deploy/{file}")["groups"]
    for rule in group["rules"]
]
DASHBOARDS = {
    path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob("deploy/grafana/dashboards/*.json"))
}
