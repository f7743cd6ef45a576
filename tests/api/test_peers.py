"""Until a key exists, only the service's own operating-system user is let in."""

import os
import re
import socket
import subprocess

import httpx
import pytest

from app.api.server.peer import Peer
from tests.support.calibrations import body
from tests.support.nginx import nginx, shipped_site
from tests.support.server import Server

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")


@pytest.fixture(scope="module")
def keyless(trained_store, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyless"), trained_store) as running:
        yield running


@as_root
def test_another_user_of_the_machine_needs_a_key(keyless):
    def session(user):
        curl = ["curl", "--silent", "--noproxy", "*", f"{keyless.url}/console/session"]
        return subprocess.run(curl, user=user, cwd="/", capture_output=True, text=True).stdout

    assert '"role":"admin"' in session(None)
    assert '"code":"other_user"' in session("nobody")


@as_root
def test_a_proxy_that_leaves_no_sign_is_not_an_admin(keyless):
    # From 1.29.7 the last two lines are nginx's defaults.
    site = f"""server {{ listen 127.0.0.1:8080; location / {{ proxy_pass {keyless.url};
        proxy_http_version 1.1; proxy_set_header Connection ""; }} }}"""
    with nginx(site, user="nobody") as port:
        reply = httpx.get(f"http://127.0.0.1:{port}/console/session", trust_env=False)
    assert (reply.status_code, reply.json()["code"]) == (401, "other_user")


def test_the_shipped_proxy_lets_an_upload_be_refused_before_it_is_sent(keyless):
    head = f"POST /api/v1/tasks/moisture/predict HTTP/1.1\r\nHost: a\r\nContent-Length: {10**10}"
    with (
        nginx(shipped_site(keyless)) as port,
        socket.create_connection(("127.0.0.1", port), timeout=20) as connection,
    ):
        connection.sendall(f"{head}\r\n\r\n[1,".encode())
        assert connection.recv(12) == b"HTTP/1.1 403"


def test_a_socket_that_was_closed_before_the_check_is_nobodys():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            ends = client.getsockname(), client.getpeername()
            assert Peer(*ends).is_own_user
        assert not Peer(*ends).is_own_user
        assert not Peer(listener.getsockname(), ends[0]).is_own_user


def test_where_users_cannot_be_told_apart_the_start_prints_a_link(
    trained_store, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text("import socket; del socket.AF_NETLINK")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Server(tmp_path, trained_store, workers=2) as server:
        key = re.search(f"{server.url}/#key=(.+)", server.log.read_text())[1]
        linked = {"Authorization": f"Bearer {key}"}
        assert server.predict("moisture", body()).status_code == 401
        assert server.predict("moisture", body(), headers={"Authorization": "Bearer x"}).is_error
        assert server.predict("moisture", body(), headers=linked).status_code == 200
        server.key("admin")
        assert server.predict("moisture", body(), headers=linked).status_code == 401
