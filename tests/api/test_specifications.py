import json

import numpy as np

from tests.api.test_open_inference import outputs, tensor
from tests.support.calibrations import AXIS, body, scan
from tests.support.cubes import grain_labels, grain_pixels, parts, save

TASK = "/api/v1/tasks/moisture"


def test_products_and_calculated_values_from_the_command_to_every_way_in(server, tmp_path):
    def run(line, *more, check=True):
        return server.run(*line.split(), *more, "--reason", "A test.", check=check)

    run("calculated set moisture solids", "-moisture + 100", "--unit", "%")
    run("specification set moisture --product Flour --low solids=86 --high SOLIDS=95")
    stale = run(
        "specification set moisture --product flour --low solids=1 --based-on 0", check=False
    )
    assert "Someone else has changed" in stale.stderr
    twice = run("specification set moisture --low solids=86 --low Solids=1", check=False)
    assert "specified twice" in twice.stderr
    client = server.client
    assert [each["name"] for each in client.get(TASK).json()["calculated"]] == ["solids"]

    # What a GET gives can be changed and put back, once.
    read = client.get(f"{TASK}/specification", params={"product": "FLOUR"}).json()
    change = {**read["specification"], "product": "Flour", "based_on": read["version"]}
    saves = [client.put(f"{TASK}/specification", json={**change, "reason": "r"}) for _ in "12"]
    assert [each.status_code for each in saves] == [200, 409]
    assert saves[1].json()["code"] == "setting_changed"

    named = [body(12, product="flour"), body(15.5, product="flour"), body(12, product="bran")]
    results = server.predict("moisture", {"spectra": named}).json()["results"]
    assert [each["verdict"] for each in results] == ["pass", "fail", "review"]
    assert len(server.records(product="FLOUR")) == 2

    inputs = [
        tensor("spectra", [each["values"] for each in named]),
        tensor("product", [each["product"] for each in named], "BYTES"),
    ]
    found = outputs(client.post("/v2/models/moisture/infer", json={"inputs": inputs}))
    assert found["verdict"] == ["pass", "fail", "review"]
    assert found["solids"] == [each["predictions"]["solids"]["value"] for each in results]

    table = tmp_path / "scans.csv"
    np.savetxt(table, [AXIS, scan(12)], delimiter=",")
    printed = server.run("predict", "moisture", table, "--product", "Flour", "--json").stdout
    assert json.loads(printed)["results"][0]["verdict"] == "pass"

    # Every role may see the specifications, and only an admin may change them.
    key = server.key("instrument", instrument_id="Line 1")
    for route in ("specification", "products", "calculated", "routing"):
        assert client.get(f"{TASK}/{route}", headers=key).status_code == 200
    change = {"name": "x", "formula": "moisture", "reason": "r"}
    assert client.put(f"{TASK}/calculated", json=change, headers=key).status_code == 403
    assert server.predict("moisture", body(instrument_id="LINE  1"), headers=key).is_success
    assert server.predict("Moisture", body(), headers=key).status_code == 404


def test_a_cube_is_judged_by_the_limits_on_its_shares(server, tmp_path):
    files = parts(save(tmp_path / "cube.hdr", grain_pixels(grain_labels())))  # 20% is rye.

    def verdict(product=None, **specification):
        route = "/api/v1/tasks/grain"
        if specification:
            change = {**specification, "product": product, "reason": "A test."}
            server.client.put(f"{route}/specification", json=change).raise_for_status()
        query = {"product": product} if product else {}
        return server.client.post(f"{route}/cubes", files=files, params=query).json()["verdict"]

    assert verdict() is None
    assert verdict(classes={"kind": ["barley"]}) == "review"
    for high, expected in [(0.3, "pass"), (0.21, "review"), (0.1, "fail")]:
        assert verdict("mix", shares={"Rye": {"high": high}}) == expected
    assert verdict("unheard of") == "review"
    assert (
        server.predict("grain", body(kind="oats", product="mix")).json()["results"][0]["verdict"]
        == "review"
    )
