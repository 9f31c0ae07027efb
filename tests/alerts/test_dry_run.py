import asyncio
import json

import pytest
from typer.testing import CliRunner

from ripplecast.errors import RipplecastError
from ripplecast.settings import Settings
from ripplecast.times import DAY, HOUR
from ripplecast_cli.main import app
from ripplecast_cli.train_cascades import train_cascades
from ripplecast_models.cascades import training
from tests.alerts.support import BIG, add_rule, cascade, listed
from tests.harness import T0, json_lines, passing, pipeline, repost
from tests.learning import streams


def more(id, count, start):
    return [repost(id, start + number, f"later{number}") for number in range(count)]


# 40 reposts in the first minute are forecast to pass 100.
EVENTS = [
    *cascade("true", reposts=40, seconds=60),
    *more("true", 61, T0 + HOUR),
    *cascade("false", reposts=40, seconds=60),
    *cascade("sudden", reposts=101, seconds=60, user="ana"),
    *cascade("small", reposts=3, seconds=HOUR),
    *passing(T0 + 4 * DAY),
    *cascade("open", reposts=40, seconds=60, start=T0 + 8 * DAY),
]


def dry_run(*arguments):
    return CliRunner().invoke(app, ["alerts", "dry-run", *map(str, arguments)], catch_exceptions=False)


def results(*arguments):
    return json.loads(dry_run(*arguments, "--json").stdout)["rules"]


def counts(result):
    return [result[name] for name in ("fired", "came_true", "false_alarms", "undecided", "missed", "in_time")]


@pytest.fixture
def events(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(json_lines(EVENTS))
    return path


def test_it_counts_what_fired_came_true_was_missed_and_how_early(events):
    above, low, hers = results(events, "--above", 100, "--low-above", 100, "--author", "ana")
    assert counts(above) == [4, 2, 1, 1, 0, 1]
    assert (above["median_age"], above["median_lead"]) == (60, HOUR)
    assert counts(low) == [0, 0, 0, 0, 2, 0] and "calibrated" in low["reason"]
    assert counts(hers) == [1, 1, 0, 0, 0, 0]
    row = dry_run(events, "--above", 100).stdout.splitlines()[-1]
    assert row.split() == ["forecast", "above", "100", "100", "4", "2", "1", "1", "0", "1", "1m", "1h"]


def test_later_reposts_do_not_bring_an_alert_forward(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(json_lines(cascade("p", 3) + more("p", 500, T0 + HOUR)))
    (result,) = results(path, "--above", 400)
    assert result["fired"] == 1 and result["median_age"] > HOUR


def test_a_tables_cascades_are_complete_and_rules_come_as_the_api_lists_them(tmp_path):
    rows = [f"p,{second}," for second in range(41)]
    (table := tmp_path / "table.csv").write_text(
        "\n".join(["cascade_id,seconds_since_post,followers", *rows])
    )
    listing = {"rules": [{**BIG, "id": "1", "can_fire": True, "reason": None}], "webhooks": []}
    (rules := tmp_path / "rules.json").write_text(json.dumps(listing))
    above, supercritical = results(table, "--rules", rules, "--supercritical")
    assert counts(above) == [1, 0, 1, 0, 0, 0]
    assert "follower counts" in supercritical["reason"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("[]", "give 1 to"), ("{", "not JSON"), ('[{"kind": "forecast"}]', "rule 1: size")],
)
def test_bad_rules_are_refused_with_the_cause(events, tmp_path, text, complaint):
    (rules := tmp_path / "rules.json").write_text(text)
    with pytest.raises(RipplecastError, match=complaint):
        dry_run(events, "--rules", rules)


async def test_a_lower_bound_rule_is_tried_with_a_trained_model_or_the_one_in_service(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "STEPS", 100)
    past, later, data = tmp_path / "past.jsonl", tmp_path / "later.jsonl", tmp_path / "data"
    for seed, (path, count) in enumerate(((past, 150), (later, 20))):
        path.write_bytes(
            json_lines(streams.matured_stream(streams.cascades(streams.bursts, T0, count, seed)))
        )
    asked = later, "--low-above", 10, "--horizon", "12h"
    (trained,) = results(*asked, "--train", past)
    assert trained["came_true"] > 0 and trained["reason"] is None

    await asyncio.to_thread(train_cascades, Settings(data=data, horizon="12h"), "learned", [past])
    assert await asyncio.to_thread(results, *asked, "--in-service", "--data", data) == [trained]
    async with pipeline(data=data, retrain="none") as service:
        await service.send(passing(T0))
        with pytest.raises(RipplecastError, match="stop it, or give a backup"):
            await asyncio.to_thread(dry_run, *asked, "--in-service", "--data", data)
    with pytest.raises(RipplecastError, match="the service's horizon is 7d"):
        await asyncio.to_thread(dry_run, *asked, "--in-service", "--data", data)


async def test_it_agrees_with_the_service_that_sees_the_events_as_they_come(service, events):
    await add_rule(service, BIG)
    for start, end in ((T0, T0 + 61), (T0 + 61, T0 + 2 * HOUR), (T0 + 2 * HOUR, T0 + 9 * DAY)):
        await service.send([event for event in EVENTS if start <= event["time"] < end])
    ages = [alert["forecast"]["age"] for alert in await listed(service)]
    (result,) = results(events, "--above", 100)
    assert ages == [result["median_age"]] * result["fired"]
