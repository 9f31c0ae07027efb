"""Puts the applications together."""

from collections.abc import Sequence

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from ripplecast.backend import Backend
from ripplecast.service import Service
from ripplecast_api.context import Context
from ripplecast_api.faults import faults, handle_faults
from ripplecast_api.guard import Guard
from ripplecast_api.metrics import TimeRequests
from ripplecast_api.reuse import ReuseLists
from ripplecast_api.routes import alerts, cascades, events, page, ranking, status, users
from ripplecast_api.routes.probes import probes


def create_app(backend: Backend, services: Sequence[Service] = ()) -> FastAPI:
    """The API. `services` are any that run in the same process, for its probes."""
    app = FastAPI(
        title="Ripplecast",
        summary="Who reacts next, and how big a cascade gets.",
        version=status.VERSION,
        redoc_url=None,
    )
    app.state.context = context = Context(backend)
    # Guard checks the token. This only gives the docs page a place to enter it.
    security = [Depends(HTTPBearer(auto_error=False))] if backend.settings.token else []
    for module in (events, alerts, ranking, cascades, users, status):
        app.include_router(module.router, dependencies=security, responses=faults(401, 403, 422, 503))
    app.include_router(probes(services, context))
    app.include_router(page.router)
    app.router.routes.insert(0, cascades.shortcut)
    handle_faults(app)
    app.add_middleware(ReuseLists, context=context)
    app.add_middleware(Guard, settings=backend.settings)
    app.add_middleware(TimeRequests)
    return app


def create_probe_app(services: Sequence[Service]) -> FastAPI:
    """What a worker's process serves."""
    app = FastAPI(openapi_url=None)
    app.include_router(probes(services, None))
    return app
