"""Runs the application under uvicorn."""

import os
import tempfile
from contextlib import ExitStack

import uvicorn

from app.api.server.logs import log_config
from app.history.schema import open_database
from app.settings import Settings
from app.text.times import site_zone

DRAIN_SECONDS = 25


def run_server(settings: Settings) -> None:
    site_zone()  # A mistaken zone stops the start, not the first file that has a date.
    with open_database(settings.database_url):
        pass  # Migrated once, before any worker starts.
    for name, value in settings.model_dump().items():
        os.environ[f"OVERTONE_{name.upper()}"] = str(value)
    with ExitStack() as stack:
        if settings.workers > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="overtone-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "app.api.application:create_application",
            factory=True,
            http="app.api.server.connection:GuardedConnection",
            ws="none",
            lifespan="on",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=log_config(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Longer than a proxy's usual minute, so that it never reuses a closing connection.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
