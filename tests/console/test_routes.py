import re

import numpy as np
import pytest

from tests.support.calibrations import AXIS, body, scan
from tests.support.cubes import grain_labels, grain_pixels, parts, save
from tests.support.server import Server


@pytest.fixture(scope="module")
def locked(trained_store, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("console"), trained_store) as server:
        server.keys = {role: server.key(role) for role in ("instrument", "viewer", "admin")}
        yield server


def test_the_page_is_a_refusal_without_a_key_and_its_files_are_public(locked):
    refused, allowed = locked.client.get("/"), locked.client.get("/", headers=locked.keys["viewer"])
    assert (refused.status_code, allowed.status_code) == (401, 200)
    assert refused.headers["www-authenticate"] == "Bearer"
    assert refused.text == allowed.text
    assert "unsafe" not in refused.headers["content-security-policy"]

    addresses = re.findall(r'(?:href|src)="([^"]+)"', refused.text)
    assert len(addresses) > 10
    assert {locked.client.get(address).status_code for address in addresses} == {200}
    base = addresses[0].rpartition("/")[0]
    assert "MIT License" in locked.client.get(f"{base}/vendor/uplot/LICENSE").text
    for address in (f"{base}/..%2Fassets.py", "/static/console/000000000000/main.js"):
        assert locked.client.get(address).status_code == 404


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_other_sites(locked, scheme):
    headers = locked.keys["viewer"] | {"X-Forwarded-Proto": scheme}
    cookie = locked.client.post("/console/session", headers=headers).headers["set-cookie"]
    locked.client.cookies.clear()
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert ("; Secure" in cookie) == (scheme == "https")

    wrong = locked.client.post("/console/session", headers={"Authorization": "Bearer wrong"})
    assert (wrong.status_code, wrong.headers.get("set-cookie")) == (401, None)


def test_a_spectrum_is_drawn_as_the_model_saw_it(locked):
    admin = locked.keys["admin"]
    sent = {
        "values": (100 * 10 ** -scan()).tolist(),
        "axis": (1e7 / AXIS).tolist(),
        "axis_unit": "cm-1",
        "quantity": "reflectance_percent",
    }
    limits = {"limits": {"moisture": {"high": 10}}, "reason": "test"}
    locked.client.put("/api/v1/tasks/moisture/specification", json=limits, headers=admin)
    (result,) = locked.predict("moisture", sent, headers=admin).json()["results"]
    drawing = locked.client.get(f"/console/records/{result['id']}/drawing", headers=admin).json()
    np.testing.assert_allclose(drawing["values"], scan(), atol=1e-5)
    assert drawing["verdicts"] == {"moisture": "fail"}
    assert drawing["specification"]["limits"] == {"moisture": {"low": None, "high": 10}}


def test_an_instrument_sees_the_pictures_of_its_own_measurements_only(locked, tmp_path):
    cube = parts(save(tmp_path / "dish.hdr", grain_pixels(grain_labels())))
    cubes = "/api/v1/tasks/grain/cubes?quantity=absorbance"
    for sender, status in (("instrument", 200), ("admin", 403)):
        headers = locked.keys[sender]
        spectrum = locked.predict("moisture", body(), headers=headers).json()["results"][0]["id"]
        dish = locked.client.post(cubes, files=cube, headers=headers).json()["id"]

        def answer(picture, role):
            headers = locked.keys.get(role)
            return locked.client.get(f"/console/records/{picture}", headers=headers).status_code

        for picture in (f"{spectrum}/drawing", f"{dish}/map"):
            roles = ("instrument", "viewer", None)
            assert [answer(picture, role) for role in roles] == [status, 200, 401]
    assert answer(f"{dish}/drawing", "viewer") == 200
    assert answer(f"{spectrum}/map", "viewer") == 404
