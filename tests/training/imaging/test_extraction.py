import numpy as np
import pytest

from app.errors import InvalidInputError
from app.imaging.analysis import analyse_cube
from app.imaging.frames import CubeFiles
from app.models.store import ModelStore
from app.spectra.readers import read_file
from tests.support.calibrations import AXIS
from tests.support.cubes import save
from tests.support.server import overtone
from training.data.loading import load_dataset
from training.imaging.dishes import write_dish
from training.imaging.extraction import Extraction, extract_table, write_table
from training.imaging.labelled_cubes import gather_cubes
from training.train import train

SPECTRUM = np.linspace(0.4, 0.7, len(AXIS))
DISH = np.hypot(*np.ogrid[-20:20, -20:20]) < 16


def extract(output, sources, label=None, **how):
    with output.open("wb") as file:
        cubes = gather_cubes(sources, "class", label, None, None)
        write_table(list(extract_table(cubes, Extraction(**how))), file)
    return output


@pytest.fixture
def header(tmp_path):
    return save(tmp_path / "potato" / "one.hdr", np.where(DISH[..., None], SPECTRUM, 0.02))


def test_circles_stay_inside_the_sample_and_take_their_folders_name(header, tmp_path):
    overtone("extract", header, "--from", 1100, "--target", "starch", "-o", tmp_path / "table.csv")
    spectra = read_file(tmp_path / "table.csv")
    assert len({each.columns["region"] for each in spectra}) == 40
    assert {(each.sample_id, each.columns["starch"]) for each in spectra} == {
        ("potato/one", "potato")
    }
    np.testing.assert_allclose([each.values for each in spectra], [SPECTRUM[10:]] * 40, rtol=1e-6)


def test_a_label_is_no_formula_in_a_spreadsheet_and_reads_back_unchanged(header, tmp_path):
    table = extract(tmp_path / "table.csv", [header], label="=1+1")
    assert "'=1+1" in table.read_text()
    assert read_file(table)[0].columns["class"] == "=1+1"


@pytest.mark.parametrize(
    ("row", "how", "cause"),
    [
        ("potato/one.hdr,,,,", {"radius": 20}, r"No circle of radius 20 .* --radius 14"),
        ("potato/one.hdr,30,0,20,10", {}, "does not lie in the cube's 40 x 40"),
        ("potato/one.hdr,0,0,,", {}, "row 2: A box needs whole numbers"),
        (",0,0,5,5", {}, "row 2: No cube is named"),
        ("potato/one.hdr,,,,", {"low": 2000}, "covers 1000-1700 nm"),
    ],
)
def test_what_cannot_be_extracted_is_explained(header, tmp_path, row, how, cause):
    (tmp_path / "cubes.csv").write_text(f"cube,left,top,width,height\n{row}\n")
    with pytest.raises(InvalidInputError, match=cause):
        extract(tmp_path / "table.csv", [tmp_path / "cubes.csv"], **how)


def test_a_model_from_extracted_dishes_finds_an_adulterant(tmp_path):
    for seed, base in enumerate(["lotus_root", "potato"] * 8):
        (tmp_path / base).mkdir(exist_ok=True)
        size = {"lines": 30, "samples": 30}
        write_dish(tmp_path / base / f"dish{seed}", {}, seed=seed, base=base, **size)
    table = extract(tmp_path / "table.csv", [tmp_path], regions=5, low=940, high=1675)
    data, _ = load_dataset(table, targets=["class"])
    assert (len(data), data.quantity, data.trained_on) == (80, "reflectance", "simulated")

    store = ModelStore(tmp_path / "store")
    store.publish("own", train(data, "pls").files)
    files = write_dish(tmp_path / "mixed", {"potato": 10}, seed=99, lines=60, samples=60)
    result, _ = analyse_cube(store.load("own"), CubeFiles(*files).open())
    assert result.fractions["potato"] == pytest.approx(0.075, abs=0.015)


@pytest.mark.parametrize("radius", [0, 1])
def test_four_real_polymers_are_separated_on_counts_not_trained_on(public_data, tmp_path, radius):
    header = public_data / "cube-plastics" / "grid.hdr"
    boxes = [f"{header},polymer {n},{n % 2 * 10},{n // 2 * 10},10,5" for n in range(4)]
    (tmp_path / "cubes.csv").write_text("\n".join(["cube,polymer,left,top,width,height", *boxes]))
    how = {"radius": radius, "regions": 50, "regions_as_samples": True}
    table = extract(tmp_path / "table.csv", [tmp_path / "cubes.csv"], **how)
    data, _ = load_dataset(table, targets=["polymer"])
    assert data.quantity == "counts"

    store = ModelStore(tmp_path / "store")
    store.publish("plastics", train(data, "pls").files)
    result, labels = analyse_cube(store.load("plastics"), CubeFiles(header).open())
    truth, unseen = np.kron([[0, 1], [2, 3]], np.ones((10, 10))), np.arange(20) % 10 >= 5
    assert np.mean((labels == truth)[unseen]) >= 0.95
    assert not ((labels != truth) & (labels >= 0)).any()
    assert result.masked_fraction == 0
