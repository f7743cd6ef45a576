import copy
import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageColor

from app.errors import InvalidInputError
from app.imaging.analysis import CubeOptions, analyse_cube
from app.imaging.class_map import UNKNOWN_COLOUR, class_colours, draw_map
from app.imaging.classifiers import BACKGROUND, UNKNOWN
from app.imaging.cube import Cube
from app.imaging.flat_field import CorrectedCube
from app.models.store import ModelStore
from tests.support.calibrations import AXIS, band, dataset
from tests.support.cubes import grain_labels, grain_pixels
from training.data.loading import load_dataset
from training.train import train

LABELS = grain_labels()
SHARES = {"barley": 0.5, "oats": 0.3, "rye": 0.2}
FOREIGN = 0.3 + 0.3 * band(1300, 25) + 0.2 * band(1640, 20)


@pytest.fixture(scope="module")
def grain(trained_store):
    return ModelStore(trained_store).load("grain")


@pytest.fixture(params=["pixel graph", "main graph"])
def model(request, grain):
    assert grain.pixel_graph
    model = copy.copy(grain)
    if request.param == "main graph":
        model.pixel_graph = None
    return model


def as_cube(pixels, axis=AXIS, **fields):
    return Cube(pixels.transpose(0, 2, 1), axis, **fields)


def analyse(model, pixels, axis=AXIS, **fields):
    return analyse_cube(model, CorrectedCube(as_cube(pixels, axis, **fields)))


def test_a_cube_gives_back_its_shares(model):
    result, labels = analyse(model, grain_pixels(LABELS))
    np.testing.assert_array_equal(labels, LABELS)
    assert result.fractions == SHARES
    assert (result.status, result.masked_fraction, result.adulteration) == ("ok", 0, None)


def test_another_axis_unit_and_quantity_are_converted(model):
    axis = np.linspace(5800, 10100, 300)
    pixels = 10 ** -grain_pixels(LABELS, 1e7 / axis)
    result, _ = analyse(model, pixels, axis, axis_unit="cm-1", quantity="reflectance")
    assert result.fractions == SHARES


def test_background_foreign_and_defective_pixels_are_each_counted(model):
    pixels = np.pad(grain_pixels(LABELS), ((5, 5), (5, 5), (0, 0)), constant_values=1.5)
    pixels[10:12, 10:15] = FOREIGN
    pixels[15, 10:13] = np.nan
    result, labels = analyse(model, pixels)
    assert (result.pixels.sample, result.pixels.background, result.pixels.defective) == (
        597,
        600,
        3,
    )
    assert result.masked_fraction == pytest.approx(603 / 1200)
    assert result.unknown_fraction == pytest.approx(10 / 597)
    assert sum(result.fractions.values()) == pytest.approx(587 / 597)
    assert (labels[0, 0], labels[10, 10]) == (BACKGROUND, UNKNOWN)


def test_a_known_class_is_never_masked_however_much_it_looks_like_a_tray(grain):
    labels = np.pad(np.zeros((10, 10), int), 5, constant_values=1)
    pixels = grain_pixels(labels) + 0.3 * labels[..., None]
    pixels[2, 2:6] = FOREIGN + 0.35
    result, _ = analyse(grain, pixels)
    assert result.fractions == {"barley": 0.25, "oats": 0.74, "rye": 0}
    assert result.unknown_fraction == 0.01


def test_a_foreign_cube_is_rejected(model):
    result, _ = analyse(model, np.tile(FOREIGN, (20, 20, 1)))
    assert (result.status, result.unknown_fraction) == ("rejected", 1)


def test_pixels_far_noisier_than_the_calibration_are_recognised(grain):
    result, labels = analyse(grain, grain_pixels(LABELS, noise=0.005))
    np.testing.assert_array_equal(labels, LABELS)
    assert result.diagnostics["noise"] == pytest.approx(0.005, rel=0.15)


def test_a_bad_band_is_interpolated_over(grain):
    pixels = grain_pixels(LABELS)
    pixels[..., grain.pixel_graph.manifest.bands[9]] = 9
    result, _ = analyse(grain, pixels, bad_bands=(grain.pixel_graph.manifest.bands[9],))
    assert result.fractions == SHARES


@pytest.mark.parametrize(
    ("change", "fields", "cause"),
    [
        (lambda x: (x * 9000).astype(np.uint16), {"quantity": "counts"}, "raw counts"),
        (lambda x: x * 9000, {}, "too high for absorbance"),
        (lambda x: np.where(AXIS == 1020, np.nan, x), {}, "no usable value at 1020 nm"),
        (lambda x: x * np.nan, {}, "No pixel of the sample"),
        (lambda x: x[..., :50], {"axis": AXIS[:50]}, "covers 1000-1490 nm"),
        (lambda x: x[..., :50], {"axis": None}, "50 bands and no wavelengths"),
    ],
)
def test_a_cube_that_cannot_be_used_is_refused(model, change, fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        analyse(model, change(grain_pixels(LABELS)), **fields)


def test_a_model_of_values_or_an_unknown_target_is_refused(trained_store, grain):
    correction = CorrectedCube(as_cube(grain_pixels(LABELS)))
    with pytest.raises(InvalidInputError, match="needs a model of classes"):
        analyse_cube(ModelStore(trained_store).load("moisture"), correction)
    with pytest.raises(InvalidInputError, match="no class target 'colour'"):
        analyse_cube(grain, correction, CubeOptions(target="colour"))


def test_a_model_with_a_covariate_needs_it_for_a_cube_too(tmp_path):
    data = dataset("grain", 45)
    warmth = np.linspace(15, 25, len(data))[:, None]
    data = replace(data, covariates=warmth, covariate_names=("temperature",))
    ModelStore(tmp_path).publish("warm", train(data, "pls").files)
    model, cube = ModelStore(tmp_path).load("warm"), CorrectedCube(as_cube(grain_pixels(LABELS)))
    with pytest.raises(InvalidInputError, match="temperature is missing"):
        analyse_cube(model, cube)
    result, _ = analyse_cube(model, cube, CubeOptions(covariates={"temperature": 20}))
    assert result.fractions == SHARES


def test_the_map_shows_each_pixel_in_its_legends_colour(grain):
    pixels = grain_pixels(LABELS)
    pixels[3, 4] = FOREIGN
    result, labels = analyse(grain, pixels)
    picture = np.array(Image.open(io.BytesIO(draw_map(result, labels))))
    colours = np.array([ImageColor.getrgb(c) for c in [*result.legend.values(), UNKNOWN_COLOUR]])
    np.testing.assert_array_equal(picture[:320:16, :480:16], colours[labels])
    assert all((picture[:, 480:] == colour).all(axis=2).any() for colour in colours)


def test_many_classes_get_different_colours():
    assert len(set(class_colours([f"class {n}" for n in range(60)]).values())) == 60


def test_a_cube_tiled_from_real_test_scans_gives_back_its_shares(public_data, tmp_path):
    fitted, test = (
        load_dataset(public_data / "powders" / name, targets=["substance"], group="operator")[0]
        for name in ("train.csv", "test.csv")
    )
    store = ModelStore(tmp_path)
    store.publish("powders", train(fitted, "pls").files)
    rows = np.random.default_rng(0).integers(len(test), size=(40, 40))
    result, _ = analyse(store.load("powders"), test.spectra[rows], test.axis)
    shares = np.bincount(test.target.labels[rows].ravel()) / rows.size
    assert list(result.fractions.values()) == pytest.approx(shares, abs=0.005)
    assert result.masked_fraction == 0


@given(
    arrays(np.float32, (4, 5, 1), elements=st.floats(width=32)),
    st.sampled_from(["absorbance", "reflectance", "kubelka_munk"]),
)
def test_any_values_give_shares_that_add_up_or_an_explanation(grain, gains, quantity):
    with np.errstate(all="ignore"):
        pixels = grain_pixels(LABELS[:4, :5]) * gains
    with suppress(InvalidInputError):
        result, _ = analyse(grain, pixels, quantity=quantity)
        assert sum(result.fractions.values()) + result.unknown_fraction == pytest.approx(1)
