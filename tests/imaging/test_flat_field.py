import numpy as np
import pytest

from app.errors import InvalidInputError
from app.imaging.cube import Cube
from app.imaging.envi import open_cube
from app.imaging.flat_field import CorrectedCube

BANDS = np.arange(100)
TRUTH = np.broadcast_to(np.linspace(0.2, 0.7, 100)[:, None], (6, 100, 8))


@pytest.fixture
def frames():
    """A cube, a white and a dark, from a detector whose elements all differ."""
    random = np.random.default_rng(0)
    dark, response = random.uniform(900, 1100, (100, 8)), random.uniform(3e4, 4e4, (100, 8))
    scenes = (TRUTH, np.ones((3, 1, 1)), np.zeros((3, 1, 1)))
    return [(scene * response + dark).round().astype(np.uint16) for scene in scenes]


def corrected(*arrays, bands=BANDS):
    correction = CorrectedCube(*map(Cube, arrays))
    return correction.read(slice(None), bands, correction.bridges(bands))


def test_reflectance_is_raw_less_dark_over_white_less_dark(frames):
    np.testing.assert_allclose(corrected(*frames), TRUTH, atol=1e-4)


def test_dead_and_saturated_elements_are_bridged_from_bands_that_were_not_asked_for(frames):
    raw, white, dark = frames
    raw[:, 40, 2] = white[:, 40, 2] = dark[0, 40, 2]
    white[:, 60:62, 5] = 65535
    white[0, 10, 1] = 65535
    bands = np.array([10, 40, 61])
    np.testing.assert_allclose(corrected(*frames, bands=bands), TRUTH[:, bands], atol=1e-4)


def test_a_dead_column_and_a_saturated_value_are_never_invented(frames):
    raw, white, dark = frames
    white[:, :, 3] = dark[:, :, 3]
    raw[1, 50, 6] = 65535
    expected = np.zeros(TRUTH.shape, bool)
    expected[:, :, 3] = expected[1, 50, 6] = True
    np.testing.assert_array_equal(np.isnan(corrected(*frames)), expected)


def test_a_twelve_bit_camera_saturates_below_the_top_of_its_integers():
    raw = np.full((2, 100, 2), 2000, np.uint16)
    raw[0, 7, 1] = 4095
    assert np.argwhere(np.isnan(corrected(raw))).tolist() == [[0, 7, 1]]


def test_a_white_of_the_cubes_own_size_is_used_pixel_by_pixel():
    white = np.random.default_rng(0).uniform(500, 1000, TRUTH.shape)
    np.testing.assert_allclose(corrected(TRUTH * white, white), TRUTH, atol=1e-5)


def test_swapped_or_mismatched_frames_are_refused(frames):
    raw, white, dark = frames
    with pytest.raises(InvalidInputError, match="not swapped"):
        corrected(raw, dark, white)
    with pytest.raises(InvalidInputError, match="dark frame has 7 samples"):
        corrected(raw, white, dark[:, :, 1:])
    with pytest.raises(InvalidInputError, match="wavelengths are not the cube's"):
        CorrectedCube(Cube(raw, 900.0 + BANDS), Cube(white, 950.0 + BANDS))


def test_real_frames_with_saturated_elements_give_a_known_grey(public_data):
    folder = public_data / "cube-references"
    white, dark = (open_cube(folder / f"{name}.hdr").stored for name in ("white", "dark"))
    grey = np.tile(dark + 0.4 * (white.astype(float) - dark), (2, 1, 1))
    grey[:, white[0] == 65535] *= 1.2  # The white was brighter there than it could say.
    values = corrected(grey, white, dark, bands=np.arange(256))
    assert np.isfinite(values).mean() > 0.999
    np.testing.assert_allclose(values[np.isfinite(values)], 0.4, atol=1e-4)
