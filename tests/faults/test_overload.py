import gzip
import resource
import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.support.calibrations import body
from tests.support.server import Server, eventually

PREDICT = "/api/v1/tasks/moisture/predict"
HEAD = b"POST /api/v1/tasks/moisture/predict HTTP/1.1\r\nHost: localhost\r\n"


def opened(server, sent):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(sent)
    return connection


@pytest.mark.parametrize(
    ("limit", "length"), [({"max_requests": 4}, 1000), ({"max_body_mb": 1}, 2**20)]
)
def test_past_its_limits_the_service_says_when_to_retry_and_recovers(
    trained_store, tmp_path, limit, length
):
    request = {"spectra": [body()] * 60}
    with Server(tmp_path, trained_store, **limit) as server:
        with ExitStack() as stack:
            for _ in range(4):
                head = HEAD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % length
                assert stack.enter_context(opened(server, head)).recv(12) == b"HTTP/1.1 100"
            refused = server.predict("moisture", request)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert server.client.get("/health/live").status_code == 200
        eventually(lambda: server.predict("moisture", request).status_code == 200)


def test_clients_that_stall_or_send_endless_headers_are_hung_up_on(trained_store, tmp_path):
    stalls = [b"", HEAD, HEAD + b"Content-Length: 500\r\n\r\n{"]
    with Server(tmp_path, trained_store, client_timeout=0.5) as server, ExitStack() as stack:
        connections = [stack.enter_context(opened(server, sent)) for sent in stalls]
        assert [each.recv(12) for each in connections] == [b"HTTP/1.1 408"] * 3
        with opened(server, HEAD + b"X: " + b"x" * 66_000) as endless:
            assert endless.recv(12) == b"HTTP/1.1 431"
        with opened(server, b"GET /health/live HTTP/1.1\r\nHost: a\r\n\r\n") as idle:
            answers = b"".join(iter(lambda: idle.recv(4096), b""))  # Until it is closed.
        assert answers.startswith(b"HTTP/1.1 200") and answers.count(b"HTTP/1.1") == 1
        assert server.predict("moisture", body()).status_code == 200


def test_bombs_are_refused_under_a_memory_cap(trained_store, tmp_path):
    size = 31 * 2**20
    bombs = [
        b'{"values": [' + b"1," * (size // 2) + b"1]}",
        b'{"values": [' + b"1," * 7_000_000 + b"1]}",
        b'{"spectra": [' + b"{}," * (size // 4) + b"{}]}",
        b'{"spectra": ' + b"[" * size,
        b'{"inputs": [{"data": [' + b"[]," * (size // 3) + b"[]]}]}",
        gzip.compress(b"0" * 2**27, 1),
        b"1\n" * (size // 2),
        b"," * size,
    ]
    with Server(tmp_path, trained_store) as server:
        server.client.post(PREDICT, content=b"start the threads")
        cap = psutil.Process(server.process.pid).memory_info().data + 400 * 2**20
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for bomb in bombs:
            for route in (PREDICT, "/v2/models/moisture/infer", "/api/v1/references"):
                reply = server.client.post(route, content=bomb)
                assert reply.status_code in (413, 422), (route, bomb[:30])
        assert server.predict("moisture", body()).status_code == 200
