import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.calibrations import AXIS, KINDS, body, scan
from tests.support.fixtures import need
from tests.support.server import Server

ROOT = Path(__file__).resolve().parents[2]


def tensor(name, data, datatype="FP32"):
    return {"name": name, "shape": list(np.shape(data)), "datatype": datatype, "data": data}


def outputs(reply):
    return {each["name"]: each["data"] for each in reply.raise_for_status().json()["outputs"]}


@pytest.mark.parametrize("client", ["triton", "kserve"])
def test_a_real_client_gets_values_and_nan_in_binary_and_in_json(client, trained_store, tmp_path):
    if client == "kserve" and sys.version_info >= (3, 14):
        pytest.skip("KServe's client does not install on this Python")
    python = ROOT / ".venv/clients/bin/python"
    need(python.exists(), "the clients' environment, which `make test` creates,")
    with Server(tmp_path, trained_store) as server:
        done = subprocess.run(
            [python, ROOT / "tests/clients/infer.py", client, server.url],
            input=json.dumps([scan(11).tolist(), [0] * len(AXIS)]),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        recorded = {record["id"]: record["source"] for record in server.records()}
    seen = json.loads(done.stdout.splitlines()[-1])
    assert (seen["healthy"], seen["ready"]) == ([True, True], True)
    assert "There are 5 values" in seen["error"]
    for answer in seen["answers"]:
        assert answer["status"] == ["ok", "rejected"]
        assert answer["moisture"][0] == pytest.approx(11, abs=0.3)
        assert math.isnan(answer["moisture"][1])
        assert [recorded[each] for each in answer["record_id"]] == ["open-inference"] * 2


def test_covariates_and_names_give_the_predict_routes_result(shared_server):
    inputs = [
        tensor("spectra", [scan().tolist()]),
        tensor("covariates", [[21.0]]),
        tensor("sample_id", ["S-1"], "BYTES"),
    ]
    reply = shared_server.client.post(
        "/v2/models/oven/versions/1/infer", json={"inputs": inputs, "parameters": {"lot": "v2"}}
    )
    (plain,) = shared_server.predict("oven", body(covariates={"temperature": 21})).json()["results"]
    assert outputs(reply)["moisture"] == [plain["predictions"]["moisture"]["value"]]
    assert outputs(reply)["moisture.interval"] == plain["predictions"]["moisture"]["interval"]
    assert [record["sample_id"] for record in shared_server.records(lot="v2")] == ["S-1"]


def test_class_probabilities_follow_the_order_in_the_metadata(shared_server):
    described = shared_server.client.get("/v2/models/grain").json()["outputs"][0]
    request = {"inputs": [tensor("spectra", [scan(kind="rye").tolist()])]}
    answer = outputs(shared_server.client.post("/v2/models/grain/infer", json=request))
    assert (described["name"], described["shape"]) == ("kind", [-1, len(KINDS)])
    assert described["parameters"]["classes"][np.argmax(answer["kind"])] == "rye"
    assert answer["kind.label"] == ["rye"]


@pytest.mark.parametrize(
    ("changes", "tail", "words"),
    [
        ({}, b"\0" * 100, "fewer bytes"),
        ({}, b"\0" * 285, "no input accounts for"),
        ({"shape": [2, 71]}, b"\0" * 284, "does not fit its shape"),
        ({"shape": [-1, 71]}, b"\0" * 284, "shape"),
        ({"datatype": "INT32"}, b"\0" * 284, "not FP32"),
        ({"datatype": "BYTES"}, b"\xff" * 284, "UTF-8 strings"),
        ({"name": "input0"}, b"\0" * 284, "unknown"),
        ({}, b"\xff" * 284, "nan"),
    ],
)
def test_a_bad_binary_request_says_what_is_wrong(shared_server, changes, tail, words):
    described = {"name": "spectra", "shape": [1, 71], "datatype": "FP32", **changes}
    head = json.dumps({"inputs": [described | {"parameters": {"binary_data_size": 284}}]}).encode()
    reply = shared_server.client.post(
        "/v2/models/moisture/infer",
        content=head + tail,
        headers={"Inference-Header-Content-Length": str(len(head))},
    )
    assert reply.status_code == 422
    assert words in reply.json()["error"]


def test_a_raw_binary_request_gets_every_output_as_bytes(shared_server):
    def send(content):
        headers = {"Inference-Header-Content-Length": "0"}
        route = "/v2/models/moisture/infer"
        return shared_server.client.post(route, content=content, headers=headers)

    spectra = np.array([scan(10), scan(14)], "<f4").tobytes()
    reply = send(spectra).raise_for_status()
    length = int(reply.headers["Inference-Header-Content-Length"])
    described = json.loads(reply.content[:length])["outputs"]
    assert all("data" not in each for each in described)
    assert (described[0]["name"], described[0]["shape"]) == ("moisture", [2])
    assert np.frombuffer(reply.content, "<f4", 2, length) == pytest.approx([10, 14], abs=0.3)
    for content in (b"", spectra[:-4]):
        assert send(content).json()["code"] == "bad_raw_request"
