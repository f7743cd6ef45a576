from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from app.models.store import ModelStore
from tests.console.visitor import HOSTILE, table_of
from tests.integrations.receiver import receiving
from tests.support.calibrations import KINDS, band, body, dataset, publish, scan
from tests.support.server import Server, eventually
from training.train import train


@pytest.fixture
def plant(store, tmp_path):
    with Server(tmp_path, store) as server:
        yield server


def api(server, method, path, body=None):
    return server.client.request(method, f"/api/v1/{path}", json=body).raise_for_status().json()


def send_to_lab(server, truths):
    lab = [{"task": "moisture", "sample_id": name, "value": each} for name, each in truths.items()]
    api(server, "POST", "references", lab)


def test_an_alarm_reaches_a_webhook_and_is_mended_as_advised(store, tmp_path, visit):
    with Server(tmp_path, store, workers=2) as plant, receiving() as receiver:
        user = visit(plant, "webhooks")
        user.button("Add a webhook").click()
        user.confirm("Hold lots", {"Name": "mes", "Receiver": receiver.url})
        assert user.field("Signing secret").input_value().startswith("whsec_")
        user.button("Close").click()
        user.sees("Nothing waiting", "An alarm is raised")

        # A new lamp: the instrument reads high, and has a band of its own.
        levels = np.random.default_rng(0).permutation(np.linspace(9, 14, 20)).tolist()
        truths = {f"S-{n}": each for n, each in enumerate(levels)}
        for n, (name, truth) in enumerate(truths.items()):
            values = scan(truth + 0.6, seed=n) + 0.002 * band(1400, 60)
            drifted = {"values": values.tolist(), "sample_id": name, "instrument_id": "line-1"}
            plant.predict("moisture", drifted).raise_for_status()
        (drift,) = eventually(lambda: receiver.received("alarm"))
        assert drift["rule"] == "spectral_drift"
        user.open("drift?task=moisture").follow(f"Alarm {drift['id']}")
        user.sees("Still open", "May be off by", "There is no advice yet.")
        user.sees(*(each["sample_id"] for each in drift["drift"]["samples_for_lab"]))

        send_to_lab(plant, truths)
        bias = api(plant, "GET", "tasks/moisture/performance")["targets"]["moisture"]["bias"]
        user.open("quality?task=moisture")
        user.sees("line-1: Action needed", f"{bias:.2g} %", "Beyond the action limit")
        expect(user.page.locator(".plot canvas")).to_have_count(2)
        raised = sorted(each["id"] for each in api(plant, "GET", "alarms")["items"])
        eventually(lambda: sorted(each["id"] for each in receiver.received("alarm")) == raised)
        user.follow(f"Alarm {drift['id']}")
        user.sees("Recommended:", "Best choice")
        user.main.get_by_role("button", name="Correct").click()
        user.confirm("New lamp")
        user.sees("are known to be off")
        assert api(plant, "GET", "alarms?state=open")["items"] == []

        user.open("quality?task=moisture").sees("No lab values since the correction yet.")
        assert api(plant, "GET", "tasks/moisture/chart?corrections=current")["points"] == []
        user.follow("Show the earlier results")
        user.sees("Control chart")
        user.open("corrections?task=moisture").sees("Corrected", "from 20 lab values")
        expect(user.main).not_to_contain_text("Unnamed instrument")
        user.button("Register as it is").click()
        user.field("Instrument").fill("line-l")
        user.sees("No scan has named line-l yet.")
        user.field("Instrument").fill("LINE-1 ")
        user.sees("will lose its present correction")
        user.button("Cancel").click()

        publish(plant.store, "moisture", seed=2)
        user.open("model?task=moisture").follow("Compare")
        user.sees("Version 2 against version 1")
        user.button("Promote").click()
        expect(user.dialog).to_be_visible()
        user.field("The instruments' corrections").select_option("refit")
        user.confirm("More samples")
        expect(user.dialog.filter(has_text="Version 2 is serving")).to_contain_text("refitted")
        user.button("Close").click()
        user.sees("moisture, version 2")
        user.page.go_back()
        user.sees("Compare it with version 1")
        user.open("quality?task=moisture&version=1&corrections=all").sees("Control chart")

        user.open("model?task=moisture").button("Roll back to version 1").click()
        user.confirm("Not signed off")
        user.button("Close").click()
        user.sees("moisture, version 1")
        user.open("corrections?task=moisture").button("Retire").click()
        user.confirm("Sold")
        user.sees("Retired")
        user.open("audit").sees(
            "Hold lots", "New lamp", "Still open → Closed", "Corrected → Retired"
        )
        expect(user.page.get_by_role("row", name="Not signed off")).to_contain_text("2 → 1")
        assert "{" not in user.main.inner_text()


def test_measure_shows_no_pass_while_an_alarm_holds_the_instrument(plant, visit):
    limits = {"limits": {"moisture": {"high": 15}}, "reason": "Contract"}
    api(plant, "PUT", "tasks/moisture/specification", limits)
    user = visit(plant, "measure?task=moisture")
    user.drop({"first.csv": table_of({"A": scan(12)})})
    user.sees_verdict("Pass")
    send_to_lab(plant, {"A": 13.5})
    (alarm,) = api(plant, "GET", "alarms?state=open")["items"]
    user.drop({"second.csv": table_of({"B": scan(12, seed=2)})})
    user.sees_verdict("Review")
    user.sees(f"Alarm {alarm['id']} puts this result in doubt.")
    send_to_lab(plant, {"B": 12})
    assert api(plant, "GET", "tasks/moisture/chart")["state"] == "in_control"
    user.open("quality?task=moisture").sees("Unnamed instrument: Action needed")


def test_a_transfer_names_the_pair_that_it_left_out(plant, visit):
    scans = []
    for n, level in enumerate(np.linspace(9, 15, 14)):
        first = scan(level, seed=n, kind="rye" if n == 5 else None)
        second = 1.03 * scan(level, seed=n) + 0.004 * band(1400, 80)
        scans += [
            {"values": each.tolist(), "sample_id": f"T-{n}", "lot": "T", "instrument_id": name}
            for name, each in {"line-1": first, "line-2": second}.items()
        ]
    plant.predict("moisture", {"spectra": scans}).raise_for_status()
    user = visit(plant, "corrections?task=moisture")
    user.button("Transfer to another instrument").click()
    user.field("Instrument").select_option(label="line-2")
    user.field("Reference instrument").select_option(label="line-1")
    user.confirm("A second line", {"Lot": "T"})
    user.sees("To line-1, from 13 samples", "Left out: 1", "T-5", "Taken as it is")
    user.page.get_by_role("row", name="To line-1").get_by_role("button", name="Withdraw").click()
    user.confirm("The wrong lot")
    user.sees("Suspect under this version")


def test_a_check_sample_is_never_green_without_something_to_judge_by(plant, visit):
    def saved():
        return api(plant, "GET", "tasks/moisture/monitoring")["check_samples"][0]["values"]

    user = visit(plant, "check-samples?task=moisture")
    user.button("Add a check sample").click()
    user.confirm("Daily", {"Sample": "QC"})
    user.sees("Waiting for a scan")
    plant.predict("moisture", body(12, sample_id="QC", instrument_id="line-1"))
    user.page.reload()
    user.sees("line-1 has no baseline yet.", "1 of the 3 ok readings")
    expect(user.main.locator(".badge.good")).to_have_count(0)

    user.button("Certified values").click()
    user.confirm("Certificate 88", {"moisture (%)": "10,5"})
    user.sees("Certified value: 10.5 %", "Action needed")
    user.open("alarms?task=moisture").follow("Alarm 1")
    user.button("Close the alarm").click()
    user.confirm("The wrong jar")
    user.sees("This alarm holds no results any more.", "The wrong jar")

    user.open("check-samples?task=moisture").button("New material").click()
    user.confirm("A new jar")
    user.sees("The old material had a certified value for moisture.")
    assert saved() == {"moisture": 10.5}
    user.field("The new material has no other certified values").check()
    user.confirm("A new jar")
    user.sees("Waiting for a scan")
    assert saved() == {}


def test_every_page_keeps_names_as_text_and_fits_a_tablet(plant, visit):
    kinds = dataset("grain")
    classes = (HOSTILE, "constructor", "__proto__")
    named = replace(kinds, targets=(replace(kinds.target, name="constructor", classes=classes),))
    ModelStore(plant.store).publish("odd", train(named, "pls").files)
    publish(plant.store, "moisture", seed=2)
    reason = {"reason": HOSTILE}
    checked = f"QC {HOSTILE}"
    api(plant, "PUT", "tasks/odd/specification", {"classes": {"constructor": [HOSTILE]}, **reason})
    api(plant, "POST", "tasks/moisture/corrections/register", {"instrument_id": HOSTILE, **reason})

    user = visit(plant, "check-samples?task=moisture", viewport={"width": 768, "height": 1024})
    user.button("Add a check sample").click()
    user.confirm(HOSTILE, {"Sample": checked})
    user.sees("Waiting for a scan")
    names = {"lot": HOSTILE, "instrument_id": HOSTILE}
    scans = [body(sample_id=name, **names) for name in [HOSTILE, checked, "W" * 200]]
    plant.predict("moisture", {"spectra": scans})
    plant.predict("moisture", {"values": [1.0], HOSTILE: 1})
    plant.predict("odd", body(kind=KINDS[0], sample_id=HOSTILE, **names))
    for task, value in (("moisture", 15), ("odd", "__proto__")):
        api(plant, "POST", "references", {"task": task, "sample_id": HOSTILE, "value": value})

    voided = plant.records(sample_id="W" * 200)[0]["id"]
    api(plant, "POST", f"predictions/{voided}/void", reason)
    api(plant, "POST", "references/1/amend", {"value": 15.5, **reason})
    api(plant, "POST", "tasks/odd/lots/decision", {"lot": HOSTILE, "decision": "reject", **reason})
    api(plant, "PUT", "tasks/moisture/streams/settings", {"delays": {HOSTILE: 5}, **reason})
    user.open("audit").sees("Scan voided", "15 → 15.5", "Lot rejected", "Averaged over")

    user.open("measure?task=odd")
    user.drop({"<b>x<b>.csv": table_of({"<b>bold": scan(kind=KINDS[0])})})
    user.sees("<b>bold", f"Specification: {HOSTILE}")
    lists = ("lots", "lab-values", "quality", "alarms", "check-samples", "drift", "corrections")
    for page in (
        *("history", "refusals", "audit", "model?task=odd", "quality?task=odd", "lab-value?id=1"),
        *(f"{page}?task=moisture" for page in lists),
        *(f"record?id={each['id']}" for each in plant.records(sample_id=HOSTILE)),
        *(f"lot?{urlencode({'task': task, 'lot': HOSTILE})}" for task in ("moisture", "odd")),
        *("comparison?task=moisture&version=2", "alarm?id=1"),
        f"advice?{urlencode({'task': 'moisture', 'instrument_id': HOSTILE})}",
    ):
        text = user.open(page).main.text_content()
        assert HOSTILE[:28] in text and "cannot be shown" not in text, page
        assert not any(slip in text for slip in ("undefined", "NaN", "null", "[object")), page
        assert user.main.locator("img, b").count() == 0, page
        assert user.page.evaluate("document.documentElement.scrollWidth") <= 768, page
        unlabelled = "all => all.filter(each => !each.labels.length && !each.ariaLabel).length"
        assert user.main.locator("input:visible, select").evaluate_all(unlabelled) == 0, page


def test_a_broken_model_is_named_and_can_be_replaced(store, tmp_path, visit):
    publish(store, "moisture", seed=2)
    (store / "moisture/1/model.onnx").write_bytes(b"damaged")
    with Server(tmp_path, store) as server:
        user = visit(server, "models")
        user.follow("moisture is not serving.")
        user.sees("does not have the SHA-256")
        user.button("Promote").click()
        user.confirm("Version 1 is damaged")
        user.sees("moisture, version 2")
        assert server.predict("moisture", body()).status_code == 200
        user.page.close()
        assert all("status of 503" in fault for fault in user.faults)
        user.faults.clear()
