"""Scores, challenges and calibrates the cascade model. Run as a module, it is the retrainer's child."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from ripplecast.retraining import LEARNED, work_as_child
from ripplecast_models.cascades.calibration import filled
from ripplecast_models.cascades.examples import Example, matured
from ripplecast_models.cascades.fitting import fit_seismic
from ripplecast_models.cascades.forecaster import CascadeModel, Forecaster
from ripplecast_models.cascades.judging import FEWEST_CASCADES, beats, score
from ripplecast_models.cascades.training import calibrated, floor_of, train
from ripplecast_models.errors import ModelError
from ripplecast_seismic.learning.releases import Candidate, Record

TRAINERS: dict[str, Callable[[Sequence[Example], float], CascadeModel]] = {
    LEARNED: train,
    "seismic-fitted": fit_seismic,
}
SHARE_TO_JUDGE = 0.3


class Verdict(msgspec.Struct):
    serving: Candidate
    contested: bool = False
    """There were enough matured cascades to train challengers and to judge them."""
    promoted: bool = False


def review(serving: Candidate, examples: Sequence[Example]) -> Verdict:
    """A model is scored on cascades before its intervals learn from them."""
    grown = matured(examples, serving.model.horizon)
    reposted = [each.posted for each in grown if len(each.seconds)]
    later = max(round(SHARE_TO_JUDGE * len(reposted)), 2 * FEWEST_CASCADES)
    verdict = Verdict(serving)
    if len(reposted) >= 2 * later:
        taught = (each.posted for each in grown if serving.record.spans(each.posted))
        split = max([reposted[-later - 1], *taught])
        if not serving.record.judged_until:
            serving = _calibrated(replace(serving, record=replace(serving.record, judged_until=split)), grown)
        verdict.contested = True
        if winner := _contest(serving, grown, split):
            serving, verdict.promoted = Candidate(_completed(winner.model, grown), winner.record), True
    verdict.serving = _calibrated(_judged(serving, grown), examples)
    return verdict


def impose(name: str, examples: Sequence[Example], horizon: float) -> Verdict:
    """What an operator asks for is trained on everything, and served with no contest."""
    model = TRAINERS[name](examples, horizon)
    grown = matured(examples, horizon)
    record = Record(trained_from=grown[0].posted, trained_until=grown[-1].posted)
    return Verdict(Candidate(model, record), contested=True, promoted=True)


def _contest(incumbent: Candidate, grown: list[Example], split: float) -> Candidate | None:
    """The best challenger that beats the incumbent on the cascades after `split`, which none has seen."""
    earlier = [each for each in grown if each.posted <= split]
    later = _unseen(incumbent.record, grown, after=split)
    to_beat = score(Forecaster(incumbent.model), later)
    if to_beat.cascades < FEWEST_CASCADES:
        return None
    reports = ((model, score(Forecaster(model), later)) for model in _challengers(incumbent, earlier))
    winners = [
        Candidate(model, Record(split, grown[-1].posted, report))
        for model, report in reports
        if beats(report, to_beat)
    ]
    return min(winners, key=lambda winner: sum(winner.record.report.errors), default=None)


def _challengers(incumbent: Candidate, earlier: list[Example]) -> Iterator[CascadeModel]:
    model, horizon = incumbent.model, incumbent.model.horizon
    if model.floor > (floor := floor_of(earlier, horizon)):
        unseen = _unseen(incumbent.record, earlier)
        yield calibrated(CascadeModel(horizon, model.onnx, model.constants, floor), unseen)
    if model.onnx or model.constants:
        yield calibrated(CascadeModel(horizon), earlier)
    # The later third alone, in case the stream has changed.
    lessons = [(fit_seismic, earlier), (train, earlier), (train, earlier[2 * len(earlier) // 3 :])]
    for trainer, examples in lessons:
        with contextlib.suppress(ModelError):  # too few
            yield trainer(examples, horizon)


def _judged(serving: Candidate, grown: list[Example]) -> Candidate:
    """Newly matured cascades wait until there are enough for a report."""
    fresh = _unseen(serving.record, grown, after=serving.record.judged_until)
    report = score(Forecaster(serving.model), fresh)
    if report.cascades < FEWEST_CASCADES:
        return serving
    return replace(serving, record=replace(serving.record, judged_until=grown[-1].posted, report=report))


def _calibrated(serving: Candidate, examples: Sequence[Example]) -> Candidate:
    model, record = serving.model, serving.record
    usable = [
        each
        for each in _unseen(record, examples)
        if each.watched < model.horizon or each.posted <= record.judged_until
    ]
    return Candidate(calibrated(model, usable), record)


def _completed(model: CascadeModel, grown: list[Example]) -> CascadeModel:
    """So that a promotion takes no interval away, the whole sample fills the cells that a part could not."""
    whole = calibrated(model, grown)
    return replace(whole, calibration=filled(model.calibration, whole.calibration))


def _unseen(record: Record, examples: Sequence[Example], after: float = -math.inf) -> list[Example]:
    """Those posted `after` some time that the model cannot have trained on."""
    return [each for each in examples if each.posted > after and not record.spans(each.posted)]


if __name__ == "__main__":
    work_as_child(lambda task, *arguments: task(*arguments))
