"""What release 0.1.0 stored, unpacked for a test. `freeze.py` says what is in it."""

import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

import psycopg

from app.history.schema import open_database
from app.integrations.webhooks import list_webhooks
from tests.support.server import Server, overtone

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")


@dataclass
class Frozen:
    """`facts` has the keys, and what the release answered: `records`, and `answers` by route."""

    folder: Path
    database_url: str
    facts: dict

    @property
    def store(self):
        return self.folder / "models_store"

    def run(self, *arguments, **options):
        settings = {"store": self.store, "database_url": self.database_url}
        return overtone(*arguments, cwd=self.folder, **settings, **options)

    def server(self, receiver_url):
        """Its client is an admin. The webhook is first pointed at the test's own receiver."""
        self.run("webhooks", "set", "mes", receiver_url, "--reason", "The receiver has moved.")
        with open_database(self.database_url) as database, database.read() as connection:
            assert [str(each.url) for each in list_webhooks(connection)] == [receiver_url]
        server = Server(self.folder, self.store, self.database_url)
        server.client.headers["Authorization"] = f"Bearer {self.facts['keys']['admin']}"
        return server


def thaw(parent, postgres=None):
    """The SQLite site or, given a server, the Postgres one. Its database is not yet migrated."""
    folder = parent / ("postgres" if postgres else "sqlite")
    with tarfile.open(ARCHIVE) as archive:
        own = (each for each in archive if each.name.startswith(folder.name))
        archive.extractall(parent, own, filter="data")
    url = postgres.new_database() if postgres else f"sqlite:///{folder / 'overtone.db'}"
    if postgres:
        with psycopg.connect(url) as connection:
            connection.execute((folder / "history.sql").read_text(encoding="utf-8"))
    return Frozen(folder, url, json.loads((folder / "facts.json").read_bytes()))
