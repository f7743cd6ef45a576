import re

import numpy as np
import pytest

from app.imaging.adulteration import Tally, judge_adulteration, mirror
from app.imaging.analysis import analyse_cube
from app.imaging.cube import Cube
from app.imaging.flat_field import CorrectedCube
from app.imaging.frames import CubeFiles
from app.models.pixel_manifest import NoiseLevel
from app.models.store import SHIPPED_STORE, ModelStore
from training.imaging.dishes import write_dish
from training.simulation.tasks.starch import CAMERA_AXIS, powder_reflectance

ADULTERANTS = ("potato", "corn", "sweet_potato", "cassava")


@pytest.fixture(scope="module")
def starch():
    return ModelStore(SHIPPED_STORE).load("starch", 1)


@pytest.fixture
def dish(starch, tmp_path):
    def analyse(adulterants, seed, side=120, **options):
        size = {"lines": side, "samples": side}
        files = write_dish(tmp_path / f"{seed}", adulterants, seed=seed, **size, **options)
        return analyse_cube(starch, CubeFiles(*files).open())[0]

    return analyse


@pytest.fixture
def powder(starch):
    """Analyses 6,400 noisy pixels of lotus root, after `change` has had its way with them."""

    def analyse(change):
        random = np.random.default_rng(3)
        pixels = change(powder_reflectance("lotus_root", random, 6400), random)
        pixels = (pixels + random.normal(0, 0.005, pixels.shape)).reshape(80, 80, -1)
        return analyse_cube(starch, CorrectedCube(Cube(pixels.transpose(0, 2, 1), CAMERA_AXIS)))[0]

    return analyse


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_adulterants_at_two_in_a_thousand_are_named(dish, count):
    found = dish(dict.fromkeys(ADULTERANTS[:count], 0.2), seed=count).adulteration
    assert (found.finding, set(found.adulterants)) == ("adulterated", set(ADULTERANTS[:count]))


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_pure_dish_raises_no_alarm(dish, seed):
    result = dish({}, seed)
    assert result.adulteration.finding == "not_detected"
    assert "simulated" in result.adulteration.summary
    assert result.masked_fraction == pytest.approx(1 - np.pi * 0.46**2, abs=0.015)


def test_the_share_rises_with_the_concentration(dish):
    shares = [dish({"corn": percent}, seed=20 + n) for n, percent in enumerate((0.2, 0.6, 1.0))]
    assert [each.fractions["corn"] for each in shares] == pytest.approx([15e-4, 45e-4, 75e-4], 0.25)


def test_a_dish_of_another_starch_is_all_adulterant(dish):
    result = dish({}, seed=5, side=50, base="cassava")
    assert result.adulteration.adulterants == ["cassava"]
    assert result.fractions["cassava"] > 0.99


@pytest.mark.parametrize("options", [{"side": 16}, {"side": 26}, {"side": 60, "noise": 0.09}])
def test_a_dish_too_small_or_noisy_to_tell_is_not_called_clean(dish, options):
    assert dish({}, seed=6, **options).adulteration.finding == "inconclusive"


def test_particles_of_no_known_class_keep_a_dish_from_being_called_clean(powder):
    def contaminate(pixels, random):
        pixels[::400] *= 1 - 0.3 * np.exp(-(((CAMERA_AXIS - 1130) / 60) ** 2))
        return pixels

    result = powder(contaminate)
    assert result.unknown_fraction == 16 / 6400
    assert result.adulteration.finding == "inconclusive"


def test_an_even_blend_is_not_called_clean(powder):
    result = powder(
        lambda pixels, random: 0.75 * pixels + 0.25 * powder_reflectance("corn", random)
    )
    assert result.adulteration.finding == "inconclusive"
    percent = re.search(r"blended with (\d+)% corn", result.adulteration.summary)[1]
    assert int(percent) == pytest.approx(25, abs=9)  # Three times the spread between lots.


def test_pixels_that_differ_in_band_depth_hide_no_adulterant(powder):
    def roughen(pixels, random):
        pixels[::400] = powder_reflectance("cassava", random, 16)
        return pixels ** random.lognormal(0, 0.15, (len(pixels), 1))

    assert powder(roughen).adulteration.adulterants == ["cassava"]


def test_a_rim_that_looks_like_an_adulterant_raises_no_alarm(powder):
    def put_on_a_stage(pixels, random):
        reach = np.hypot(*np.ogrid[-40:40, -40:40]).ravel()
        pixels[reach > 34] = 0.8 * powder_reflectance("corn", random)
        pixels[reach > 35] = 0.04
        return pixels

    assert powder(put_on_a_stage).adulteration.finding == "not_detected"


def test_a_material_whose_difference_hides_in_each_pixels_noise_is_rejected(powder):
    result = powder(lambda pixels, _: pixels + 0.004 * np.sin(CAMERA_AXIS / 9))
    assert (result.status, result.adulteration.finding) == ("rejected", "inconclusive")


def test_real_materials_get_no_finding_from_the_simulated_model(starch, public_data):
    table = np.genfromtxt(public_data / "powders" / "test.csv", str, delimiter=",")
    axis, random = table[0, 3:].astype(float), np.random.default_rng(0)
    for substance in set(table[1:, 2]):
        scans = 10 ** -table[table[:, 2] == substance, 3:].astype(float)
        pixels = random.choice(scans, (25, 25)) + random.normal(0, 0.005, (25, 25, len(axis)))
        result, _ = analyse_cube(starch, CorrectedCube(Cube(pixels.transpose(0, 2, 1), axis)))
        assert (result.status, result.adulteration.finding) == ("rejected", "inconclusive")


def test_a_mirror_image_keeps_brightness_and_reverses_the_departure():
    mean, departure = np.array([3.0, 4.0]), np.array([0.4, -0.3])
    np.testing.assert_allclose(
        mirror(0.8 * mean + departure[None], mean)[0], 0.8 * mean - departure
    )


@pytest.mark.parametrize(
    ("mirrored", "from_pure", "from_a", "expected"),
    [(0, 0, 0, ["a", "b"]), (50, 0, 0, ["a"]), (0, 6e-4, 0, ["a"]), (0, 0, 0.1, ["a"])],
)
def test_a_share_counts_only_above_every_source_of_false_alarms(
    mirrored, from_pure, from_a, expected
):
    rates = [[0, 0, from_pure], [0, 0, from_a], [0, 0, 0]]
    level = NoiseLevel(noise=0, accuracy=1, unknown_above=3, found=[1, 1, 1], false_alarms=rates)
    tally = Tally(np.array([100_000, 600, 60, 0]), np.array([100_000, 0, mirrored, 0]))
    assert judge_adulteration(["pure", "a", "b"], 0, tally, level).adulterants == expected
