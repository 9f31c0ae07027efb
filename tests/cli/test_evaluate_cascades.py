"""`evaluate cascades`."""

import json
from xml.etree import ElementTree

import pytest

from ripplecast_models.cascades import training
from ripplecast_models.cascades.evaluation import MODELS
from tests.harness import T0, json_lines, passing, post, repost
from tests.models.cascade_samples import HOUR, live_like
from tests.shared_data import SHARED_DATA, needs_shared_data

CASCADES = live_like(150, 1, appeal=2, spread=1.5)


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 100)


@pytest.fixture
def table(tmp_path):
    def write(examples, name="table.csv"):
        lines = ["cascade_id,seconds_since_post,followers"]
        for place, each in enumerate(examples):
            rows = [(0, each.author_followers), *zip(each.seconds, each.followers, strict=True)]
            lines += [f"c{place},{seconds:.2f},{followers:.0f}" for seconds, followers in rows]
        (tmp_path / name).write_text("\n".join(lines))
        return name

    return write


@pytest.fixture
def recording(tmp_path):
    """Ten hourly posts, newest first. The n-th has a repost after a minute, and n more after 20."""
    events = [repost("older", T0 + 5, "u", root_time=T0 - HOUR)]
    for n in range(10):
        posted = T0 + n * HOUR
        events += [post(f"p{n}", posted), repost(f"p{n}", posted + 60, "first")]
        events += [repost(f"p{n}", posted + 1200, f"u{user}") for user in range(n)]
    (tmp_path / "log.jsonl").write_bytes(json_lines(events[::-1]))
    return "log.jsonl"


def evaluated(command, *arguments):
    outcome = command("evaluate", "cascades", *arguments, "--json")
    assert outcome.status == 0, outcome
    return json.loads(outcome.out, parse_constant=pytest.fail), outcome.err


def test_every_model_is_scored_by_age_and_by_size(command, table):
    result, err = evaluated(command, table(CASCADES))
    assert (result["training_cascades"], result["test_cascades"], result["floor"]) == (90, 60, 0)
    assert "floor" not in err
    assert list(result["models"]) == list(MODELS)
    for by_age in result["models"].values():
        assert list(by_age) == ["600", "3600", "21600"]
        scores = by_age["3600"]
        assert scores["cascades"] == sum(each.size(HOUR) > 0 for each in CASCADES[90:])
        assert scores["cascades"] == sum(each["cascades"] for each in scores["by_size"].values())
    assert result["models"]["learned"]["3600"]["interval_coverage"] > 0.6
    assert result["models"]["lr"]["3600"]["interval_coverage"] is None


def test_the_table_and_the_plot_name_each_model(command, table, tmp_path):
    arguments = ("--models", "observed, dpm", "--at", "1h,5m", "--plot", "scores.svg")
    outcome = command("evaluate", "cascades", table(CASCADES), *arguments)
    rows = [line.split()[:4] for line in outcome.out.splitlines()[3:7]]
    assert [row[:2] for row in rows] == [["5m", "observed"], ["5m", "dpm"], ["1h", "observed"], ["1h", "dpm"]]
    assert rows[1][3] == "inf"
    labels = set(ElementTree.parse(tmp_path / "scores.svg").getroot().itertext())
    assert {"observed", "dpm", "5m", "1h", "Median error", "Interval coverage"} <= labels
    assert (
        'fill="#fff"/>\n<' in (tmp_path / "scores.svg").read_text().partition("<circle")[2]
    )  # dpm's infinity


def test_cascades_that_are_trained_on_under_another_name_are_counted(command, table):
    shared = sum(len(each.seconds) >= 5 for each in CASCADES[60:90])
    _, err = evaluated(
        command, table(CASCADES[60:]), "--train", table(CASCADES[:90], "other.csv"), "--models", "lr"
    )
    assert shared and f"{shared} cascades are both trained on and scored" in err


def test_unix_times_in_a_table_of_ages_are_named(command, tmp_path):
    (tmp_path / "times.csv").write_text(f"cascade_id,seconds_since_post\na,{T0}\na,{T0 + 60}\n")
    assert "`seconds_since_post` holds Unix times" in command("evaluate", "cascades", "times.csv").complaint


@pytest.mark.parametrize(("posts_each_time", "partial"), [(1, 0), (30, 270)])
def test_quiet_days_are_an_outage_only_in_a_file_that_would_have_filled_them(
    command, tmp_path, posts_each_time, partial
):
    events = []
    for n in range(10 * posts_each_time):
        posted = T0 + n // posts_each_time * 48 * HOUR
        events += [post(f"p{n}", posted), repost(f"p{n}", posted + 60, "u")]
    (tmp_path / "log.jsonl").write_bytes(json_lines([*events, *passing(posted + 12 * HOUR)]))
    result, _ = evaluated(command, "log.jsonl", "--horizon", "10h", "--at", "10m", "--models", "observed")
    assert result["left_out"] == {"partial": partial, "too_young": 0}


def test_events_split_by_posting_time_and_what_is_left_out_is_counted(command, recording):
    result, err = evaluated(command, recording, "--horizon", "2h", "--at", "10m")
    assert result["left_out"] == {"partial": 1, "too_young": 2}
    assert "1 partial, 2 too young" in err
    assert "learned is left out: training needs 50" in err
    # Posts 4 to 7 are scored, and end at 5 to 8 reposts.
    assert result["models"]["observed"]["600"]["median_ape"] == pytest.approx((5 / 6 + 6 / 7) / 2)


def test_a_floor_is_reported_and_the_model_itself_is_scored(command, table):
    archive = table(live_like(60, 2, appeal=5, spread=0.1), "archive.csv")
    result, err = evaluated(command, table(CASCADES), "--train", archive, "--models", "learned,seismic")
    assert f"nearly all reach {result['floor']} reposts" in err
    assert result["floor"] > 80
    learned, seismic = (result["models"][name]["600"] for name in ("learned", "seismic"))
    assert learned["by_size"]["1"]["median_ape"] != seismic["by_size"]["1"]["median_ape"]


def test_runs_give_a_deviation_and_min_size_counts_the_reposts_so_far(command, table):
    result, _ = evaluated(command, table(CASCADES), "--models", "learned", "--runs", 2, "--min-size", 10)
    scores = result["models"]["learned"]["3600"]
    assert scores["deviation"]["median_ape"] > 0
    assert scores["cascades"] == sum(each.size(HOUR) >= 10 for each in CASCADES[90:])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((), "1 partial, 10 too young"),
        (("--models", "oracle"), "choose from observed"),
        (("--at", "soon"), "--at"),
        (("--at", "1h,7d"), "below the horizon"),
        (("--plot", "scores.png"), "must end in .svg"),
        (("--plot", "nowhere/scores.svg"), "a folder that exists"),
        (("--horizon", "5m", "--at", "1s"), "give a later --at"),
        (("--horizon", "5m", "--at", "2m", "--models", "learned"), "learned: training needs 50"),
        (("--horizon", "5m", "--train", "missing.csv"), "--train: "),
    ],
)
def test_what_cannot_be_scored_gets_the_reason(command, recording, arguments, reason):
    outcome = command("evaluate", "cascades", recording, *arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert reason in outcome.err.splitlines()[-1]


@needs_shared_data
def test_the_papers_model_scores_as_it_did_in_an_independent_trial(command):
    test, train = (SHARED_DATA / "cascades" / f"pheme-{part}.csv.gz" for part in ("test", "train"))
    result, _ = evaluated(command, test, "--train", train, "--models", "seismic-paper")
    errors = [scores["median_ape"] for scores in result["models"]["seismic-paper"].values()]
    assert errors == pytest.approx([0.408, 0.147, 0.030], abs=0.001)
