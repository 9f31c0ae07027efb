"""Health, readiness and metrics, which every process serves."""

import contextlib
from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from ripplecast.errors import RipplecastError
from ripplecast.service import Service
from ripplecast_api.context import Context
from ripplecast_api.faults import faults
from ripplecast_api.metrics import PipelineMetrics
from ripplecast_api.ranking_metrics import RationedRankingMetrics
from ripplecast_api.routes.status import read_status


class Ok(BaseModel):
    status: Literal["ok"] = "ok"


def probes(services: Sequence[Service], context: Context | None) -> APIRouter:
    """`services` are those in this process. With a `context`, it is the API and reports on the pipeline."""
    router = APIRouter(tags=["operations"])
    ranking = RationedRankingMetrics()

    @router.get("/healthz", responses=faults(503))
    async def health() -> Ok:
        """Fails when a worker in this process is stuck, which a restart may cure."""
        for service in services:
            if service.stuck:
                raise HTTPException(503, f"{service.name} has stopped making progress")
        return Ok()

    @router.get("/readyz", responses=faults(503))
    async def readiness() -> Ok:
        """Fails while the log or the store cannot be reached."""
        for service in services:
            if service.waiting_for:
                raise HTTPException(503, f"{service.name} is not ready: {service.waiting_for}")
        if context:
            await read_status(context)
            await context.progress.check_writable()
        return Ok()

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Prometheus metrics."""
        text = generate_latest()
        if context:
            status = None
            with contextlib.suppress(RipplecastError):
                status = await read_status(context)
                text += await ranking.text(context)
            text += generate_latest(PipelineMetrics(status))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return router
