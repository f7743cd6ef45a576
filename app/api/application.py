"""Puts one worker's application together."""

import asyncio
import gc
import pkgutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from app.api import routes
from app.api.openapi import document
from app.api.server.connection import GuardedConnection
from app.api.server.gateway import Gateway, refuse
from app.errors import OvertoneError
from app.history.database import connect
from app.integrations.delivery import deliver
from app.models.store import ModelStore
from app.prediction.service import Service
from app.quality.streams.tending import tend_streams
from app.quality.upkeep import keep_up
from app.settings import Settings


def create_application(settings: Settings | None = None) -> Gateway:
    """The database must have been migrated. Workers find their settings in the environment."""
    settings = settings or Settings()
    GuardedConnection.timeout = settings.client_timeout
    service = Service(ModelStore(settings.store), connect(settings.database_url))

    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[None]:
        _tune_interpreter()
        chores = [
            asyncio.create_task(chore(service))
            for chore in (Service.watch, keep_up, tend_streams, deliver)
        ]
        yield
        for chore in chores:
            chore.cancel()
        service.database.close()

    api = FastAPI(
        title="Overtone",
        summary="Near-infrared spectra in, results that a factory can act on out.",
        version=version("overtone"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # The gateway guards against cross-site requests, so JSON needs no Content-Type.
        strict_content_type=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            [OvertoneError, RequestValidationError, HTTPException, Exception], refuse
        ),
    )
    routers = _routers()
    for router in routers:
        api.include_router(router)
    document(api, service)
    every = [route for each in routers for route in each.routes if isinstance(route, APIRoute)]
    return Gateway(api, every, service, settings)


def _routers() -> list[APIRouter]:
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    return [import_module(f"{routes.__name__}.{name}").router for name in names]


def _tune_interpreter() -> None:
    # What exists now lives for good, and a request's objects die young without the collector.
    gc.freeze()
    gc.set_threshold(10_000, 2, 2)
    # A busy thread keeps the event loop from the GIL for this long at a time.
    sys.setswitchinterval(0.0005)
