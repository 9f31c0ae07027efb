"""The state of the whole pipeline, as the store and the log show it."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any, Literal

import msgspec
from fastapi import APIRouter
from pydantic import BaseModel

from ripplecast.checkpoints import Checkpoint
from ripplecast.clock import read_stream
from ripplecast.log import Span
from ripplecast.retraining import LEARNED
from ripplecast.store import Store
from ripplecast.times import optional_instant
from ripplecast_api.context import Context, Shared
from ripplecast_ingest.admission import holds_simulated
from ripplecast_models.cascades.judging import Row
from ripplecast_predictor.published import Scored, read_state
from ripplecast_predictor.scoring import pooled
from ripplecast_seismic.coverage import read_horizon
from ripplecast_seismic.learning.releases import CascadeLedger

VERSION = version("ripplecast")

router = APIRouter(tags=["operations"])


class Lag(BaseModel):
    """Records that are not yet processed. One record may hold thousands of events."""

    ingest: int
    seismic: int


class Counts(BaseModel):
    """Totals since the store was new."""

    events: int
    ignored: int
    rejected: int
    too_late: int
    too_late_for_cascades: int
    reposts: int
    repeated_reposts: int
    gaps: int


class GapReport(BaseModel):
    topic: str
    partition: int
    reason: str
    since: datetime | None
    until: datetime | None


class Score(BaseModel):
    """Pooled over a model's recent predictions."""

    precision: float
    recall: float
    f1: float
    windows: int


class Models(BaseModel):
    users: list[str]
    default: str
    scores: dict[str, Score]
    cascades: list[str]
    windows: int


class Accuracy(BaseModel):
    """Of forecasts of final size, on matured cascades that the model had not seen."""

    cascades: int
    median_ape: float
    interval_coverage: float | None
    top_coverage: float


class AccuracyAtAge(Accuracy):
    age: int


class AccuracyAtSize(Accuracy):
    observed: int


class Forecasts(BaseModel):
    """The cascade model in service."""

    model: str = "seismic"
    version: int = 0
    trained_at: datetime | None = None
    previous_version: int | None = None
    floor: int = 0
    intervals: bool = False
    examples: int = 0
    reviewed_at: datetime | None = None
    by_age: list[AccuracyAtAge] = []
    by_size: list[AccuracyAtSize] = []


class Status(BaseModel):
    version: str
    storage: Literal["embedded", "kafka+redis"]
    simulated: bool
    clock: datetime | None
    live: bool
    stream_start: datetime | None
    newest_event: datetime | None
    unconfirmed_until: datetime | None
    next_prediction: datetime | None
    lag: Lag
    counts: Counts
    gaps: list[GapReport]
    models: Models
    forecasts: Forecasts
    device: str | None


@router.get("/status")
async def status(context: Shared) -> Status:
    """The stream's clock, lag, gaps, counts, models and device."""
    return await read_status(context)


async def read_status(context: Context) -> Status:
    stream = await read_stream(context.backend)
    seismic = await context.progress.seismic_checkpoints()
    reposts = await context.backend.log.spans("reposts")
    predictor = await context.call(read_state, context.store)
    edition = predictor.edition(predictor.closed)
    forecasts = await context.call(_forecasts, context.store)
    newest = (checkpoint.newest for checkpoint in stream.checkpoints if checkpoint.newest is not None)
    unconfirmed = (moment for checkpoint in stream.checkpoints for moment, _ in checkpoint.unconfirmed)
    taken, passed = _totals(stream.checkpoints), _totals(seismic)
    stages: dict[str, Sequence[Checkpoint]] = {"events": stream.checkpoints, "reposts": seismic}
    return Status(
        version=VERSION,
        storage="kafka+redis" if context.backend.settings.kafka else "embedded",
        simulated=bool(await context.call(holds_simulated, context.store)),
        clock=optional_instant(stream.clock),
        live=stream.live,
        stream_start=optional_instant(stream.silences[0][1] if stream.silences else None),
        newest_event=optional_instant(max(newest, default=None)),
        unconfirmed_until=optional_instant(max(unconfirmed, default=None)),
        next_prediction=optional_instant(predictor.next_close),
        lag=Lag(ingest=_lag(stream.checkpoints, stream.spans), seismic=_lag(seismic, reposts)),
        counts=Counts(
            events=taken["events"],
            ignored=taken["ignored"],
            rejected=taken["rejected"] + passed["rejected"],
            too_late=taken["too_late"],
            too_late_for_cascades=passed["too_late"],
            reposts=passed["reposts"],
            repeated_reposts=passed["repeats"],
            gaps=taken["gaps"] + passed["gaps"],
        ),
        gaps=[
            GapReport(
                topic=topic,
                partition=partition,
                reason=gap.reason,
                since=optional_instant(gap.since),
                until=optional_instant(gap.until),
            )
            for topic, checkpoints in stages.items()
            for partition, checkpoint in enumerate(checkpoints)
            for gap in checkpoint.gaps
        ],
        models=Models(
            users=predictor.models,
            default=predictor.default,
            scores=_scores(predictor.scores),
            cascades=["seismic", "seismic-time", *[LEARNED] * (forecasts.model == LEARNED)],
            windows=edition.windows if edition else 0,
        ),
        forecasts=forecasts,
        device=predictor.device,
    )


def _forecasts(store: Store) -> Forecasts:
    ledger, horizon = CascadeLedger(store), read_horizon(store)
    if horizon is None or (release := ledger.release(horizon)) is None:
        return Forecasts()
    state, report = ledger.state, release.record.report
    return Forecasts(
        model=release.name,
        version=release.version,
        trained_at=optional_instant(release.published_at),
        previous_version=state.previous.version if state.previous else None,
        floor=release.floor,
        intervals=release.has_intervals,
        examples=state.examples,
        reviewed_at=optional_instant(state.reviewed_at),
        by_age=[AccuracyAtAge(age=age, **_accuracy(row)) for age, row in report.by_age.items()],
        by_size=[AccuracyAtSize(observed=size, **_accuracy(row)) for size, row in report.by_size.items()],
    )


def _accuracy(row: Row) -> dict[str, Any]:
    return msgspec.structs.asdict(row) | {"top_coverage": row.top_k_coverage}


def _scores(scored: list[Scored]) -> dict[str, Score]:
    scores = {}
    for model, windows in Counter(model for each in scored for model in each.tallies).items():
        tally = pooled(scored, model)
        scores[model] = Score(precision=tally.precision, recall=tally.recall, f1=tally.f1, windows=windows)
    return scores


def _totals(checkpoints: Sequence[Checkpoint]) -> Counter[str]:
    return sum((Counter(checkpoint.counts) for checkpoint in checkpoints), Counter())


def _lag(checkpoints: Sequence[Checkpoint], spans: Sequence[Span]) -> int:
    return sum(
        span.end - checkpoint.position(span) for checkpoint, span in zip(checkpoints, spans, strict=False)
    )
