from tests.support.calibrations import body

TASK = "/api/v1/tasks/moisture"


def test_lots_are_found_and_certified_as_they_were_shown(server):
    client, why = server.client, {"reason": "For the test."}

    def get(path, **query):
        return client.get(path, params=query).raise_for_status().json()

    def scan(moisture=12, **fields):
        return server.predict("moisture", body(moisture, **fields)).json()["results"][0]["id"]

    def lots(path=f"{TASK}/lots", **query):
        return {each["lot"] for each in get(path, **query)["items"]}

    for product in ("Flour", "Bran"):
        limits = {"limits": {"moisture": {"high": 13}}, "product": product, **why}
        client.put(f"{TASK}/specification", json=limits).raise_for_status()
    unnamed = scan(lot="A-1", product="FLOUR")
    scan(lot="A-2", product="Flour")
    stray = scan(lot="A-2", product="Bran")
    scan(15, lot="B-1", product="Bran")
    assert lots(product="flour") == {"A-1", "A-2"}
    assert lots(search="a-") == {"A-1", "A-2"}
    assert lots(product="bran", search="b") == {"B-1"}
    assert lots("/api/v1/lots/held", product="bran") == {"A-2", "B-1"}
    client.post(f"/api/v1/predictions/{stray}/void", json=why).raise_for_status()
    assert lots(product="bran") == {"B-1"}
    assert get(f"/api/v1/predictions/{stray}/sample") == {"sample": None}

    shown = {"lot": "A-1", "evidence": get(f"{TASK}/lots/summary", lot="A-1")["evidence"]}
    for _ in range(2):
        issued = client.post(f"{TASK}/lots/certificate", json=shown).raise_for_status().json()
        assert (issued["number"], issued["verdict"]) == (1, "pass")
    client.post("/api/v1/references", json={"prediction_id": unnamed, "value": 14})
    assert get(f"/api/v1/predictions/{unnamed}/sample")["sample"]["verdict"] == "fail"
    assert client.post(f"{TASK}/lots/certificate", json=shown).json()["code"] == "lot_changed"
    assert len(get(f"{TASK}/lots/summary", lot="A-1")["certificates"]) == 1

    def decide(decision, **seen):
        return client.post(
            f"{TASK}/lots/decision", json={"lot": "A-1", "decision": decision, **why, **seen}
        )

    rejected_at = decide("reject", decided_at=None).json()["decision"]["at"]
    assert decide("release", decided_at=None).json()["code"] == "lot_changed"
    assert decide("release", decided_at=rejected_at).status_code == 200
    assert decide("reject").status_code == 200
