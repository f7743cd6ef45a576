"""Clients that offer to switch to HTTP/2, which the service declines."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.calibrations import body
from tests.support.fixtures import need
from tests.support.server import Server

ROUTE = "/api/v1/tasks/moisture/predict"


@pytest.fixture(scope="module")
def server(trained_store, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("clients"), trained_store) as running:
        (running.folder / "scan.json").write_text(json.dumps(body()))
        yield running


def predictions(server, *command):
    need(shutil.which(command[0]), command[0])
    printed = subprocess.run(command, cwd=server.folder, capture_output=True, check=True).stdout
    return [json.loads(line)["results"][0]["predictions"] for line in printed.splitlines()]


def expected(server):
    return server.predict("moisture", body()).json()["results"][0]["predictions"]


def test_javas_default_client_is_answered(server):
    source = Path(__file__).parents[1] / "clients/Predict.java"
    answers = predictions(server, "java", source, server.url + ROUTE, "scan.json")
    assert answers == [expected(server)] * 2


@pytest.mark.parametrize(
    "sending",
    [
        ["--data-binary", "@scan.json"],
        ["--form", "file=@scan.json"],
        ["--data-binary", "@scan.json", "--header", "Transfer-Encoding: chunked"],
        ["--data-binary", "@scan.json", "--header", "Expect: 100-continue"],
    ],
)
def test_curl_with_http2_is_answered(server, sending):
    curl = ["curl", "--http2", "--noproxy", "*", *sending, server.url + ROUTE]
    assert predictions(server, *curl) == [expected(server)]


def test_a_connect_request_is_refused(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % server.port)
        assert connection.recv(12) == b"HTTP/1.1 400"
