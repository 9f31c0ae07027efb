"""Every failure has one shape: `{"detail": "one line"}`."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from ripplecast.errors import RipplecastError

RETRY_SOON = {"Retry-After": "1"}
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The bearer token is missing or wrong.",
    403: "The request came from a web page on another origin.",
    404: "There is no such thing.",
    408: "The body stopped arriving.",
    413: "The body is over the limit.",
    415: "The body's encoding is not gzip.",
    422: "A field is wrong; `detail` names it.",
    429: "The workers are behind. Nothing was accepted; send it again.",
    503: "Storage is down or full, or the service is overloaded. It is safe to try again.",
}


class Fault(BaseModel):
    detail: str


def faults(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's failures, for OpenAPI."""
    return {status: {"model": Fault, "description": _MEANINGS[status]} for status in statuses}


def fault(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


def unavailable(error: RipplecastError) -> JSONResponse:
    return fault(503, str(error), RETRY_SOON)


def handle_faults(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return fault(422, "; ".join(map(_explain, error.errors()[:5])))

    @app.exception_handler(RipplecastError)
    async def failed(request: Request, error: RipplecastError) -> JSONResponse:
        return unavailable(error)

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> JSONResponse:
        return fault(400, "body: the client hung up")


def _explain(error: dict[str, Any]) -> str:
    return f"{error['loc'][1]}: {error['msg'].removeprefix('Value error, ')[:200]}"
