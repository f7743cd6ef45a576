import json

import pytest

from tests.support.calibrations import AXIS, body

PREDICT = "/api/v1/tasks/moisture/predict"
GOOD = body()["values"]


def encoded(**fields):
    return json.dumps({"values": GOOD, **fields}).encode()


def with_value(value):
    return [*GOOD[:7], value, *GOOD[8:]]


BODIES = {
    "nan": (encoded(values=with_value(float("nan"))), "values[7]"),
    "infinity": (encoded(values=with_value(-float("inf"))), "values[7]"),
    "past float32": (encoded(values=with_value(1e39)), "values"),
    "huge integer": (encoded(values=with_value(10**400)), "values[7]"),
    "strings": (encoded(values=["x" * 100] * 1000), "values[0]"),
    "null": (encoded(values=with_value(None)), "values[7]"),
    "boolean": (encoded(values=with_value(True)), "values[7]"),
    "short": (encoded(values=GOOD[1:]), "values"),
    "no values": (encoded(values=[]), "values"),
    "empty axis": (encoded(values=[], axis=[]), "axis"),
    "repeated axis": (encoded(axis=[1000, *AXIS[:-1]]), "axis"),
    "unsorted axis": (encoded(axis=[*AXIS[1:], AXIS[0]]), "axis"),
    "narrow axis": (encoded(axis=list(AXIS + 50)), "axis"),
    "unknown field": (encoded(colour="red"), "colour"),
    "unknown quantity": (encoded(quantity="loudness"), "quantity"),
    "counts": (encoded(quantity="counts"), "quantity"),
    "time without a zone": (encoded(measured_at="2027-01-02T08:30:00"), "measured_at"),
    "time at the edge": (encoded(measured_at="0001-01-01T00:00:00+23:00"), "measured_at"),
    "nul in a name": (encoded(sample_id="a\0b"), "sample_id"),
    "long name": (encoded(lot="x" * 5000), "lot"),
    "lone surrogate": (encoded(sample_id="\ud800"), None),
    "second of two": (
        json.dumps({"spectra": [body(), {"values": with_value(float("nan"))}]}).encode(),
        "spectra[1].values[7]",
    ),
    "no spectra": (b'{"spectra": []}', "spectra"),
    "empty object": (b"{}", "values"),
    "bare list": (json.dumps(GOOD).encode(), None),
    "empty": (b"", None),
    "truncated": (encoded()[:200], None),
    "not utf-8": (b'{"values": [1], "lot": "\xe9"}', None),
    "utf-16": (encoded().decode().encode("utf-16"), None),
    "deep": (b'{"spectra": [' + b"[" * 200_000, None),
}


def assert_problem(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert len(reply.content) < 1500
    assert reply.json()["status"] == status
    assert reply.json()["cause"] in reply.json()["detail"]
    return reply.json()


@pytest.mark.parametrize("name", BODIES)
def test_a_bad_body_gets_a_short_problem_and_is_kept_with_its_cause(shared_server, name):
    content, field = BODIES[name]
    headers = {"Content-Type": "application/json"}
    problem = assert_problem(
        shared_server.client.post(PREDICT, content=content, headers=headers), 422
    )
    assert problem["field"] == field
    (refusal,) = shared_server.client.get("/api/v1/refusals?limit=1").json()["items"]
    assert (refusal["task"], refusal["cause"]) == ("moisture", problem["cause"])


@pytest.mark.parametrize(
    ("method", "address", "status"),
    [
        ("POST", "/api/v1/tasks/maize/predict", 404),
        ("POST", "/api/v1/tasks/%2E%2E/predict", 404),
        ("POST", "/api/v1/tasks/a%00b/predict", 422),
        ("POST", f"{PREDICT}?version=7", 404),
        ("POST", f"{PREDICT}?version=latest", 422),
        ("POST", f"{PREDICT}?colour=red", 422),
        ("GET", PREDICT, 405),
        ("GET", "/api/v1/predictions/nothing", 404),
        ("GET", "/api/v1/predictions?lot=a%00b", 422),
        ("GET", "/api/v1/predictions?limit=100000", 422),
        ("GET", "/api/v1/predictions?cursor=x", 422),
        ("GET", "/api/v1/predictions?sample=S-1", 422),
        ("GET", "/api/v1/predictions?since=yesterday", 422),
    ],
)
def test_a_bad_address_gets_a_problem(shared_server, method, address, status):
    assert_problem(shared_server.client.request(method, address, content=encoded()), status)


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(shared_server, chunked):
    content = b" " * (33 * 2**20)
    reply = shared_server.client.post(PREDICT, content=iter([content]) if chunked else content)
    assert "32 MB" in assert_problem(reply, 413)["cause"]


def test_a_compressed_body_is_never_unpacked(shared_server):
    reply = shared_server.client.post(PREDICT, content=b"x", headers={"Content-Encoding": "gzip"})
    assert assert_problem(reply, 422)["field"] == "Content-Encoding"


def test_a_multipart_body_that_breaks_off_gives_no_part_of_a_result(shared_server):
    files = [("file", (name, encoded())) for name in ("a.json", "b.json")]
    whole = shared_server.client.build_request("POST", PREDICT, files=files)
    headers = {"Content-Type": whole.headers["content-type"]}
    post = shared_server.client.post
    assert len(post(PREDICT, content=whole.read(), headers=headers).json()["results"]) == 2
    assert_problem(post(PREDICT, content=whole.read()[:-300], headers=headers), 422)
