"""Identity libraries, on simulated materials unless a test names a public set."""

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.models.store import ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from tests.support.libraries import scans_of, write_library
from tests.support.server import Server, overtone
from training.data.table_layout import Layout
from training.job import TrainingJob, calibrate, run_training

MATERIALS = {"Lactose": 1, "Lotus starch": 2, "10023": 3}


def job(path, **options):
    return TrainingJob([path], "raw", Layout(targets=["material"]), **options)


def answers(model, scans):
    return predict(model, [Spectrum(scan) for scan in scans])


def matches(model, scans):
    return [each.predictions["material"].matches for each in answers(model, scans)]


@pytest.fixture
def store(tmp_path):
    store = ModelStore(tmp_path / "store")
    table = write_library(tmp_path / "library.csv", MATERIALS, lots=20)
    run_training(job(table, recipe="identity"), store)
    return store


def test_new_lots_match_their_material_at_the_stated_rate_and_strangers_match_nothing(store):
    model = store.load("raw", 1)
    found = [
        each == [name]
        for name, number in MATERIALS.items()
        for each in matches(model, scans_of(number, lots=100, scans=1, seed=1))
    ]
    assert 0.9 <= np.mean(found) < 1
    assert matches(model, [scans_of(number)[0] for number in range(10, 60)]) == [[]] * 50


def test_a_broken_scan_is_rejected(store):
    scan = scans_of(1, seed=1)[0]
    spiked = scan + (np.arange(len(scan)) == 100) * 0.5
    noise = np.random.default_rng(0).normal(scan.mean(), scan.std(), len(scan))
    broken = [scan * 100, np.full_like(scan, 0.4), np.minimum(scan, np.median(scan)), spiked, noise]
    assert [each.status for each in answers(store.load("raw", 1), broken)] == ["rejected"] * 5


def test_adding_materials_moves_no_other_limit_and_names_a_collision(store, tmp_path):
    added = write_library(tmp_path / "more.csv", {"Aspirin": 4, "Milk sugar": 1}, lots=8, seed=2)
    said = overtone("train", added, "--task", "raw", "--extend", store=tmp_path / "store").stdout
    assert "Milk sugar collides with Lactose" in said
    assert "Aspirin collides" not in said
    before, after = store.load("raw", 1), store.load("raw", 2)
    kept = [each for each in after.manifest.targets[0].materials if each.name in MATERIALS]
    assert kept == before.manifest.targets[0].materials
    assert ["Aspirin"] in matches(after, scans_of(4, seed=1))
    assert max(map(len, matches(after, scans_of(1, seed=1)))) == 2
    report = (store.folder("raw", 2) / "report.html").read_text()
    assert "Milk sugar: not at 75%" in report


def test_a_mislabelled_scan_is_named_and_does_not_widen_the_limit(tmp_path):
    table = write_library(tmp_path / "library.csv", {"Lactose": 1}, lots=20)
    with table.open("a") as file:
        print("wrong drum", "Lactose", *scans_of(2)[0], sep=",", file=file)
    store = ModelStore(tmp_path / "store")
    _, calibration = run_training(job(table), store)
    assert [calibration.data.sample_ids[row] for row in calibration.fits["material"].removed] == [
        "wrong drum"
    ]
    assert matches(store.load("raw", 1), scans_of(2)) == [[]] * 12


def test_one_name_for_unrelated_materials_is_refused(tmp_path):
    table = write_library(tmp_path / "mixed.csv", {f"m{n}": n for n in range(8)}, lots=1)
    rows = [line.split(",") for line in table.read_text().splitlines()]
    lines = [",".join([row[0], "Starch", *row[2:]]) for row in rows[1:]]
    table.write_text("\n".join([",".join(rows[0]), *lines]))
    with pytest.raises(InvalidInputError, match="almost anything would match"):
        calibrate(job(table), ModelStore(tmp_path / "store"))


def test_a_test_set_whose_strangers_pass_makes_the_library_unfit(tmp_path):
    table = write_library(tmp_path / "library.csv", {"Lactose": 1}, lots=20)
    test = write_library(tmp_path / "test.csv", {"Lactose": 1, "Look-alike": 1}, seed=1)
    manifest = calibrate(job(table, test=test), ModelStore(tmp_path / "store")).manifest
    assert not manifest.fit_for_use
    assert "could pass as a material that they are not" in manifest.fitness


def test_good_oregano_alone_judges_drums_over_http(public_data, tmp_path):
    folder = public_data / "oregano"
    training = ["train", folder / "train.csv", "--task", "oregano", "--target", "material"]
    overtone(*training, store=tmp_path / "store")
    with Server(tmp_path, tmp_path / "store") as server:
        file = {"file": (folder / "test.csv").read_bytes()}
        results = server.client.post("/api/v1/tasks/oregano/predict", files=file).json()["results"]
    truth = [line.split(",")[1] for line in (folder / "test.csv").read_text().splitlines()[1:]]
    passed = [name for name, each in zip(truth, results, strict=True) if each["verdict"] == "pass"]
    assert passed.count("oregano") >= 7
    assert len(passed) - passed.count("oregano") <= 2
