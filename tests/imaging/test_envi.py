import csv
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError, OvertoneError, TooLargeError
from app.imaging.envi import open_cube, read_cube_spectra
from tests.support.cubes import CODES, ORDERS, save

PIXELS = np.arange(60).reshape(3, 4, 5)
AXIS = [1000, 1010.5, 1020, 1030, 1040]


@pytest.fixture
def header(tmp_path):
    return save(tmp_path / "cube.hdr", PIXELS, AXIS, dtype="<u2")


def assert_is_the_cube(cube):
    np.testing.assert_array_equal(cube.read(slice(None), np.arange(5)), PIXELS.transpose(0, 2, 1))
    np.testing.assert_array_equal(cube.axis, AXIS)


@pytest.mark.parametrize("interleave", ORDERS)
@pytest.mark.parametrize("byte_order", "<>")
def test_every_layout_and_type_gives_the_same_cube(tmp_path, interleave, byte_order):
    for kind in CODES:
        layout = {"dtype": byte_order + kind, "interleave": interleave}
        cube = open_cube(save(tmp_path / f"{kind}.hdr", PIXELS, AXIS, **layout))
        assert_is_the_cube(cube)
        assert cube.quantity == (None if kind[0] == "f" else "counts")


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.upper().encode("utf-8-sig"),
        lambda text: text.replace(" = ", "\t=").replace("\n", " \n\n").encode(),
        lambda text: (text + "; bands = 9\ndescription = {藕粉\nlines = 7}").encode("gbk"),
        lambda text: text.replace("byte order = 0\n", "").encode(),
        lambda text: (text + "wavelength = {1, 1.0105, 1.02, 1.03, 1.04,}").encode(),
    ],
)
def test_a_header_saved_another_way_gives_the_same_cube(header, rewrite):
    header.write_bytes(rewrite(header.read_text()))
    assert_is_the_cube(open_cube(header))


@pytest.mark.parametrize("name", ["cube", "CUBE.DAT", "cube.bil"])
def test_the_data_file_is_found_by_its_usual_names(header, name):
    header.with_suffix(".raw").rename(header.with_name(name))
    assert_is_the_cube(open_cube(header))


def test_a_missing_or_ambiguous_data_file_is_refused(header):
    header.with_suffix(".dat").write_bytes(b"")
    with pytest.raises(InvalidInputError, match="could each be the data"):
        open_cube(header)
    with pytest.raises(InvalidInputError, match="no data file"):
        open_cube(header.rename(header.with_name("other.hdr")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lines = 4", "describes 160 bytes .* has 120"),
        ("data type = 1", "describes 60 bytes .* has 120"),
        ("data type = 6", "real number types"),
        ("samples = -4", "not a whole number"),
        ("bands = 0", "no bands"),
        ("byte order = 2", "byte order is 2"),
        ("interleave = tiled", "not BIL, BIP or BSQ"),
        ("wavelength = {1000,5, 1010,5, 1020, 1030, 1040}", "7 numbers for 5 bands"),
        ("wavelength = {1, 2, nan, 4, 5}", "not finite"),
        ("wavelength = {1000, 1010", "ends inside the braces"),
        ("wavelength units = GHz", "units are 'ghz'"),
        ("reflectance scale factor = 0", "scale factor is 0"),
    ],
)
def test_an_inconsistent_header_is_refused_with_the_cause(header, line, cause):
    header.write_text(header.read_text() + line)
    with pytest.raises(InvalidInputError, match=f"'cube.hdr': .*{cause}"):
        open_cube(header)


def test_a_cube_past_the_limits_is_refused_by_its_header(header):
    header.write_text(header.read_text() + "lines = 90000\nsamples = 90000")
    with pytest.raises(TooLargeError, match="8,100,000,000 pixels"):
        open_cube(header)


def test_scale_factor_and_ignored_value_are_applied(tmp_path):
    extra = "reflectance scale factor = 100\ndata ignore value = 1"
    cube = open_cube(save(tmp_path / "cube.hdr", PIXELS, AXIS, dtype="<i2", extra=extra))
    assert cube.quantity == "reflectance"
    np.testing.assert_allclose(cube.read(slice(1), np.arange(3))[0, :, 0], [0, np.nan, 0.02])


KEYS = [
    "samples",
    "lines",
    "bands",
    "data type",
    "header offset",
    "wavelength",
    "bbl",
    "data ignore value",
]


@given(
    st.sampled_from([*KEYS, "reflectance scale factor"]),
    st.text()
    | st.floats().map(str)
    | st.lists(st.floats(), max_size=6).map(lambda x: str(x)[1:-1]),
)
def test_any_header_value_opens_or_is_explained(tmp_path_factory, key, value):
    header = save(tmp_path_factory.mktemp("cube") / "cube.hdr", PIXELS, AXIS, dtype="<u2")
    header.write_bytes(f"{header.read_text()}{key} = {value}".encode())
    with suppress(OvertoneError):
        cube = open_cube(header)
        assert cube.read(slice(None), np.arange(cube.bands)).size == cube.stored.size <= 60


def test_public_cubes_read_to_their_expected_rows(public_formats):
    with (public_formats / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("envi/")]
    assert len(rows) == 3
    for row in rows:
        spectra = read_cube_spectra(public_formats / row["file"])
        values, axis = spectra[0].values, spectra[0].axis
        if (cube := open_cube(public_formats / row["file"])).gains is not None:
            # The expected values are those that are stored.
            np.testing.assert_allclose(values, cube.stored[0, :, 0] * cube.gains)
            values = cube.stored[0, :, 0]
        read = [len(spectra), len(axis), axis[0], axis[-1], values[0], values[-1], values.mean()]
        names = ["n_spectra", "points", "first_x", "last_x"]
        names += [f"{part}_y_spectrum1" for part in ("first", "last", "mean")]
        assert read == pytest.approx([float(row[name]) for name in names], rel=1e-6)
        assert spectra[0].axis_unit == row["x_unit"].split()[0]
        assert spectra[0].quantity in ("counts", "unspecified", None)


def test_gains_and_offsets_are_applied_and_a_band_without_gain_is_bad(header):
    lines = "data gain values = {2, 0, 1, 1, 0.5}\ndata offset values = {0, 0, 0, 1, 0}\n"
    header.write_text(header.read_text() + lines)
    cube, expected = open_cube(header), PIXELS * [2, 0, 1, 1, 0.5] + [0, 0, 0, 1, 0]
    bands, samples = np.array([4, 3, 0]), np.array([1, 1, 2])
    np.testing.assert_array_equal(
        cube.read(slice(None), bands), expected[..., bands].swapaxes(1, 2)
    )
    np.testing.assert_array_equal(
        cube.read(slice(None), bands, samples), expected[:, samples, bands]
    )
    np.testing.assert_array_equal(read_cube_spectra(header)[-1].values, expected[-1, -1])
    assert cube.bad_bands == (1,)


def test_frame_offsets_are_refused_unless_they_are_zero(header):
    plain = header.read_text()
    header.write_text(plain + "major frame offsets = {0, 0}\n")
    assert_is_the_cube(open_cube(header))
    header.write_text(plain + "major frame offsets = {0, 2}\n")
    with pytest.raises(InvalidInputError, match="major frame offsets"):
        open_cube(header)
