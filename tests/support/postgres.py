"""A real Postgres server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_programs():
    """The folder of initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Postgres:
    """Without `fsync`, it still loses nothing when it is killed: only if the machine stops."""

    def __init__(self, launcher=(), *, fsync=True):
        self._fsync = fsync
        self._launcher = launcher
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="overtone-postgres-"))
        self.port = free_port()
        # Postgres refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--auth=trust", "--username=overtone", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, program, *arguments):
        command = [*self._launcher, self.programs / program, "-D", self.folder, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += f" -c fsync={self._fsync}"
        self._run("pg_ctl", "--wait", "--log", self.folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "--wait", "--mode=immediate", "stop")

    def remove(self):
        if (self.folder / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://overtone@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)
