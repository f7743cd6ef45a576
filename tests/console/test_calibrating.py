"""A chemist calibrates in the browser, from files as they were published."""

import numpy as np
from playwright.sync_api import expect

from tests.console.visitor import table_of
from tests.support.calibrations import dataset
from tests.support.server import Server

TRAINING_MS = 240_000
SUGARCANE = ["Micronir1700rep1.CSV", "References.csv", "README.txt", "Micronir1700rep2.CSV"]


def start(chemist, task):
    chemist.field("Task").fill(task)
    chemist.button("Start").click()
    chemist.sees(f"Calibration of {task}")


def read(chemist):
    expect(chemist.main.locator(".reading-state")).to_have_text("", timeout=TRAINING_MS)


def train(chemist, button, version):
    chemist.button(button).click()
    latest = chemist.main.locator(".training").first
    expect(latest).to_contain_text(f"Version {version}: Fit for use", timeout=TRAINING_MS)


def test_from_published_files_to_a_promoted_model_and_a_result(visit, public_data, tmp_path):
    folder = public_data / "sugarcane"
    with Server(tmp_path, tmp_path / "store", trainer=True, trainer_niceness=0) as server:
        chemist = visit(server, "calibrate")
        page = chemist.page
        start(chemist, "sugarcane")
        chemist.drop({name: (folder / name).read_bytes() for name in SUGARCANE})
        read(chemist)
        chemist.sees("to 120 of 120 scans", "grouped as 60 samples", "1.15 to 51.01, in 114 scans")
        expect(chemist.field("Use README.txt as")).to_have_value("unused")

        chemist.field("CP").check()
        chemist.field("Unit: CP").fill("%")
        chemist.field("Acceptable RMSEP: CP").fill("1,2")
        chemist.field("Method").select_option("pls")
        train(chemist, "Train", 1)
        chemist.sees("This version is serving.", "From 60 samples")

        read(chemist)
        chemist.field("Colour by").select_option("ADF")
        spectra = chemist.main.locator(".linked .u-over").first
        among_them = {"x": 300, "y": 0.85 * spectra.bounding_box()["height"]}
        spectra.hover(position=among_them)
        tags = chemist.main.locator(".pointed")
        expect(tags.first).to_contain_text(" · ADF ")
        expect(tags).to_have_text([tags.first.inner_text()] * 3)
        sample = tags.first.inner_text().partition(" ")[0]
        spectra.click(position=among_them)
        expect(chemist.dialog).to_contain_text(f"Exclude {sample}")
        chemist.confirm("The cup was half empty.")
        expect(chemist.button("Put back")).to_be_visible()

        page.goto("about:blank")
        server.stop()
        server.start()
        page.go_back()
        chemist.sees("The cup was half empty.")
        expect(chemist.field("Acceptable RMSEP: CP")).to_have_value("1.2")
        train(chemist, "Train again", 2)
        chemist.sees("From 59 samples")
        with page.expect_popup() as report:
            chemist.follow("Training report")
        expect(report.value.locator("body")).to_contain_text("The cup was half empty.")

        chemist.follow("Compare and promote")
        page.get_by_role("button", name="Promote").first.click()
        chemist.confirm("Without the bad scan.")
        chemist.sees("Version 2 is serving.")

        header, first = (folder / "Micronir1700rep3.CSV").read_bytes().splitlines(True)[:2]
        chemist.open("measure?task=sugarcane").drop({"scan.csv": header + first})
        expect(chemist.main.locator(".verdict")).to_be_visible()
        (record,) = server.records()
        assert record["model"]["version"] == "2"
        chemist.sees("Spectrum: OK", "95% interval")

        # A third scan of the same samples: this shows that the join was right, not the accuracy.
        third = {"file": ("third.csv", (folder / "Micronir1700rep3.CSV").read_bytes())}
        results = server.client.post("/api/v1/tasks/sugarcane/predict", files=third).json()[
            "results"
        ]
        rows = (
            line.split(";") for line in (folder / "References.csv").read_text().splitlines()[1:]
        )
        lab = {row[0].strip(): float(row[2]) for row in rows}
        errors = [
            each["predictions"]["CP"]["value"] - lab[each["sample_id"]]
            for each in results
            if each["status"] != "rejected"
        ]
        assert len(errors) > 50 and np.sqrt(np.mean(np.square(errors))) < 1.2


def test_without_a_trainer_the_page_says_how_to_start_one_and_keeps_the_files(visit, tmp_path):
    with Server(tmp_path, tmp_path / "store") as server:
        chemist = visit(server, "calibrate")
        chemist.sees("No trainer is running", "overtone trainer")
        start(chemist, "flour")
        scans = table_of({"S1": dataset("moisture", count=1).spectra[0]})
        for content in (b"earlier", scans):
            chemist.drop({"<b>&.csv": content})
            chemist.sees("_b_&.csv")
        chemist.button("Replace").click()
        chemist.sees("2 kB", "Waiting for the trainer")
        chemist.follow("← Calibrate")
        chemist.button("Delete").click()
        chemist.dialog.get_by_role("button", name="Delete").click()
        expect(chemist.main.get_by_role("table")).to_have_count(0)
