import json
import random
import socket

import pytest

from tests.support.calibrations import body
from tests.support.load import Load
from tests.support.server import eventually


@pytest.mark.parametrize("rounds", [3, pytest.param(100, marks=pytest.mark.long)])
def test_kill_9_under_load_loses_and_doubles_nothing(server, rounds):
    pauses = random.Random(0)
    with Load(server.url) as load:
        for _ in range(rounds):
            load.wait_for(pauses.randrange(20, 150))
            server.kill()
            server.start()
    assert load.outcomes["no answer"] >= rounds
    load.assert_stored_once(server.records())


def test_commands_write_beside_a_busy_server(server):
    (server.folder / "scan.json").write_text(json.dumps(body()))
    with Load(server.url) as load:
        for _ in range(3):
            server.run("predict", "grain", "scan.json")
    assert set(load.outcomes) == {200}
    load.assert_stored_once(server.records(task="moisture"))
    assert len(server.records(task="grain")) == 3


def test_sigterm_lets_a_request_in_progress_finish(server):
    content = json.dumps(body()).encode()
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(
            b"POST /api/v1/tasks/moisture/predict HTTP/1.1\r\nHost: localhost\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(content)
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        eventually(lambda: "Waiting for connections to close" in server.log.read_text())
        connection.sendall(content)
        with connection.makefile("rb") as stream:
            reply = json.loads(stream.read().partition(b"\r\n\r\n")[2])
    server.process.wait(30)
    server.start()
    assert [record["id"] for record in server.records()] == [reply["results"][0]["id"]]
