import json

from tests.quality.release.steps import specify
from tests.support.calibrations import body
from tests.support.server import overtone

TASK = "/api/v1/tasks/moisture"


def test_a_lot_is_held_mended_released_and_certified_over_http(server):
    admin, line, other, viewer = (
        server.key(role, name)
        for role, name in [
            ("admin", "ann"),
            ("instrument", "one"),
            ("instrument", "two"),
            ("viewer", "vi"),
        ]
    )
    client, why = server.client, {"reason": "Wrong cup."}
    limits = {"limits": {"moisture": {"high": 13}}, **why}
    client.put(f"{TASK}/specification", json=limits, headers=admin).raise_for_status()
    for name, moisture in [("Start-1", 12), ("Start-2", 15)]:
        sent = body(moisture, sample_id=name, lot="L/1", measured_at="2026-03-02T12:00:00Z")
        (result,) = server.predict("moisture", sent, headers=line).json()["results"]

    def get(path, **query):
        return client.get(path, params=query, headers=viewer).raise_for_status()

    assert [each["lot"] for each in get("/api/v1/lots/held").json()["items"]] == ["L/1"]
    assert "FAIL" in get(f"{TASK}/lots/certificate", lot="l/1").text
    void = f"/api/v1/predictions/{result['id']}/void"
    replies = [client.post(void, json=why, headers=key) for key in (viewer, other, line, admin)]
    assert [reply.status_code for reply in replies] == [403, 403, 200, 409]
    assert replies[2].json()["void"]["by"] == "one"

    for filters, names in [
        ({"sample_id": "start-2", "voided": True}, ["Start-2"]),
        ({"sample_prefix": "START", "measured_until": "2026-03-03"}, ["Start-2", "Start-1"]),
        ({"measured_since": "2026-03-04"}, []),
    ]:
        assert [each["sample_id"] for each in server.records(viewer, **filters)] == names

    decision = {"lot": "L/1", "decision": "release", **why}
    assert client.post(f"{TASK}/lots/decision", json=decision, headers=line).status_code == 403
    lot = client.post(f"{TASK}/lots/decision", json=decision, headers=admin).json()
    assert (lot["verdict"], lot["decision"]["by"]) == ("pass", "ann")
    assert [(each["number"], each["superseded"]) for each in lot["certificates"]] == [(1, True)]
    assert get("/api/v1/lots/held").json()["items"] == []
    assert "已放行" in get(f"{TASK}/lots/certificate", lot="L/1", language="zh").text
    assert "No. 2 replaces it" in get("/api/v1/certificates/1").text
    assert get(f"{TASK}/samples", sample_id="START-1").json()["items"][0]["verdict"] == "pass"


def test_the_commands_do_the_same(small_plant, store, tmp_path):
    specify(small_plant)
    small_plant.scan(12, "A", lot="L")
    bad = small_plant.scan(15, "B", lot="L")

    def results(*arguments):
        place = {"store": store, "database_url": f"sqlite:///{tmp_path / 'history.db'}"}
        return overtone("results", *arguments, cwd=tmp_path, **place).stdout

    assert json.loads(results("lots", "--held", "--json"))["items"][0]["verdict"] == "fail"
    assert "Certificate 1: current" in results("lot", "moisture", "l", "--certificate", "1.html")
    results("void", bad.id, "--reason", "Wrong cup.")
    assert "Lot L: pass" in results("decide", "moisture", "L", "release", "--reason", "Retested.")
    results("certificate", "1", "--output", "1.html", "--language", "zh")
    assert "已失效" in (tmp_path / "1.html").read_text(encoding="utf-8")
