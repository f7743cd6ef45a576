import hashlib
import json

import pytest
from PIL import Image

from app.history.cube_maps import get_map
from app.history.schema import open_database
from tests.support.cubes import grain_labels, grain_pixels, save
from tests.support.server import overtone
from training.imaging.dishes import write_dish


def test_a_dish_is_corrected_by_the_frames_beside_it_and_recorded(tmp_path):
    headers = write_dish(tmp_path / "dish", {"potato": 1}, seed=1, lines=80, samples=80)
    done = overtone("predict", "starch", *headers, "--map", "map.png", "--json", cwd=tmp_path)
    reply = json.loads(done.stdout)
    assert (reply["sample_id"], reply["adulteration"]["adulterants"]) == ("dish", ["potato"])
    assert (
        reply["cube"]["sha256"] == hashlib.sha256((tmp_path / "dish.raw").read_bytes()).hexdigest()
    )
    with Image.open(tmp_path / "map.png") as picture:
        assert picture.getpixel((0, 0)) == (0, 0, 0)
    with open_database(f"sqlite:///{tmp_path}/overtone.db") as database, database.read() as reading:
        assert get_map(reading, reply["id"]) == (tmp_path / "map.png").read_bytes()


@pytest.fixture
def predict(trained_store, tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.hdr", grain_pixels(grain_labels()))
    options = {"cwd": tmp_path, "store": trained_store, "check": False}
    return lambda *arguments: overtone("predict", "grain", "a.hdr", "b.hdr", *arguments, **options)


def test_several_cubes_are_described_and_mapped_into_a_folder(predict, tmp_path):
    output = predict("--map", ".").stdout
    assert output.count("30.00%") == output.count("not shares of its mass") == 2
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("path", "cause"), [("one.png", "same map"), ("a.raw", "cannot be written")]
)
def test_a_map_never_takes_the_place_of_another_file(predict, path, cause):
    assert cause in predict("--map", path).stderr
