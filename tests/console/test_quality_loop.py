import csv
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from app.models.store import ModelStore
from tests.console.visitor import HOSTILE, table_of
from tests.support.calibrations import KINDS, body, dataset, publish, scan
from tests.support.server import Server
from training.train import train


@pytest.fixture
def plant(store, tmp_path):
    with Server(tmp_path, store) as server:
        yield server


def api(server, method, path, body=None):
    return server.client.request(method, f"/api/v1/{path}", json=body).raise_for_status().json()


def test_results_arrive_and_get_their_lab_values(plant, visit):
    user = visit(plant, "history")
    user.sees("No results yet.")
    plant.predict("moisture", body(sample_id="S-1", lot="L-1"))
    plant.predict("moisture", body(sample_id="S-2", lot="L-2"))
    user.sees("S-1", "S-2")

    user.field("Lot").fill("L-1")
    user.page.keyboard.press("Enter")
    expect(user.main).not_to_contain_text("S-2")
    expect(user.field("Lot")).to_be_focused()
    user.page.reload()
    expect(user.field("Lot")).to_have_value("L-1")
    with user.page.expect_download() as download:
        user.follow("Export CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["sample_id"] for row in rows] == ["S-1"]

    user.follow("S-1")
    user.field("moisture (%)").fill("wet")
    user.page.keyboard.press("Enter")
    expect(user.page.get_by_role("alert")).to_contain_text("wet")
    user.field("moisture (%)").fill("12.1")
    user.page.keyboard.press("Enter")
    user.sees("Matched")
    (value,) = api(plant, "GET", "references")["items"]
    assert (value["sample_id"], value["value"]) == ("S-1", 12.1)
    user.button("Replay this record").click()
    user.sees("The replay gives the same result.")
    user.follow("← Results")
    expect(user.field("Lot")).to_have_value("L-1")

    # The name now stands for two samples, so a person must say which.
    plant.predict("moisture", body(sample_id="S-2", lot="L-3"))
    user.open("lab-values?task=moisture").drop({"lab.csv": b"sample_id,moisture\nS-2,11.9\n"})
    user.sees("Ambiguous lab values to settle: 1")
    user.follow("Settle it")
    user.page.get_by_role("row", name="L-2").get_by_role("button").click()
    user.confirm("The first lot's")
    user.sees("Matched")
    user.button("Amend").click()
    user.confirm("A typing slip", {"moisture": "12.05"})
    expect(user.main).to_contain_text("12.05")
    value = api(plant, "GET", "references")["items"][0]
    assert (value["anchor"], value["value"]) == (plant.records(lot="L-2")[0]["id"], 12.05)


def test_a_drift_is_seen_corrected_and_then_met_with_a_new_model(plant, visit):
    user = visit(plant, "model?task=moisture")
    user.button("Set a specification").click()
    user.confirm("Contract", {"At least": "16", "At most": "15.5"})
    expect(user.dialog).to_contain_text("must be below")
    user.confirm("Contract", {"At least": ""})
    user.sees("≤ 15.5 %")

    truths = {f"S-{n}": each for n, each in enumerate(np.linspace(9, 14, 20).tolist())}
    high = [
        body(truth + 0.6, seed=n, sample_id=name, instrument_id="line-1", lot="L-1")
        for n, (name, truth) in enumerate(truths.items())
    ]
    plant.predict("moisture", {"spectra": high})
    lab = [{"task": "moisture", "sample_id": name, "value": each} for name, each in truths.items()]
    api(plant, "POST", "references", lab)
    bias = api(plant, "GET", "tasks/moisture/performance")["targets"]["moisture"]["bias"]
    user.open("quality?task=moisture")
    user.sees("line-1: Action needed", f"{bias:.2g} %", "Beyond the action limit")
    expect(user.page.locator(".plot canvas")).to_have_count(2)
    user.page.locator(".plot .opens").first.click()
    user.sees("Trail")

    user.open("lot?task=moisture&lot=L-1").sees_verdict("Pass")
    with user.page.expect_popup() as certificate:
        user.follow("Certificate")
    expect(certificate.value.locator("body")).to_contain_text("S-19")

    user.open("corrections?task=moisture").button("Correct slope and bias").click()
    user.confirm("New lamp", {"Instrument": "line-1"})
    user.sees("moisture: slope 1, intercept -0.6")

    publish(plant.store, "moisture", seed=2)
    user.open("model?task=moisture").follow("Compare")
    user.sees("Version 2 against version 1", "RMSEP")
    user.button("Promote").click()
    expect(user.dialog).to_be_visible()
    user.field("The instruments' corrections").select_option("refit")
    user.confirm("More samples")
    expect(user.dialog.filter(has_text="Version 2 is serving")).to_contain_text("refitted")
    user.button("Close").click()
    assert plant.predict("moisture", body()).json()["model"]["version"] == "2"

    user.button("Roll back to version 1").click()
    user.confirm("Not signed off")
    user.button("Close").click()
    user.sees("moisture, version 1")
    assert plant.predict("moisture", body()).json()["model"]["version"] == "1"
    user.open("audit").sees("Contract", "New lamp", "More samples", "Not signed off")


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

    user.open("measure?task=odd")
    user.drop({"<b>x<b>.csv": table_of({"<b>bold": scan(kind=KINDS[0])})})
    user.sees("<b>bold", f"Specification: {HOSTILE}")
    lists = ("lots", "lab-values", "quality", "alarms", "check-samples", "drift", "corrections")
    for page in (
        *("history", "refusals", "audit", "model?task=odd", "quality?task=odd", "lab-value?id=1"),
        *(f"{page}?task=moisture" for page in lists),
        *(f"record?id={each['id']}" for each in plant.records(sample_id=HOSTILE)),
        *(f"lot?{urlencode({'task': task, 'lot': HOSTILE})}" for task in ("moisture", "odd")),
        "comparison?task=moisture&version=2",
    ):
        text = user.open(page).main.text_content()
        assert HOSTILE[:28] in text and "cannot be shown" not in text, page
        assert not any(slip in text for slip in ("undefined", "NaN", "null", "[object")), page
        assert user.main.locator("img, b").count() == 0, page
        assert user.page.evaluate("document.documentElement.scrollWidth") <= 768, page
        unlabelled = "all => all.filter(each => !each.labels.length).length"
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
