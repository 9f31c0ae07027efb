"""What a review makes of a sample."""

import msgspec
import numpy as np

from ripplecast_models.cascades.calibration import read_table
from ripplecast_models.cascades.evaluation import MODELS, Training, evaluate
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_models.cascades.training import calibrated
from ripplecast_seismic.learning.releases import Candidate
from ripplecast_seismic.learning.review import impose, review
from tests.harness import T0
from tests.learning.streams import HORIZON, bursts, cascades, examples, slow_burns


def test_a_floor_is_lifted_only_by_a_stream_that_has_none():
    model = impose("learned", examples(cascades(bursts, 0, 300)), HORIZON).serving
    floored = msgspec.structs.replace(model, model=msgspec.structs.replace(model.model, floor=200))
    assert review(floored, examples(cascades(bursts, T0, 400, seed=1))).serving.model.floor == 0
    assert review(floored, examples(cascades(bursts, T0, 200, seed=1, least=300))).serving.model.floor >= 200


def test_a_model_that_is_no_better_is_not_promoted_and_coverage_is_of_cascades_not_calibrated_on():
    made = list(cascades(bursts, T0, 400))
    first = review(Candidate(CascadeModel(HORIZON)), examples(made))
    assert first.promoted and first.serving.record.trained_until < first.serving.record.judged_until
    again = review(first.serving, examples(made))
    assert not again.promoted and again.serving.record == first.serving.record


def test_a_promotion_takes_no_interval_away():
    sample = examples(cascades(slow_burns, T0, 200))
    old = calibrated(CascadeModel(HORIZON), sample)
    verdict = review(Candidate(old), sample)
    before, after = (np.isnan(read_table(each.calibration)) for each in (old, verdict.serving.model))
    assert verdict.promoted and not (after & ~before).any()


def test_a_model_from_a_later_archive_is_judged_and_replaced_by_an_earlier_stream():
    archive = examples(cascades(bursts, T0 + 100 * HORIZON, 200))
    model = impose("seismic-fitted", archive, HORIZON).serving
    assert review(model, archive).serving.record.report.cascades == 0
    assert review(model, examples(cascades(slow_burns, T0, 100))).serving.record.report.cascades > 40
    assert review(model, examples(cascades(slow_burns, T0, 200))).promoted


def test_the_large_cascades_of_a_stratified_sample_do_not_set_the_intervals_of_small_ones():
    rng = np.random.default_rng(0)

    def made(count, size):
        spreads = (np.sort(slow_burns(rng, rng.poisson(size))) for _ in range(count))
        return [Example(T0, ages, ages * 0 - 1, None, HORIZON) for ages in spreads]

    sample = made(60, 100) + made(200, 1000)
    small = evaluate(MODELS["seismic"](Training(sample, HORIZON)), made(500, 100), 1800, HORIZON).overall
    assert 0.7 < small.interval_coverage < 0.95
