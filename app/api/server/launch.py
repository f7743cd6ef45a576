"""Runs the application under uvicorn."""

import math
import os
import secrets
import tempfile
from contextlib import ExitStack

import uvicorn

from app.api.access import is_loopback
from app.api.server.logs import log_config
from app.api.server.peer import can_tell_users_apart
from app.calibrating.standby import can_train, trainer_on_standby
from app.history.keys import list_keys
from app.history.schema import open_database
from app.settings import Settings
from app.text.times import site_zone

DRAIN_SECONDS = 25


def run_server(settings: Settings) -> None:
    site_zone()  # A mistaken zone stops the start, not the first file that has a date.
    # Migrated once, before any worker starts.
    with open_database(settings.database_url) as database, database.read() as connection:
        keyless = is_loopback(settings.host) and not list_keys(connection)
    link_key = _offer_link(settings) if keyless and not can_tell_users_apart(settings.host) else ""
    for name, value in (settings.model_dump() | {"link_key": link_key}).items():
        os.environ[f"OVERTONE_{name.upper()}"] = str(value)
    with ExitStack() as stack:
        if settings.workers > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="overtone-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        if settings.trainer and can_train():
            stack.enter_context(trainer_on_standby(settings.database_url))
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
            # By default past a proxy's usual minute, so that it reuses no closing connection.
            timeout_keep_alive=math.ceil(5 * settings.client_timeout),
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )


def _offer_link(settings: Settings) -> str:
    """Print a link that signs in as an admin, and return its key."""
    key = secrets.token_urlsafe(32)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    print(
        f"Sign in at http://{host}:{settings.port}/#key={key}\n"
        "Programs send that key as `Authorization: Bearer KEY`. "
        "It works until the service stops, or until you create a key of your own.",
        flush=True,
    )
    return key
