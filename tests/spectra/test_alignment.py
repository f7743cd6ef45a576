import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from app.errors import InvalidInputError
from app.spectra.alignment import Aligner
from app.spectra.spectrum import Spectrum

AXIS = np.linspace(1000, 1700, 141)
ALIGN = Aligner("corn version 1", AXIS, "nm", "absorbance")

FROM_ABSORBANCE = {
    "absorbance": lambda a: a,
    "reflectance": lambda a: 10**-a,
    "transmittance": lambda a: 10**-a,
    "reflectance_percent": lambda a: 100 * 10**-a,
    "transmittance_percent": lambda a: 100 * 10**-a,
    "kubelka_munk": lambda a: (1 - 10**-a) ** 2 / (2 * 10**-a),
}


def absorbance(nm):
    return 0.3 + 0.4 * np.exp(-0.5 * ((nm - 1450) / 50) ** 2)


def refusal(spectrum, align=ALIGN):
    with pytest.raises(InvalidInputError) as caught:
        align([spectrum])
    return caught.value


@given(
    points=st.integers(150, 900),
    margin=st.floats(0, 80),
    unit=st.sampled_from(["nm", "cm-1"]),
    descending=st.booleans(),
    quantity=st.sampled_from(list(FROM_ABSORBANCE)),
)
def test_any_way_of_writing_a_scan_aligns_to_the_same_values(
    points, margin, unit, descending, quantity
):
    ends = np.array([1000 - margin, 1700 + margin])
    axis = np.linspace(*(ends if unit == "nm" else 1e7 / ends), points)[:: -1 if descending else 1]
    values = FROM_ABSORBANCE[quantity](absorbance(axis if unit == "nm" else 1e7 / axis))
    aligned, _ = ALIGN([Spectrum(values, axis, unit, quantity)])
    np.testing.assert_allclose(aligned[0], absorbance(AXIS), atol=3e-5)


def test_resampling_agrees_with_a_spline():
    axis = np.linspace(990, 1710, 97)
    expected = CubicSpline(axis, absorbance(axis))(AXIS)
    np.testing.assert_allclose(ALIGN.values(Spectrum(absorbance(axis), axis)), expected, atol=3e-5)


def test_an_axis_that_was_only_rounded_keeps_its_values_exactly():
    values = np.random.default_rng(0).random(len(AXIS))
    assert (ALIGN.values(Spectrum(values, AXIS + 0.04)) == values).all()


def test_an_axis_may_fall_short_by_half_a_step_and_its_end_is_then_held():
    axis = np.linspace(1002.5, 1697.5, 140)
    aligned = ALIGN.values(Spectrum(axis / 1000, axis))
    assert aligned[[0, -1]] == pytest.approx([1.0025, 1.6975])


def test_an_axis_that_falls_shorter_is_refused_with_both_ranges():
    axis = np.linspace(1003, 1700, 140)
    cause = refusal(Spectrum(absorbance(axis), axis)).cause
    assert cause == "The spectrum covers 1003-1700 nm, but corn version 1 needs 1000-1700 nm."


def test_a_hole_in_the_scan_is_not_bridged():
    axis = AXIS[(AXIS <= 1400) | (AXIS >= 1500)]
    assert "no points in 1400-1500 nm" in refusal(Spectrum(absorbance(axis), axis)).cause


@pytest.mark.parametrize(
    ("point", "words"), [(1020, "repeats 1020"), (900, "out of order"), (-5, "no wavelength")]
)
def test_a_bad_axis_is_refused_with_the_point(point, words):
    axis = AXIS.copy()
    axis[5] = point
    error = refusal(Spectrum(absorbance(AXIS), axis))
    assert (error.field, words in error.cause) == ("axis", True)


def test_zero_reflectance_matters_only_inside_the_models_range():
    axis = np.arange(900.0, 1801, 5)
    values = 10 ** -absorbance(axis)
    values[0] = 0
    aligned = ALIGN.values(Spectrum(values, axis, quantity="reflectance"))
    np.testing.assert_allclose(aligned, absorbance(AXIS))
    values[40] = 0
    assert "at 1100 nm" in refusal(Spectrum(values, axis, quantity="reflectance")).cause


def test_counts_are_never_taken_for_absorbance():
    assert refusal(Spectrum(absorbance(AXIS), quantity="counts")).field == "quantity"


def test_transmittance_is_not_reflectance():
    align = Aligner("starch", AXIS, "nm", "reflectance")
    assert refusal(Spectrum(absorbance(AXIS), quantity="transmittance"), align).field == "quantity"


def test_a_model_of_unspecified_quantity_converts_nothing():
    align = Aligner("corn", AXIS, "nm", "unspecified")
    values = absorbance(AXIS)
    assert (align.values(Spectrum(values, quantity="reflectance_percent")) == values).all()


def test_a_covariate_is_found_in_a_column_of_any_case_unless_one_was_sent():
    align = Aligner("indigo", AXIS, "nm", "absorbance", ["temperature"])
    columns = {" Temperature": "21.5"}
    assert align.covariates(Spectrum(AXIS, columns=columns)) == [21.5]
    assert align.covariates(Spectrum(AXIS, covariates={"temperature": 30}, columns=columns)) == [30]
    assert refusal(Spectrum(AXIS), align).field == "covariates.temperature"


def test_the_bad_spectrum_among_several_is_named():
    with pytest.raises(InvalidInputError, match=r"Spectrum 1 \('B'\)") as caught:
        ALIGN([Spectrum(AXIS), Spectrum(AXIS * np.nan, sample_id="B")])
    assert caught.value.field == "spectra[1].values"


@pytest.mark.parametrize("header", ["Sample temp", "SAMPLE-TEMP", "Sample Temp (°C)"])
def test_a_covariate_is_found_under_any_header_that_training_takes(header):
    align = Aligner("meat", AXIS, "nm", "absorbance", ["sample_temp", "humidity"])
    assert align.covariates(Spectrum(AXIS, columns={header: "21.5", "humidity": "40%"})) == [
        21.5,
        40,
    ]
