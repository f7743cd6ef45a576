import re
import socket

import pytest

from tests.support.calibrations import body
from tests.support.server import Server

EVERYONE = {"instrument", "viewer", "lab", "admin"}
PROBES = r"GET (/v2)?/health/(live|ready)"
# The first pattern that a route matches says who may use it.
POLICY = [
    (r"GET (/v2.*|/api/v1/tasks(/\{task\}(/example)?)?)", EVERYONE),
    (r"POST .*/(predict|infer|cubes|void)", {"instrument", "lab", "admin"}),
    (r"GET .*/(specification|products|calculated|routing)", EVERYONE),
    (r"POST .*/lots/certificate", {"viewer", "lab", "admin"}),
    (r"GET /api/v1/(webhooks|keys|calibrations).*", {"admin"}),
    (r"GET .*", {"viewer", "lab", "admin"}),
    (r"\w+ /api/v1/references.*", {"lab", "admin"}),
    (r".*", {"admin"}),
]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-IP": "192.0.2.1"},
    ],
)
def test_without_keys_only_direct_local_requests_are_answered(shared_server, headers):
    get = shared_server.client.get
    for reply in (
        get("/api/v1/predictions", headers=headers),
        shared_server.predict("moisture", body(), headers=headers),
    ):
        assert reply.status_code == 403
        assert "overtone keys create" in reply.json()["fix"]
    assert get("/health/ready", headers=headers).status_code == 200


def test_the_services_own_pages_and_names_are_local(shared_server):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert shared_server.client.get("/api/v1/tasks", headers=headers).status_code == 200


def test_a_request_as_an_unconfigured_nginx_forwards_it_is_refused(shared_server):
    with socket.create_connection(("127.0.0.1", shared_server.port)) as connection:
        connection.sendall(
            b"GET /api/v1/tasks HTTP/1.0\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 403"


def test_off_loopback_a_key_is_needed_from_the_start(trained_store, tmp_path):
    with Server(tmp_path, trained_store, host="0.0.0.0") as server:
        assert server.predict("moisture", body()).status_code == 401
        assert server.predict("moisture", body(), headers=server.key("admin")).status_code == 200


def test_a_key_works_and_stops_working_at_once_and_the_door_stays_shut(server):
    assert server.predict("moisture", body()).status_code == 200
    key = server.run("keys", "create", "line-2", "--role", "instrument").stdout.removesuffix("\n")
    headers = {"Authorization": f"Bearer {key}"}
    refused = server.predict("moisture", body())
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert "overtone keys create" in refused.json()["detail"]
    assert server.predict("moisture", body(), headers=headers).status_code == 200

    server.run("keys", "revoke", "line-2")
    assert server.predict("moisture", body(), headers=headers).status_code == 401
    assert server.predict("moisture", body()).status_code == 401
    assert re.search("line-2 .* revoked", server.run("keys", "list").stdout)
    assert [record["caller"] for record in server.records(server.key("viewer"))] == [
        "line-2",
        "local",
    ]
    assert not any(key.encode() in p.read_bytes() for p in server.folder.iterdir() if p.is_file())


def test_a_key_tied_to_an_instrument_cannot_speak_for_another(server):
    tied = server.key("instrument", instrument_id="line-2")
    assert server.predict("moisture", body(instrument_id="line-3"), headers=tied).status_code == 403
    assert server.predict("moisture", body(), headers=tied).status_code == 200
    assert [record["instrument_id"] for record in server.records(server.key("viewer"))] == [
        "line-2"
    ]


def test_a_cookie_changes_nothing_from_another_site(trained_store, tmp_path):
    with Server(tmp_path, trained_store) as server:
        cookie = {"Cookie": f"overtone_key={server.key('admin')['Authorization'].split()[1]}"}
        for headers, status in [
            ({"Origin": server.url}, 200),
            ({"Sec-Fetch-Site": "same-origin"}, 200),
            ({"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "https://other.example"}, 403),
            ({}, 403),
        ]:
            assert (
                server.predict("moisture", body(), headers=cookie | headers).status_code == status
            )


def test_every_route_admits_exactly_the_roles_that_it_should(store, tmp_path):
    with Server(tmp_path, store) as server:
        paths = server.client.get("/openapi.json").json()["paths"]
        keys = {role: server.key(role) for role in EVERYONE}
        routes = [(method.upper(), path) for path in paths for method in paths[path]]
        assert len(routes) > 20
        for method, path in routes:
            address = re.sub(r"\{\w+\}", "1", path.replace("{task}", "moisture"))
            status = {
                role: server.client.request(method, address, headers=headers, json={}).status_code
                for role, headers in {**keys, None: {}}.items()
            }
            assert max(status.values()) < 500, (method, path)
            if re.fullmatch(PROBES, f"{method} {path}"):
                assert set(status.values()) == {200}
                continue
            allowed = next(
                roles for rule, roles in POLICY if re.fullmatch(rule, f"{method} {path}")
            )
            assert status.pop(None) == 401, (method, path)
            assert {role for role in status if status[role] != 403} == allowed, (method, path)
        for page in ("/", "/docs", "/openapi.json", "/no/such/route"):
            assert server.client.get(page).status_code == 401
