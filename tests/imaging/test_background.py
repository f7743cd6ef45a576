import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from app.imaging.background import find_background, otsu
from app.imaging.envi import open_cube

DISH = np.hypot(*np.ogrid[-30:30, -30:30]) < 22
NOISE = np.random.default_rng(0).normal(0, 0.01, DISH.shape)


@pytest.mark.parametrize("stage", [0.04, 0.35, 0.98])
def test_a_dark_grey_or_white_stage_is_found(stage):
    np.testing.assert_array_equal(find_background(np.where(DISH, 0.6, stage) + NOISE), ~DISH)


def test_a_dark_belt_is_found_where_the_sample_runs_off_the_frame():
    belt = np.tile(np.arange(60) < 20, (60, 1))
    np.testing.assert_array_equal(find_background(np.where(belt, 0.05, 0.6) + NOISE), belt)


@pytest.mark.parametrize(
    "sample",
    [np.full(DISH.shape, 0.6), 0.6 + NOISE, 0.7 - 2e-4 * np.hypot(*np.ogrid[-30:30, -30:30]) ** 2],
)
def test_a_sample_that_fills_its_frame_keeps_every_pixel(sample):
    assert not find_background(sample).any()


def test_a_black_particle_in_the_dish_is_sample():
    image = np.where(DISH, 0.6, 0.04)
    image[28:32, 28:32] = 0.04
    np.testing.assert_array_equal(find_background(image), ~DISH)


def test_four_polymers_are_kept_where_plain_otsu_drops_most(public_data):
    image = open_cube(public_data / "cube-plastics" / "grid.hdr").stored.mean(axis=1)
    assert (image <= otsu(image.ravel())[0]).sum() > 250
    assert not find_background(image).any()


@given(arrays(np.float32, (6, 7), elements=st.floats(width=32)))
def test_the_background_is_never_everything_nor_a_defective_pixel(image):
    background = find_background(image)
    assert not background.all()
    assert np.isfinite(image[background]).all()
