"""Prometheus's alert rules."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.monitoring.deployed import ROOT, RULES
from tests.servers.base import find_program

CASES = Path(__file__).with_name("rules.test.yml")
ALERTS = [rule["alert"] for rule in RULES]


def test_the_rules_pass_their_promtool_tests():
    promtool = find_program("promtool") or pytest.skip("promtool is missing: it comes with Prometheus")
    result = subprocess.run([promtool, "test", "rules", CASES], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_is_tested_both_quiet_and_firing():
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    tested = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert tested == {(alert, fires) for alert in ALERTS for fires in (False, True)}


def test_every_alert_has_its_section_in_the_operations_page():
    assert re.findall(r"^### (Ripplecast\w+)$", (ROOT / "docs/operations.md").read_text(), re.M) == ALERTS
