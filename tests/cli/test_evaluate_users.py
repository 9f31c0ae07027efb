"""`evaluate users` and `describe`."""

import gzip
import json
import random
import sys
from datetime import UTC, datetime
from functools import partial

import pytest

from ripplecast_cli import evaluate_users
from ripplecast_models.users import MODELS, NETWORKS, Training, networks
from tests.harness import T0, delete, json_lines, passing
from tests.ingest.samples import v2_tweet, v2_user

HOUR, DAY = 3600, 86_400


def routine(days, users=12):
    """Each user replies at an hour of their own on most days, to user 0."""
    rng = random.Random(0)
    return [
        {"time": T0 + day * DAY + 2 * user * HOUR, "user": str(user), "kind": "reply", "target_user": "0"}
        for day in range(days)
        for user in range(users)
        if rng.random() < 0.9
    ]


@pytest.fixture
def log(tmp_path):
    def write(events):
        (tmp_path / "log.jsonl").write_bytes(json_lines(events))
        return "log.jsonl"

    return write


@pytest.fixture(autouse=True)
def few_epochs(monkeypatch):
    monkeypatch.setattr(evaluate_users, "Training", partial(Training, max_epochs=5))


def twarc_page(events):
    tweets = [
        v2_tweet(
            id=str(event["time"]),
            author_id=event["user"],
            created_at=f"{datetime.fromtimestamp(event['time'], UTC):%Y-%m-%dT%H:%M:%S}.000Z",
            in_reply_to_user_id=event["target_user"],
            referenced_tweets=[{"type": "replied_to", "id": "1"}],
        )
        for event in events
    ]
    users = [v2_user(user, 10) for user in sorted({event["user"] for event in events})]
    return {
        "data": tweets,
        "includes": {"users": users},
        "meta": {"result_count": len(tweets)},
        "__twarc": {},
    }


def test_a_twarc_archive_in_several_files_newest_first_goes_through_as_it_is(command, log, tmp_path):
    events = routine(28)
    pages = [twarc_page(events[::-1][first : first + 50]) for first in range(0, len(events), 50)]
    files = [tmp_path / f"search-{first}.jsonl" for first in range(0, len(pages), 2)]
    for number, file in enumerate(files):
        file.write_bytes(json_lines(pages[2 * number : 2 * number + 2]))

    outcome = command("evaluate", "users", *files, "--json")
    assert outcome.status == 0 and len(files) > 2
    report = json.loads(outcome.out)
    assert (report["users"], report["windows"]) == (12, 56)
    assert report["models"].keys() == MODELS.keys() - set(networks.DENSE)
    assert "slow: twmn-all, twcrn18," in outcome.err
    assert report["models"]["habit"].keys() == {"precision", "recall", "f1", "average_precision"}
    assert report["models"]["habit"]["f1"] > 0.85 > report["models"]["previous"]["f1"]
    assert command("evaluate", "users", log(events), "--json").out == outcome.out


def test_the_table_has_the_chosen_models_best_first_in_the_chosen_window(command, log):
    outcome = command(
        "evaluate", "users", log(routine(20)), "--models", "previous, yesterday", "--window", "5h"
    )
    lines = outcome.out.splitlines()
    assert lines[0].startswith("12 users, 97 windows of 5h")
    assert [line.split()[0] for line in lines[2:]] == ["model", "yesterday", "previous"]


def test_runs_give_a_deviation(command, log):
    arguments = "evaluate", "users", log(routine(20)), "--models", "rnd,mle", "--runs", 4
    models = json.loads(command(*arguments, "--json").out)["models"]
    assert models["rnd"]["deviation"]["f1"] > models["mle"]["deviation"]["f1"] == 0
    assert command(*arguments).out.count("±") == 8


def test_the_papers_users_are_the_active_and_the_popular_of_the_whole_log(command, log):
    late = [
        {"time": T0 + 10 * DAY - n, "user": "late", "kind": "mention", "mentions": ["star"]}
        for n in range(30)
    ]
    arguments = "evaluate", "users", log(routine(10) + late), "--models", "mle", "--json"
    assert json.loads(command(*arguments).out)["users"] == 12
    assert json.loads(command(*arguments, "--users", "paper").out)["users"] == len(["late", "star", "0"])


@pytest.mark.parametrize(
    ("events", "options", "cause"),
    [
        (routine(3), [], "too short: it needs 10 windows of 12h, and has 6"),
        (routine(10), ["--models", "habit,twcrn50"], "no model 'twcrn50'; choose from habit, mle"),
        (routine(10), ["--models", "mle", "--graph", "follows.csv"], "--graph is only for twmn"),
        (routine(10), ["--graph", "follows.csv"], "cannot read follows.csv: No such file"),
        (routine(10), ["--window", "90m"], "whole number of hours"),
        (routine(10), ["--users", "paper", "--min-reactions", 999], "no user is active or popular"),
        (routine(1) + routine(10)[-1:], [], "no user is active in 5 windows"),
        ([*routine(10), *passing(0)], [], "over 25 years; look for a stray date"),
        ([delete("a", T0)], [], "no posts or reactions"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_in_one_line(command, log, events, options, cause):
    assert cause in command("evaluate", "users", log(events), *options).complaint


def test_without_pytorch_the_networks_are_left_out_or_refused(command, log, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    arguments = "evaluate", "users", log(routine(10)), "--json"
    outcome = command(*arguments)
    assert json.loads(outcome.out)["models"].keys() == MODELS.keys() - set(NETWORKS)
    assert "need PyTorch: twpn, " in outcome.err and "[torch]" in outcome.err
    for models in ("mle,twpn", "all"):
        assert "twpn needs PyTorch" in command(*arguments, "--models", models).complaint


def test_cuda_without_a_gpu_is_refused_in_one_line(command, log, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    outcome = command("evaluate", "users", log(routine(10)), "--models", "twpn", device="cuda")
    assert "no GPU" in outcome.complaint


def test_a_dense_network_beyond_its_limit_says_whom_it_covers(command, log, monkeypatch):
    monkeypatch.setattr(networks, "USER_LIMIT", 5)
    outcome = command("evaluate", "users", log(routine(10)), "--models", "twmn,twmn-all")
    assert outcome.status == 0 and outcome.err.count("covers") == 1
    assert "twmn-all covers the 5 most active of 12 users" in outcome.err


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("follows.csv", b'\xef\xbb\xbffollower,followed\r\n"1", 2\r\n3,4\r\n3,stranger\r\n'),
        ("follows.tsv.gz", gzip.compress(b"1\t2\n3\t4\n", mtime=0)),
        ("follows.txt", b"# an edge list\n1  2\n\n3 4"),
        ("follows.csv", b"1;2\n3;4\n"),
    ],
    ids=["csv", "tsv", "spaces", "semicolons"],
)
def test_a_follower_graph_reaches_the_model(command, log, tmp_path, monkeypatch, file, content):
    given, fit = [], MODELS["twmn"]

    def watched(history, training):
        given.append(training.follows)
        return fit(history, training)

    monkeypatch.setitem(MODELS, "twmn", watched)
    (tmp_path / file).write_bytes(content)
    outcome = command("evaluate", "users", log(routine(10)), "--models", "twmn", "--graph", file)
    assert (outcome.status, given) == (0, [[("1", "2"), ("3", "4")]])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("follows", b"1,2\n1,2,3\n", "line 2: expected two ids"),
        ("follows", b"1,\n", "line 1: expected two ids"),
        ("follows", b"ana,bo\n", "no row of follows joins two of the log's users"),
        ("follows", b"", "no row"),
        ("follows", b"\xff\xfe", "not UTF-8"),
        ("follows.gz", b"1,2\n", "cannot read"),
    ],
)
def test_a_bad_follower_graph_is_refused_in_one_line(command, log, tmp_path, file, content, cause):
    (tmp_path / file).write_bytes(content)
    assert cause in command("evaluate", "users", log(routine(10)), "--graph", file).complaint


@pytest.mark.parametrize("time", [0, T0 - 365 * DAY, T0 + 365 * DAY])
def test_a_stray_date_is_named_and_changes_no_score(command, log, time):
    options = "--models", "mle,yesterday", "--json"
    clean = command("evaluate", "users", log(routine(20)), *options)
    stray = command(
        "evaluate", "users", log([*routine(20), {"time": time, "user": "1", "kind": "post"}]), *options
    )
    assert (stray.status, stray.out) == (0, clean.out)
    assert f"stray dates left out: 1, such as {datetime.fromtimestamp(time, UTC):%Y-%m-%d}" in stray.err


def test_an_outage_is_noted_and_teaches_nothing(command, log, monkeypatch):
    file = log([event for event in routine(30) if not 10 * DAY <= event["time"] - T0 < 20 * DAY])
    assert "20 empty windows look like outages" in command("evaluate", "users", file, "--models", "mle").err
    labels, fit = [], MODELS["habit"]
    monkeypatch.setitem(MODELS, "habit", lambda past, how: labels.extend(past.labels) or fit(past, how))
    assert command("train", "users", file, "--model", "habit", "--output", "habit.onnx").status == 0
    assert labels == [*range(1, 19), *range(41, 59)]


def test_describe_counts_the_active_and_the_popular(command, log):
    def reply(user, target):
        return {"time": T0, "user": user, "kind": "reply", "target_user": target}

    file = log(
        [
            reply("fan", "star"),
            reply("fan", "both"),
            reply("both", "star"),
            reply("both", "both"),
            reply("x", "both"),
        ]
    )
    report = json.loads(command("describe", file, "--min-posts", 2, "--min-reactions", 2, "--json").out)
    assert report == pytest.approx(
        {"events": 5, "users": 3, "active": 2, "popular": 2, "both": 1, "broadcasticity": 2 / 3}
    )
    assert json.loads(command("describe", file, "--json").out)["broadcasticity"] is None
    assert command("describe", file, "--min-posts", 2).out.split()[-2:] == ["broadcasticity", "1.000"]
