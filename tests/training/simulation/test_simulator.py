import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.errors import OvertoneError
from app.imaging.envi import is_header
from training.cli.simulate import command
from training.data.loading import load_with_test
from training.data.table_layout import Layout
from training.data.trainability import check_trainable
from training.simulation.absorbers import WATER, absorbance
from training.simulation.simulator import simulate
from training.simulation.tasks import DESCRIPTIONS, starch
from training.tasks import TASKS

PAPERS = {
    "wool": (908.1, 1676.2, 125, "nm", "absorbance"),
    "starch": (940, 1675, 443, "nm", "reflectance"),
    "tobacco": (10000, 4000, 1557, "cm-1", "absorbance"),
    "indigo": (8000, 14000, 390, "cm-1", "absorbance"),
    "guzheng": (929.21, 1653.43, 440, "nm", "absorbance"),
}


def run(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("task", PAPERS)
def test_the_table_is_ready_to_train_its_task_on_the_papers_axis(task, tmp_path):
    path = tmp_path / "table.csv"
    assert run(task, "--samples", 15, "--output", path) == ""
    data, _, _ = load_with_test(path, TASKS[task].complete(Layout()))
    check_trainable(data)
    axis = data.axis
    assert (axis[0], axis[-1], len(axis), data.axis_unit, data.quantity) == PAPERS[task]
    assert data.trained_on == "simulated"
    assert len(set(data.groups)) == 15


def test_one_seed_gives_one_table_and_another_shares_no_row_with_it():
    first, again, other = (run("wool", "--samples", 3, "--seed", seed) for seed in (4, 4, 5))
    assert first == again
    names = [{line.split(",")[0] for line in table.splitlines()} for table in (first, other)]
    assert names[0] & names[1] == {"sample_id"}


@settings(max_examples=25)
@given(task=st.sampled_from(list(PAPERS)), count=st.integers(1, 12), seed=st.integers(0, 2**40))
def test_every_scan_is_physically_possible(task, count, seed):
    table = simulate(DESCRIPTIONS[task], count, seed)
    assert {len(cells) for cells in table.columns.values()} == {len(table.spectra)}
    assert 0 < table.spectra.min() < table.spectra.max() < (1 if task == "starch" else 2)


def test_wools_grades_follow_its_percentages():
    columns = simulate(DESCRIPTIONS["wool"], 18).columns
    grading = TASKS["wool"].grading
    places = np.searchsorted(grading.limits, np.array(columns["wool_percent"], float), "right")
    assert [grading.classes[place] for place in places] == columns["grade"]


def test_a_distant_probe_gets_less_light():
    table = simulate(DESCRIPTIONS["wool"], 10)
    distances = np.array(table.columns["distance_mm"], float)
    assert (table.spectra[distances == 19] > table.spectra[distances == 5] + 0.05).all()


def test_warm_water_absorbs_at_shorter_wavelengths():
    wavelengths = np.arange(1350, 1550, 0.5)
    cold, warm = (wavelengths[absorbance(WATER, wavelengths, t).argmax()] for t in (0, 30))
    assert 1435 < cold < 1455
    assert warm < cold - 5


def test_a_cameras_pixels_are_the_powder_of_the_table():
    table = simulate(starch.DESCRIPTION, 100)
    labels = np.array(table.columns["starch"])
    means = np.array([table.spectra[labels == name].mean(axis=0) for name in starch.CLASSES])
    for name in starch.CLASSES:
        spots = starch.powder_reflectance(name, np.random.default_rng(1), 20)[:, starch.KEPT_BANDS]
        likeness = np.corrcoef(spots.mean(axis=0), means)[0, 1:]
        assert starch.CLASSES[likeness.argmax()] == name


def test_a_cube_comes_with_its_white_and_dark_frames(tmp_path):
    dish = tmp_path / "dish.hdr"
    run("starch", "--cube", "-o", dish, "--size", "20x24", "--adulterant", "corn=5%")
    headers = sorted(tmp_path.glob("*.hdr"))
    assert [path.stem for path in headers] == ["dish", "dish_dark", "dish_white"]
    assert all(is_header(path.read_bytes()) for path in headers)
    assert "5% corn" in dish.read_text()
    assert "samples = 20" in dish.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["silk"], "Choose one of wool, starch"),
        (["wool", "--cube"], "one dish of starch"),
        (["starch", "--noise", "0"], "go with --cube"),
        (["starch", "--cube", "--size", "big"], "640x666"),
        (["starch", "--cube", "--adulterant", "corn"], "potato=0.2"),
        (["starch", "--cube", "--adulterant", "corn=nan"], "cannot be 'corn=nan'"),
        (["starch", "--cube", "--adulterant", "corn=101"], "from 0 to 100"),
    ],
)
def test_a_wrong_option_is_named(arguments, message):
    with pytest.raises(OvertoneError, match=message):
        run(*arguments)
