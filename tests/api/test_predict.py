import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.support.calibrations import AXIS, body, scan

PREDICT = "/api/v1/tasks/moisture/predict"


def only(reply):
    (result,) = reply.raise_for_status().json()["results"]
    return result


def value(reply):
    return only(reply)["predictions"]["moisture"]["value"]


def table(*rows, extra=""):
    header = f"sample_id{extra}," + ",".join(map(str, AXIS))
    return "\n".join([header, *(f"{name},{','.join(map(str, values))}" for name, values in rows)])


def test_a_result_is_right_and_is_in_history_with_its_request(shared_server):
    sent = body(11, sample_id="S-17", lot="L-1", measured_at="2027-01-02T08:30:00Z")
    before = datetime.now(UTC)
    reply = shared_server.predict("moisture", sent)
    result = only(reply)
    low, high = result["predictions"]["moisture"]["interval"]
    assert (result["status"], result["verdict"], result["sample_id"]) == ("ok", None, "S-17")
    assert 10 < low < 11 < high < 12

    record = shared_server.client.get(f"/api/v1/predictions/{result['id']}").json()
    assert record | result == record
    assert (record["request"], record["model"]) == (sent, reply.json()["model"])
    assert before <= datetime.fromisoformat(record["received_at"]) <= datetime.now(UTC)


def test_a_class_comes_with_probabilities(shared_server):
    prediction = only(shared_server.predict("grain", body(kind="oats")))["predictions"]["kind"]
    assert (prediction["label"], prediction["plausible"]) == ("oats", ["oats"])
    assert sum(prediction["probabilities"].values()) == pytest.approx(1, abs=1e-3)


def test_concurrent_requests_each_get_their_own_answer_whatever_the_others_sent(shared_server):
    levels = np.linspace(9, 15, 60)

    def ask(index):
        spectra = [body(levels[index], seed=seed) for seed in range(1 + index % 3)]
        if index % 5 == 0:
            spectra[-1]["values"][3] = 1e39
        return shared_server.predict("moisture", {"spectra": spectra})

    with ThreadPoolExecutor(16) as threads:
        for index, reply in enumerate(threads.map(ask, range(60))):
            assert reply.status_code == (422 if index % 5 == 0 else 200)
            for result in reply.json().get("results", []):
                assert result["predictions"]["moisture"]["value"] == pytest.approx(
                    levels[index], abs=0.5
                )


def test_a_large_request_is_answered_and_listed_in_order(shared_server):
    names = [str(index) for index in range(700)]
    spectra = [body(sample_id=name, lot="large") for name in names]
    results = shared_server.predict("moisture", {"spectra": spectra}).json()["results"]
    assert [result["sample_id"] for result in results] == names
    assert [r["sample_id"] for r in shared_server.records(lot="large", limit=300)] == names[::-1]


def test_another_unit_order_and_quantity_give_the_same_value(shared_server):
    values = scan()
    other = {
        "values": (100 * 10**-values).tolist()[::-1],
        "axis": (1e7 / AXIS).tolist()[::-1],
        "axis_unit": "cm-1",
        "quantity": "reflectance_percent",
    }
    plain = value(shared_server.predict("moisture", body()))
    assert value(shared_server.predict("moisture", other)) == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("level", [0, 0.4, 3e38])
def test_a_flat_spectrum_is_rejected_and_recorded(shared_server, level):
    result = only(shared_server.predict("moisture", {"values": [level] * len(AXIS)}))
    assert (result["status"], result["predictions"]) == ("rejected", None)
    assert result["reasons"]
    assert result["id"] in [record["id"] for record in shared_server.records(status="rejected")]


def test_a_covariate_is_needed_and_must_be_in_the_trained_range(shared_server):
    missing = shared_server.predict("oven", body())
    assert (missing.status_code, missing.json()["field"]) == (422, "covariates.temperature")
    statuses = [
        only(shared_server.predict("oven", body(covariates={"temperature": degrees})))["status"]
        for degrees in (20, 60)
    ]
    assert statuses[0] == "ok" != statuses[1]


def test_files_give_the_json_result_as_parts_or_as_the_body(shared_server):
    post, content = shared_server.client.post, table(("甲", scan()))
    expected = value(shared_server.predict("moisture", body()))
    assert value(post(PREDICT, content=content)) == expected
    files = [("file", ("a.csv", content)), ("file", ("b.csv", table(("乙", scan(14)))))]
    assert post(PREDICT, files=files, params={"lot": "files"}).status_code == 200
    assert [record["sample_id"] for record in shared_server.records(lot="files")] == ["乙", "甲"]


def test_a_files_covariate_comes_from_its_column_or_the_query_and_is_recorded(shared_server):
    post = shared_server.client.post
    for content, query in [
        (table(("a,21", scan()), extra=",Temperature"), {}),
        (table(("a", scan())), {"temperature": 21}),
    ]:
        result = only(post("/api/v1/tasks/oven/predict", content=content, params=query))
        record = shared_server.client.get(f"/api/v1/predictions/{result['id']}").json()
        assert record["request"]["covariates"] == {"temperature": 21}


def test_every_tasks_example_works_as_it_is(shared_server):
    get = shared_server.client.get
    tasks = [each["task"] for each in get("/api/v1/tasks").json()["tasks"]]
    assert {"moisture", "oven", "grain"} <= set(tasks)
    operation = get("/openapi.json").json()["paths"]["/api/v1/tasks/{task}/predict"]["post"]
    documented = operation["requestBody"]["content"]["application/json"]["examples"]
    for task in tasks:
        example = get(f"/api/v1/tasks/{task}/example").json()
        assert example == documented[task]["value"]
        assert only(shared_server.predict(task, example))["status"] == "ok", task


def test_metrics_count_results_and_every_log_line_is_json(shared_server):
    shared_server.predict("moisture", body())
    shared_server.client.get('/%0A{"level": "forged"}')
    metrics = shared_server.client.get("/metrics").text
    assert 'overtone_predictions_total{status="ok",task="moisture"}' in metrics
    assert 'route="/api/v1/tasks/{task}/predict"' in metrics
    assert "forged" not in metrics
    levels = {json.loads(line)["level"] for line in shared_server.log.read_text().splitlines()}
    assert levels == {"info"}
