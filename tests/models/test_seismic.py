import doctest
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ripplecast
from ripplecast import forecasts
from ripplecast_models.cascades.bins import NO_BINS, condensed, with_reposts
from ripplecast_models.cascades.seismic import estimate
from tests import oracle
from tests.reference_values import CASCADES, EXPECTED

DAY = 86_400
WEEK = 7 * DAY


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: f"{row['cascade_id']}-{row['at']}")
def test_the_exact_formula_gives_the_reference_values(row):
    seconds, followers = map(np.array, CASCADES[row["cascade_id"]])
    age = float(row["at"])
    counted = seconds[1:] <= age
    bins = with_reposts(NO_BINS, seconds[1:][counted], followers[1:][counted])
    exact = estimate(bins, len(bins), 0, age, followers[0], WEEK)
    result = ripplecast.forecast(seconds, followers, at=age)

    assert result.observed == int(row["observed"])
    assert result.infectiousness == pytest.approx(float(row["infectiousness"]), rel=1e-6)
    assert exact.first_generation == pytest.approx(float(row["first_generation"]), rel=1e-6)
    if row["final_size"]:
        # The file rounds sizes to five decimals, which is coarser than 1e-6 for the smallest.
        assert round(result.paper_estimate, 5) == pytest.approx(float(row["final_size"]), rel=1e-6)
    else:
        assert (result.paper_estimate, result.state) == (None, "supercritical")
    assert result.final_size == pytest.approx(oracle.final_size(seconds, followers, age), rel=1e-9)


@st.composite
def cascades(draw):
    """Seconds, followers and an age: a decaying body, any bursts, and a sparse tail."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    parts = [random.lognormal(draw(st.floats(3, 9)), 2, draw(st.sampled_from([0, 3, 40, 700, 6000])))]
    for _ in range(draw(st.integers(0, 3))):
        onset, length = random.uniform(0, 3 * DAY), 10 ** random.uniform(0, 4)
        parts.append(onset + random.exponential(length, draw(st.sampled_from([8, 200, 3000]))))
    parts.append(random.uniform(0, WEEK, draw(st.integers(0, 8))))
    seconds = np.sort(np.concatenate(parts))
    followers = np.floor(random.lognormal(draw(st.floats(1, 7)), 2, len(seconds)))
    followers[random.random(len(seconds)) < draw(st.sampled_from([0, 0.3, 1]))] = -1
    near = random.choice(seconds) if len(seconds) else 0.0
    # Two hours after a repost, the window's edge is on it.
    age = near + draw(st.sampled_from([0.0, 30.0, 900.0, 7200.0, near, 40_000.0]))
    if draw(st.booleans()):  # a few fresh reposts keep the window from reaching back
        seconds = np.append(seconds, age - random.uniform(0, min(age, 60), 6))
        followers = np.append(followers, [10] * 6)
    order = np.argsort(seconds)
    order = order[seconds[order] <= age]
    return seconds[order], followers[order], float(np.floor(random.lognormal(7, 3))), age


@settings(max_examples=600)
@given(cascades(), st.sampled_from([1, 7, 200]), st.booleans())
def test_the_bounded_form_is_within_half_a_percent_of_the_exact_one(cascade, pieces, shuffle):
    seconds, followers, author, age = cascade
    posted = 1_700_000_123.25
    arrival = np.random.default_rng(0).permutation(len(seconds)) if shuffle else np.arange(len(seconds))
    bins = NO_BINS
    for piece in np.array_split(arrival, pieces):
        bins = condensed(with_reposts(bins, posted + seconds[piece], followers[piece]))

    bounded = len(seconds) + estimate(bins, len(seconds), posted, age, author, WEEK).remaining
    exact = oracle.final_size([0, *seconds], [author, *np.where(followers < 0, np.nan, followers)], age)
    assert bounded == pytest.approx(exact, rel=0.005)
    assert len(bins) < 500


def test_a_million_reposts_take_a_few_hundred_bins():
    seconds = np.sort(np.random.default_rng(1).lognormal(8, 2, 1_000_000) % WEEK)
    bins = NO_BINS
    for piece in np.array_split(seconds, 300):
        bins = condensed(with_reposts(bins, piece, np.ones(len(piece))))
        assert len(bins) < 500
    assert bins[:, 1].sum() == 1_000_000


@pytest.mark.parametrize(
    ("followers", "model"),
    [
        ([500, 10, 10, 10, 10], "seismic"),
        ([500, 10, 30, None, None], "seismic"),
        ([0, 10, 10, 10, 10], "seismic"),
        ([500, 10, None, None, None], "seismic-time"),
        ([None, 10, 10, 10, 10], "seismic-time"),
        ([0, 0, 0, 0, 0], "seismic-time"),
        (None, "seismic-time"),
    ],
)
def test_follower_counts_are_used_only_where_they_suffice(followers, model):
    seconds = [0, 30, 90, 200, 500]
    result = ripplecast.forecast(seconds, followers, at=600)
    assert result.model == model
    assert (result.infectiousness is None) == (model == "seismic-time")
    counts = np.array(followers or [None] * 5, float)
    assert result.final_size == pytest.approx(oracle.final_size(seconds, counts, 600))


def test_the_forecast_stays_finite_and_smooth_through_criticality():
    seconds = np.linspace(0, 600, 101)
    results = [ripplecast.forecast(seconds, [n, *[0] * 100], at=600) for n in np.geomspace(1e3, 1e5, 2000)]
    sizes = np.array([result.final_size for result in results])
    assert {result.state for result in results} == {"supercritical", "growing"}
    assert max(result.paper_estimate or 0 for result in results) > 50 * sizes.max()
    assert np.abs(np.diff(np.log(sizes))).max() < 0.01


@pytest.mark.parametrize(
    ("seconds", "at", "state", "most"),
    [
        ([0], 0, "early", 0),
        ([0], 600, "early", 0),
        ([0, 0, 0], 0, "early", 2),
        ([0, 1e-320, 1e-320], 1e-320, "early", 2),
        ([0, 1], 1, "early", 50),
        ([0, 5, 9, 11], WEEK, "finished", 3),
    ],
)
def test_edge_cases_have_a_named_state_and_a_sensible_size(seconds, at, state, most):
    result = ripplecast.forecast(seconds, [100] * len(seconds), at=at)
    assert result.state == state
    assert result.observed == len(seconds) - 1 <= result.final_size <= most


def test_order_does_not_matter_and_the_age_defaults_to_the_last_repost():
    assert ripplecast.forecast([90, 0, 30], [3, 900, 7]) == ripplecast.forecast(
        [0, 30, 90], [900, 7, 3], "90s"
    )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (([0, -1],), "seconds"),
        (([0, math.nan],), "seconds"),
        ((["soon"],), "seconds"),
        (([0, 1], [5]), "followers"),
        (([0, 1], [5, -2]), "followers"),
        (([0, 1], None, math.inf), "at"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=f"^{named} "):
        ripplecast.forecast(*arguments)


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(forecasts) == (0, 1)


@pytest.mark.parametrize("name", CASCADES)
def test_the_curve_is_the_forecast_at_each_repost_in_any_order(name):
    seconds, followers = map(np.array, CASCADES[name])
    each = [ripplecast.forecast(seconds, followers, at=age).final_size for age in np.sort(seconds[1:])]
    shuffled = np.append(0, 1 + np.random.default_rng(0).permutation(len(seconds) - 1))
    assert ripplecast.forecast_curve(seconds[shuffled], followers[shuffled]) == pytest.approx(each, rel=0.005)
