"""The real `overtone` command, and a real server started by it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from app.history.audit import Author
from app.history.keys import create_key
from app.history.schema import open_database
from app.roles import Role
from tests.support.postgres import free_port

OVERTONE = Path(sys.executable).with_name("overtone")


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OVERTONE_")}
    return inherited | {f"OVERTONE_{name.upper()}": str(value) for name, value in settings.items()}


def overtone(*arguments, cwd=None, check=True, **settings):
    """Run a command to its end. Keywords become OVERTONE_* variables."""
    done = subprocess.run(
        [OVERTONE, *map(str, arguments)],
        cwd=cwd,
        env=environment(**settings),
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def eventually(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Server:
    """Keywords become OVERTONE_* variables. `client` is an httpx client for it."""

    def __init__(
        self, folder, store, database_url=None, *, launcher=(), program=OVERTONE, **settings
    ):
        self.folder = Path(folder)
        self.store = store
        self.database_url = database_url or f"sqlite:///{self.folder / 'history.db'}"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"server-{self.port}.log"
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False)
        self._command = [*launcher, program, "serve"]
        self._settings = {"store": store, "database_url": self.database_url, "trainer": False}
        self._settings |= settings
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.client.close()
        self.stop()

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=environment(port=self.port, **self._settings),
                stdout=log,
                stderr=log,
            )
        return self

    def start(self):
        self.launch()
        eventually(self.is_ready, seconds=90)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/health/ready").status_code == 200
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(40)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, *arguments, check=True):
        """Run a command beside the server, on its store and database."""
        return overtone(*arguments, cwd=self.folder, check=check, **self._settings)

    def key(self, role, name=None, instrument_id=None):
        """The headers of a new key. From then on the server needs one."""
        with open_database(self.database_url) as database, database.write() as connection:
            author = Author("test", "test")
            key = create_key(connection, author, name or role, Role(role), instrument_id)
        return {"Authorization": f"Bearer {key}"}

    def predict(self, task, body, **options):
        return self.client.post(f"/api/v1/tasks/{task}/predict", json=body, **options)

    def records(self, headers=None, **filters):
        """Every matching record, page by page."""
        items, query = [], {"limit": 1000, **filters}
        while True:
            reply = self.client.get("/api/v1/predictions", params=query, headers=headers)
            page = reply.raise_for_status().json()
            items += page["items"]
            if page["next"] is None:
                return items
            query["cursor"] = page["next"]
