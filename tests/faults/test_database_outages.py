import resource
import select
import socket
import socketserver
import sqlite3
import threading
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.support.calibrations import body
from tests.support.load import Load
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually


@pytest.fixture
def own_postgres(postgres):
    server = Postgres()
    yield server
    server.remove()


@contextmanager
def stopped(postgres):
    postgres.stop()
    yield
    postgres.start()


@contextmanager
def frozen(postgres):
    main = psutil.Process(int((postgres.folder / "postmaster.pid").read_text().split()[0]))
    main.suspend()
    processes = [main, *main.children()]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


def assert_unavailable(server):
    for reply in (server.predict("grain", body()), server.client.get("/health/ready")):
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    for route in ("/health/live", "/metrics"):
        assert server.client.get(route).status_code == 200


@pytest.mark.parametrize("outage", [stopped, frozen])
def test_postgres_out_gives_503_until_it_is_back(own_postgres, trained_store, tmp_path, outage):
    with Server(tmp_path, trained_store, own_postgres.new_database()) as server:
        with Load(server.url) as load:
            load.wait_for(50)
            with outage(own_postgres):
                assert_unavailable(server)
            load.wait_for(50)
        eventually(server.is_ready)
        load.assert_stored_once(server.records(task="moisture"))


class CuttingProxy(socketserver.ThreadingTCPServer):
    """Passes every fifth COMMIT on to Postgres, and then hangs up instead of confirming it."""

    daemon_threads = True

    def __init__(self, postgres_port):
        super().__init__(("127.0.0.1", 0), None)
        self.postgres_port = postgres_port
        self.armed = False
        self.commits = self.cuts = 0

    def finish_request(self, client, address):
        with socket.create_connection(("127.0.0.1", self.postgres_port)) as upstream:
            while True:
                source = select.select([client, upstream], [], [])[0][0]
                if not (data := source.recv(2**16)):
                    return
                if self.armed and source is upstream and b"COMMIT\0" in data:
                    self.commits += 1
                    if self.commits % 5 == 0:
                        self.cuts += 1
                        return
                (client if source is upstream else upstream).sendall(data)


def test_a_connection_cut_just_after_a_commit_doubles_nothing(postgres, trained_store, tmp_path):
    with CuttingProxy(postgres.port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = postgres.new_database().replace(f":{postgres.port}/", f":{proxy.server_address[1]}/")
        with Server(tmp_path, trained_store, url) as server:
            proxy.armed = True
            with Load(server.url) as load:
                eventually(lambda: proxy.cuts >= 4)
            assert load.outcomes[503] >= 4
            load.assert_stored_once(server.records())
        proxy.shutdown()


def test_a_locked_sqlite_file_gives_503_until_it_is_free(trained_store, tmp_path):
    with Server(tmp_path, trained_store) as server:
        with Load(server.url) as load:
            load.wait_for(20)
            with closing(sqlite3.connect(tmp_path / "history.db", timeout=60)) as intruder:
                intruder.execute("BEGIN IMMEDIATE")
                assert_unavailable(server)
            load.wait_for(20)
        load.assert_stored_once(server.records(task="moisture"))


def test_a_disk_that_takes_no_more_gives_503_until_there_is_room(trained_store, tmp_path):
    with Server(tmp_path, trained_store) as server:
        with Load(server.url) as load:
            load.wait_for(20)
            # A limit on file size fails writes as a full disk does, and needs no privileges.
            size = (tmp_path / "history.db-wal").stat().st_size + 100_000
            unlimited = resource.RLIM_INFINITY
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, unlimited))
            eventually(lambda: load.outcomes[503] > 20)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
            load.wait_for(50)
        load.assert_stored_once(server.records())
