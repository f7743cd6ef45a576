"""The trainer as `overtone serve` starts it: it ends when it is idle, or when the service does."""

import os
import threading
from contextlib import closing
from pathlib import Path

from app.history.database import connect
from training.trainer.job_process import when_parent_ends
from training.trainer.supervisor import Supervisor, stop_on_signals

if __name__ == "__main__":
    stopping = threading.Event()
    stop_on_signals(stopping)
    when_parent_ends(stopping.set)
    url, store = os.environ["OVERTONE_DATABASE_URL"], Path(os.environ["OVERTONE_STORE"])
    with closing(connect(url)) as database:
        Supervisor(database, url, store).run(stopping, until_idle=True)
