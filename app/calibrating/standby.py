"""The trainer that `overtone serve` starts, which is a process only while there is work."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec

from app.calibrating.jobs import Presence
from app.errors import UnavailableError
from app.history.database import connect
from app.history.training_jobs import list_jobs

TRAINING_EXTRA = ("joblib", "scipy", "sklearn", "threadpoolctl")
LOOK_SECONDS = 1.0
COMMAND = (sys.executable, "-P", "-m", "training.trainer")

log = logging.getLogger(__name__)


def can_train() -> bool:
    return all(map(find_spec, TRAINING_EXTRA))


@contextmanager
def trainer_on_standby(database_url: str) -> Iterator[None]:
    """The trainer finds the store and the database in the environment, as workers do."""
    stopping = threading.Event()
    thread = threading.Thread(target=_stand_by, args=(database_url, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _stand_by(database_url: str, stopping: threading.Event) -> None:
    # The trainer stops when this pipe closes, which it does however the service ends.
    lifeline, held = os.pipe()
    trainer = None
    with closing(connect(database_url)) as database, closing(Presence(database)) as presence:
        while not stopping.is_set():
            with suppress(UnavailableError):  # The service reports an outage itself.
                presence.renew()
                with database.read() as connection:
                    waiting = list_jobs(connection, state="waiting")
                if (trainer is None or trainer.poll() is not None) and waiting:
                    try:
                        trainer = subprocess.Popen(COMMAND, stdin=lifeline)
                    except OSError:
                        log.exception("the trainer could not be started")
            stopping.wait(LOOK_SECONDS)
    os.close(held)
    os.close(lifeline)
    if trainer:
        trainer.wait()
