"""The quality loop over HTTP."""

import threading

import numpy as np

from app.history.lab_values import get_lab_value
from app.history.schema import open_database
from tests.quality.plant import second_instrument
from tests.support.calibrations import AXIS, body, publish, scan
from tests.support.server import Server, eventually

TASK = "/api/v1/tasks/moisture"


def table(like, seed):
    rows = [["sample_id", *AXIS.tolist()]] + [
        [f"T-{row}", *like(moisture, seed=[seed, row]).tolist()]
        for row, moisture in enumerate(np.linspace(9, 15, 15))
    ]
    return "\n".join(",".join(map(str, row)) for row in rows)


def test_every_step_of_the_loop_over_http(server):
    def call(method, path, json=None, status=200, **options):
        reply = server.client.request(method, path, json=json, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    def change(path, status=200, **fields):
        return call("POST", path, {"reason": "why", **fields}, status)

    def measure(moisture=12.0, **fields):
        return server.predict("moisture", body(moisture, **fields)).json()["results"][0]

    limits = {"limits": {"moisture": {"high": 13}}, "reason": "why"}
    assert call("PUT", f"{TASK}/specification", limits)["version"] == 1
    assert call("PUT", f"{TASK}/specification", {**limits, "reason": " "}, 422)["field"] == "reason"
    first, second = (measure(m, sample_id="1", lot=f"a/{m}") for m in (12, 14))
    assert (first["verdict"], second["verdict"]) == ("pass", "fail")
    assert len(call("GET", f"{TASK}/samples?sample_id=1")["items"]) == 2
    assert call("GET", f"{TASK}/lots/summary?lot=a/14")["verdict"] == "fail"

    value = {"task": "moisture", "sample_id": 1, "target": "moisture", "value": 21}
    path = f"/api/v1/references/{call('POST', '/api/v1/references', value)['items'][0]['id']}"
    assert len(call("GET", path)["candidates"]) == 2
    assert change(f"{path}/settle", prediction_id=first["id"])["prediction_ids"] == [first["id"]]
    assert call("GET", f"{TASK}/chart")["state"] == "action"
    call("GET", f"{TASK}/chart", status=422, params={"since": "0001-01-01T00:00:00+05:00"})
    (alarm,) = call("GET", "/api/v1/attention")["alarms"]
    assert call("GET", "/api/v1/alarms?state=open")["items"] == [alarm]
    assert change(f"/api/v1/alarms/{alarm['id']}/close")["state"] == "closed"
    assert change(f"{path}/amend", value=120)["reference"]["state"] == "held"
    assert (
        call("GET", f"/api/v1/predictions/{first['id']}/references")["waiting"][0]["value"] == 120
    )
    assert call("GET", f"/api/v1/alarms/{alarm['id']}")["state"] == "retracted"
    change(f"{path}/amend", value=12)
    assert abs(call("GET", f"{TASK}/performance")["targets"]["moisture"]["bias"]) < 0.1
    assert call("GET", f"/api/v1/predictions/{first['id']}/references")["items"][0]["value"] == 12
    refused = call("POST", "/api/v1/references", [value, {**value, "value": True}], 422)
    assert refused["field"] == "1.value"
    sheet = {"content": "sample_id;moisture\nS-2;12,1\nS-3;wet\n", "params": {"task": "moisture"}}
    assert call("POST", "/api/v1/references", status=422, **sheet)["cause"].startswith("Row 3")
    assert len(call("GET", "/api/v1/references")["items"]) == 1

    files = [("file", ("a.csv", table(scan, 1))), ("file", ("b.csv", table(second_instrument, 2)))]
    names = {"instrument_id": "line-2", "reference_instrument_id": "line-1", "reason": "why"}
    call("POST", f"{TASK}/corrections/transfer-files", files=files, params=names)
    corrected = measure(instrument_id="line-2", values=second_instrument(12, 9).tolist())
    assert (corrected["verdict"], measure()["status"]) == ("pass", "suspect")
    change(f"{TASK}/corrections/register", instrument_id="")
    assert measure()["status"] == "ok"
    assert len(call("GET", f"{TASK}/drift")["instruments"]) == 2
    call("PUT", f"{TASK}/monitoring", {"check_samples": [{"sample_id": "1"}], "reason": "why"})
    assert len(call("GET", f"{TASK}/check-samples")["items"][0]["points"]) == 2

    publish(server.store, "moisture", seed=2)
    assert call("GET", f"{TASK}/comparison?version=2")["candidate"]["unreadable"] == 0
    assert change(f"{TASK}/promote", 409, version=2)["field"] == "corrections"
    change(f"{TASK}/promote", version="2", corrections="refit", replacing=1)
    assert call("GET", f"{TASK}/versions")["previous"] == "1"
    assert call("GET", f"/api/v1/predictions/{corrected['id']}/replay")["same"]
    change(f"{TASK}/rollback", 409, replacing=1)
    assert change(f"{TASK}/rollback")["serving"] == "1"
    assert change(f"{TASK}/specification/withdraw")["specification"] is None
    assert measure()["verdict"] is None


def test_promotion_under_load_drops_nothing_and_reaches_every_worker(store, tmp_path):
    publish(store, "moisture", seed=2)
    statuses, stop = [], threading.Event()
    with Server(tmp_path, store, workers=2) as server:

        def predict(**fields):
            return server.predict("moisture", body(**fields), headers={"Connection": "close"})

        def load():
            while not stop.wait(0.02):
                statuses.append(predict().status_code)

        thread = threading.Thread(target=load)
        thread.start()
        try:
            for action, serving in [("promote", "2"), ("rollback", "1")]:
                asked = {"reason": "why"} | ({"version": 2} if action == "promote" else {})
                server.client.post(f"{TASK}/{action}", json=asked).raise_for_status()
                assert {predict().json()["model"]["version"] for _ in range(20)} == {serving}
        finally:
            stop.set()
            thread.join()
        assert set(statuses) == {200}

        # With nobody asking, a worker matches a waiting value by itself.
        early = {"task": "moisture", "sample_id": "S-1", "value": 12}
        server.client.post("/api/v1/references", json=early).raise_for_status()
        predict(sample_id="S-1")
        with open_database(server.database_url) as database, database.read() as connection:
            eventually(lambda: get_lab_value(connection, 1).state == "matched")
