import hashlib
import io
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from PIL import Image

from tests.integrations.test_webhooks import receiver  # noqa: F401
from tests.support.calibrations import body
from tests.support.cubes import grain_labels, grain_pixels, parts, save
from tests.support.server import Server, eventually

ROUTE = "/api/v1/tasks/grain/cubes"
SHARES = {"barley": 0.5, "oats": 0.3, "rye": 0.2}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Raw counts with their frames."""
    folder, reflectance = tmp_path_factory.mktemp("cube"), 10 ** -grain_pixels(grain_labels())
    scenes = {"cube": reflectance, "white": np.ones((2, 30, 71)), "dark": np.zeros((2, 30, 71))}
    lamp = np.linspace(20_000, 50_000, 71)
    return parts(
        *(save(folder / f"{n}.hdr", x * lamp + 900, dtype=">u2") for n, x in scenes.items())
    )


def encoded(files):
    request = httpx.Request("POST", "http://localhost", files=files)
    return request.read(), {"Content-Type": request.headers["Content-Type"]}


def test_a_cube_is_answered_and_kept_with_its_map_and_hash(shared_server, files):
    client, lot = shared_server.client, uuid.uuid4().hex
    reply = client.post(ROUTE, files=files, params={"lot": lot, "sample_id": "藕粉"}).json()
    assert reply["fractions"] == SHARES
    assert reply["cube"]["sha256"] == hashlib.sha256(files["data"][1]).hexdigest()

    record = client.get(f"/api/v1/predictions/{reply['id']}").json()
    assert record | reply == record
    assert (record["source"], record["sample_id"]) == ("cube", "藕粉")
    assert record["request"]["files"]["white_data"]["bytes"] == len(files["white_data"][1])
    assert [each["id"] for each in shared_server.records(lot=lot)] == [reply["id"]]
    assert Image.open(io.BytesIO(client.get(reply["map"]).content)).format == "PNG"
    assert client.get(f"/api/v1/predictions/{uuid.uuid4()}/map").status_code == 404


def test_a_retry_gets_the_first_answer_and_other_content_a_conflict(shared_server, files):
    lot = uuid.uuid4().hex

    def send(sent):
        options = {"params": {"lot": lot}, "headers": {"Idempotency-Key": lot}}
        return shared_server.client.post(ROUTE, files=sent, **options)

    with ThreadPoolExecutor(3) as pool:
        replies = [*pool.map(send, [files] * 3), send(files)]
    assert len({reply.raise_for_status().content for reply in replies}) == 1
    assert len(shared_server.records(lot=lot)) == 1
    assert send(files | {"data": ("cube.raw", files["data"][1][::-1])}).status_code == 409


def test_a_bad_request_is_told_its_cause(shared_server, files):
    def without(*names):
        return {"files": {name: file for name, file in files.items() if not name.startswith(names)}}

    content, headers = encoded(files)
    for options, cause in [
        (without("white", "dark"), "raw counts"),
        (without("data"), "part data is missing"),
        (without("white_header"), "part white_header is missing"),
        ({"files": files | {"data": ("cube.raw", b"12")}}, "the data file has 2"),
        ({"files": files | {"header": files["data"]}}, "not an ENVI header"),
        ({"files": files | {"mask": b""}}, "'mask' is unknown"),
        ({"files": [*files.items(), ("data", b"")]}, "sent twice"),
        ({"files": files, "params": {"colour": "red"}}, "'colour' is unknown"),
        ({"content": content[:-500], "headers": headers}, "breaks off"),
        ({"content": b"not multipart", "headers": headers}, "multipart body"),
        ({"json": {}}, "not multipart"),
    ]:
        reply = shared_server.client.post(ROUTE, **options)
        assert reply.is_client_error, cause
        assert cause in reply.json()["detail"]


def test_a_browsers_empty_parts_count_as_no_frames(shared_server, tmp_path):
    files = parts(save(tmp_path / "cube.hdr", grain_pixels(grain_labels())))
    empty = dict.fromkeys(("white_header", "white_data", "dark_header", "dark_data"), ("", b""))
    assert shared_server.client.post(ROUTE, files=files | empty).json()["fractions"] == SHARES


def test_a_rejected_cube_is_announced(trained_store, tmp_path, receiver):  # noqa: F811
    files = parts(save(tmp_path / "cube.hdr", grain_pixels(grain_labels())[..., ::-1]))
    with Server(tmp_path, trained_store) as server:
        setting = {"url": receiver.url, "events": ["rejected"], "reason": "Holds."}
        server.client.put("/api/v1/webhooks/mes", json=setting).raise_for_status()
        reply = server.client.post(ROUTE, files=files).json()
        _, _, content = eventually(lambda: receiver.heard)[0]
    assert json.loads(content)["data"]["result"] == reply


def test_an_upload_holds_up_no_spectrum_and_has_a_limit_and_a_key(trained_store, tmp_path, files):
    content, headers = encoded(files)
    half_sent, go_on = threading.Event(), threading.Event()

    def slowly():
        yield content[:50_000]
        half_sent.set()
        go_on.wait(30)
        yield content[50_000:]

    with Server(tmp_path, trained_store, max_cube_mb=1) as server, ThreadPoolExecutor(1) as pool:
        key = server.key("instrument", "camera", instrument_id="line-1")
        too_large = files | {"data": ("cube.raw", bytes(2**21))}
        assert server.client.post(ROUTE, files=too_large, headers=key).status_code == 413
        other = {"instrument_id": "line-2"}
        assert server.client.post(ROUTE, files=files, headers=key, params=other).status_code == 403

        upload = pool.submit(server.client.post, ROUTE, content=slowly(), headers=headers | key)
        assert half_sent.wait(30)
        assert server.predict("moisture", body(), headers=key).status_code == 200
        server.run("keys", "revoke", "camera")
        go_on.set()
        assert upload.result().status_code == 401
