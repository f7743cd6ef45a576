import csv
import io
import json
import shutil

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.history.schema import open_database
from app.integrations.spreadsheet import csv_chunks
from app.integrations.training_table import TrainingTable
from app.spectra.readers import read_spectra
from tests.quality.plant import Plant
from tests.support.calibrations import AXIS, body, publish, scan

FORMULA = '=HYPERLINK("http://example.invalid")'


def rows_of(content, **dialect):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


def enter(server, result, value):
    lab_value = {"prediction_id": result["id"], "target": "moisture", "value": value}
    server.client.post("/api/v1/references", json=lab_value).raise_for_status()


@given(st.text("=+-@'\t\r\n ;,\"a1", min_size=1))
def test_no_text_becomes_a_formula_and_numbers_stay_numbers(text):
    (row,) = rows_of(b"".join(csv_chunks(["name", "value"], [[[text, -1.5]]])))
    assert row["name"] in (text, f"'{text}")
    assert not row["name"].lstrip().startswith(("=", "+", "-", "@"))
    assert row["value"] == "-1.5"


def test_history_exports_the_same_through_http_and_the_command(server):
    spectra = [body(11, sample_id=FORMULA, lot="批次"), {"values": [0] * len(AXIS)}]
    good, dark = server.predict("moisture", {"spectra": spectra}).json()["results"]
    server.predict("grain", body(kind="rye"))
    enter(server, good, 11.1)

    content = server.client.get("/api/v1/export").content
    grain, rejected, first = rows_of(content)
    assert (grain["target"], grain["value"]) == ("kind", "rye")
    assert (rejected["id"], rejected["status"], rejected["value"]) == (dark["id"], "rejected", "")
    assert (first["sample_id"], first["lot"], first["lab_value"]) == (f"'{FORMULA}", "批次", "11.1")
    assert float(first["value"]) == good["predictions"]["moisture"]["value"]
    server.run("export", "history", "--output", "all.csv")
    assert (server.folder / "all.csv").read_bytes() == content

    lines = server.client.get("/api/v1/export", params={"format": "jsonl", "lot": "批次"}).text
    (record,) = map(json.loads, lines.splitlines())
    assert (record["request"], record["lab_values"][0]["value"]) == (spectra[0], 11.1)


def test_exports_carry_and_filter_by_product_calculated_values_and_void_marks(server):
    def export(**filters):
        return rows_of(server.client.get("/api/v1/export", params=filters).content)

    formula = {
        "name": "solids",
        "formula": "100 - moisture",
        "unit": "%",
        "reason": "For the LIMS.",
    }
    server.client.put("/api/v1/tasks/moisture/calculated", json=formula).raise_for_status()
    spectra = [
        body(10, product="Feed A"),
        body(11, product="Feed A"),
        body(product="B", stream="s"),
    ]
    kept, voided, _ = server.predict("moisture", {"spectra": spectra}).json()["results"]
    for result in (kept, voided):
        enter(server, result, 10.5)
    void = f"/api/v1/predictions/{voided['id']}/void"
    server.client.post(void, json={"reason": "=wrong cup"}).raise_for_status()

    found = [
        (r["id"], r["target"], r["product"], r["void_reason"]) for r in export(product="feed  a")
    ]
    assert found == [
        (result["id"], target, "Feed A", reason)
        for result, reason in [(voided, "'=wrong cup"), (kept, "")]
        for target in ("moisture", "solids")
    ]
    assert [row["stream"] for row in export(stream="S")] == ["s", "s"]
    shown = server.run("export", "history", "--product", "FEED A", "--not-voided").stdout
    assert {row["id"] for row in rows_of(shown.encode())} == {kept["id"]}
    table = server.client.get("/api/v1/tasks/moisture/training-table?product=feed a").content
    assert [row["record_id"] for row in rows_of(table)] == [kept["id"]]


def test_the_training_table_holds_the_scans_with_lab_values_as_they_were_measured(server):
    in_percent = {"values": (100 * 10 ** -scan(14)).tolist(), "quantity": "reflectance_percent"}
    spectra = [body(9, sample_id="-1"), in_percent, {"values": [0] * len(AXIS)}, body()]
    results = server.predict("moisture", {"spectra": spectra}).json()["results"]
    for result, value in zip(results, (9, 14, 10), strict=False):
        enter(server, result, value)

    content = server.client.get("/api/v1/tasks/moisture/training-table").content
    second, first = read_spectra(content)
    assert (first.sample_id, first.quantity, first.axis_unit) == ("-1", "absorbance", "nm")
    assert (first.values == scan(9)).all()
    np.testing.assert_allclose(second.values, scan(14))
    assert [float(each.columns["moisture"]) for each in (first, second)] == [9, 14]
    assert first.columns["sample_group"] != second.columns["sample_group"]
    assert (
        "1 left out: The scan was rejected" in server.run("export", "training", "moisture").stderr
    )


def test_exports_hold_a_lab_value_that_came_just_before_its_scan(shared_server):
    sent = json.dumps([{"task": "moisture", "sample_id": "early-bird", "value": 12.25}])
    files = {"file": ("lab.json", sent)}
    shared_server.client.post("/api/v1/references", files=files).raise_for_status()
    shared_server.predict("moisture", body(sample_id="early-bird"))
    (row,) = rows_of(shared_server.client.get("/api/v1/export?sample_id=early-bird").content)
    assert row["lab_value"] == "12.25"


def test_scans_whose_model_has_left_the_store_are_counted_and_stop_nothing(store, tmp_path):
    with open_database(f"sqlite:///{tmp_path}/history.db") as database:
        plant = Plant(store, database)
        publish(store, "moisture", seed=2)
        for version in (1, 2):
            plant.lab_value(12.0, prediction_id=plant.scan(version=version).id)
        shutil.rmtree(store / "moisture/2")
        table = TrainingTable(plant, "moisture")
        assert len(rows_of(b"".join(table))) == 1
        assert table.left_out == {"Version 2 is no longer in the store.": 1}


def test_only_a_scan_that_a_simulated_model_finds_ok_is_marked_as_simulated(store, tmp_path):
    manifest = store / "moisture/1/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"trained_on": "simulated"}))
    with open_database(f"sqlite:///{tmp_path}/history.db") as database:
        plant = Plant(store, database)
        results = [plant.scan(moisture) for moisture in (12, 17, 18, 19, 90)]
        plant.lab(*({"prediction_id": each.id, "value": 12.0} for each in results))
        rows = rows_of(b"".join(TrainingTable(plant, "moisture")))
    origins = {row["record_id"]: row["origin"] for row in rows}
    assert {(each.status, origins[each.id]) for each in results} == {
        ("ok", "simulated"),
        ("suspect", "measured"),
        ("rejected", "measured"),
    }
