from datetime import UTC, datetime

import pytest

from app.errors import InvalidInputError, OvertoneError, TooLargeError
from app.spectra.readers import read_files, read_spectra
from tests.spectra.readers.writers import (
    INSTRUMENT_FILES,
    VALUES,
    asd,
    foss,
    jcamp,
    nirscan,
    ocean,
    omnic,
    opus,
    perkin_elmer,
    spc,
    viavi,
    zipped,
)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["f4", "i4", "i2"])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("axis", "own"),
    [(None, False), ([9e2, 91e1, 93e1, 96e1], False), ([9e2, 91e1, 93e1, 96e1], True)],
)
def test_spc_reads_in_each_of_its_forms(order, form, count, axis, own):
    spectra = read_spectra(spc([VALUES] * count, form=form, order=order, axis=axis, own_axes=own))
    assert [spectrum.values.tolist() for spectrum in spectra] == [VALUES] * count
    assert spectra[-1].axis.tolist() == (axis or [1100, 1102, 1104, 1106])
    assert (spectra[0].axis_unit, spectra[0].quantity) == ("nm", "absorbance")


def test_opus_gives_the_current_result_and_its_origin():
    zeros = [0] * 4
    [spectrum] = read_spectra(opus({0x0407: zeros, 0x100F: VALUES, 0x4000_100F: zeros}))
    assert (spectrum.values.tolist(), spectrum.axis.tolist()) == (VALUES, [9000, 8992, 8984, 8976])
    assert (spectrum.sample_id, spectrum.instrument_id) == ("wheat", "4711")
    assert spectrum.measured_at == datetime(2027, 1, 2, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "quantity"),
    [
        (opus({0x0407: VALUES}), "counts"),
        (opus({0x2_100F: VALUES}), "unspecified"),
        (omnic(y_kind=15), "counts"),
        (omnic(y_kind=16), "transmittance_percent"),
        (spc([[3e4] * 4], y_kind=129), "counts"),
        (spc(y_kind=0), None),
        (ocean("Reference Spectrum Present: No\r\n"), "counts"),
        (ocean("Reference Spectrum Present: Yes\r\n"), None),
    ],
)
def test_raw_counts_are_called_counts(content, quantity):
    assert read_spectra(content)[0].quantity == quantity


def test_ocean_reads_whatever_code_page_its_settings_are_in():
    [spectrum] = read_spectra(ocean(), "board 3.txt")
    assert (spectrum.axis.tolist(), spectrum.axis_unit) == ([900.5, 902.5, 904.5], "nm")
    assert spectrum.values.tolist() == [0.1, 0.2, 0.35]
    assert (spectrum.sample_id, spectrum.instrument_id) == ("board 3", "NQ5100")


@pytest.mark.parametrize(
    "content",
    [
        nirscan(),
        nirscan().replace(b",", b";").replace(b".", b","),
        nirscan().replace(b"\n901.5", b"\n(nm),(AU),,\n901.5"),
    ],
)
def test_nirscan_gives_its_result_and_none_of_its_settings(content):
    [spectrum] = read_spectra(content)
    assert (spectrum.values.tolist(), spectrum.quantity) == ([0.2, 0.3, 0.4], "absorbance")
    assert (spectrum.instrument_id, spectrum.columns) == ("6100014", {})


@pytest.mark.parametrize("content", [opus(name="blé"), omnic("blé".encode("cp1252"))])
def test_a_title_in_an_unknown_code_page_is_decoded(content):
    assert read_spectra(content)[0].sample_id == "blé"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (omnic(x_kind=2), "an interferogram"),
        (spc(y_kind=1), "an interferogram"),
        (spc(x_kind=13), "SPC type 13"),
        (spc([[1, float("nan"), 2, 3]]), "Value 1 is not a finite number"),
        (opus({0x0807: VALUES}), "only interferograms"),
        (opus({0x10_100F: VALUES}), "a series"),
        (opus(points=5), "4 of its 5 points"),
        (ocean("XAxis mode: Pixels\r\n"), "values over 'pixels'"),
        (ocean().replace(b"0,2", b"x"), "Row 7, column 2 holds 'x'"),
        (b"ENVI\nsamples = 3\n", "/api/v1/tasks/TASK/cubes"),
    ],
)
def test_what_is_no_usable_spectrum_is_refused_with_the_reason(content, message):
    with pytest.raises(InvalidInputError, match=message):
        read_spectra(content)


@pytest.mark.parametrize("content", INSTRUMENT_FILES.values(), ids=INSTRUMENT_FILES)
def test_a_file_cut_anywhere_gives_all_or_nothing(content):
    whole = [spectrum.values.tolist() for spectrum in read_spectra(content)]
    for length in range(len(content)):
        try:
            spectra = read_spectra(content[:length])
        except OvertoneError:
            continue
        assert [spectrum.values.tolist() for spectrum in spectra] == whole, length


@pytest.mark.parametrize(
    "content", [*INSTRUMENT_FILES.values(), b"1100,1102,1104\n1,2,3\n", b"900,1\n902,2\n904,3.5\n"]
)
def test_every_format_keeps_to_the_callers_limit(content):
    with pytest.raises(TooLargeError, match="more than 2 values"):
        read_spectra(content, max_values=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1," * 300_000, "200,000 points"),
        (b"1" * 7_000_000, "line is longer"),
        (b"\n" * 1_100_000 + b"1", "1,048,576 rows"),
        (
            b"a," * 1_001 + b",".join(b"%d" % nm for nm in range(900, 2000)) + b"\n",
            "limit is 1,000",
        ),
        (spc([VALUES] * 2)[:24] + b"\xff" * 4 + spc()[28:], "100,000 spectra"),
        (opus()[:20] + b"\xff" * 4 + opus()[24:], "blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused(content, message):
    with pytest.raises(TooLargeError, match=message):
        read_spectra(content)


def test_foss_gives_lab_values_after_a_missing_one_and_leaves_deleted_scans_out():
    samples = [("烟叶1", VALUES, [12.5, 0, 1.1]), ("gone", VALUES, [1]), ("b", VALUES, [0, 3.3])]
    notes = []
    first, second = read_spectra(foss(samples, [1], ["总糖", "Oil", "Ash"]), notes=notes)
    assert (first.sample_id, first.instrument_id, first.quantity) == ("烟叶1", "3013", "absorbance")
    assert (first.axis.tolist(), first.values.tolist()) == ([1096, 1098, 1100, 1104], VALUES)
    assert first.columns == {"date": "2010-03-26", "总糖": "12.5", "Ash": "1.1"}
    assert second.columns["Oil"] == "3.3"
    assert [note[-2:] for note in notes] == ["1.", "3."]


@pytest.mark.parametrize("content", [viavi(), asd()])
def test_an_instruments_clock_is_the_sites(content, monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Asia/Shanghai")
    [spectrum] = read_spectra(content)
    assert spectrum.values.tolist() == VALUES
    assert spectrum.measured_at == datetime(2027, 1, 2, 0, 30, tzinfo=UTC)


def labelled_spc(labels):
    content = spc(x_kind=0, y_kind=0)
    return bytes([content[0] | 0x20]) + content[1:218] + labels.ljust(30, b"\0") + content[248:]


@pytest.mark.parametrize(
    ("content", "unit", "quantity"),
    [
        (asd(), "nm", "reflectance"),
        (asd(white=()), "nm", "counts"),
        (perkin_elmer(), "cm-1", "absorbance"),
        (perkin_elmer(b"%R"), "cm-1", "reflectance_percent"),
        (omnic(y_kind=21), "cm-1", "reflectance"),
        (labelled_spc(b"Wavelength (nm)\0Log(1/R)"), "nm", "absorbance"),
        (labelled_spc(b"\0% Reflectance"), None, "reflectance_percent"),
        (jcamp(YUNITS="LOG(1/REFLECTANCE)"), "nm", "absorbance"),
    ],
)
def test_the_stated_unit_and_quantity_are_taken(content, unit, quantity):
    [spectrum] = read_spectra(content)
    assert (spectrum.axis_unit, spectrum.quantity) == (unit, quantity)


@pytest.mark.parametrize(
    "content",
    [
        *(opus(name=name) for name in ("Sample description", "Default", "sample name", "Untitled")),
        omnic(b"x" * 229),
        jcamp(title="Absorbance"),
    ],
)
def test_a_default_or_endless_title_gives_way_to_the_file_name(content):
    assert read_spectra(content, "W01.0")[0].sample_id == "W01"


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["W01.0", "W02.0"], ["W01", "W02"]),
        (["wheat.0", "wheat.1"], ["wheat"] * 2),
        (["wheat 0830.0", "wheat 0831.0"], ["wheat"] * 2),
        (["0001.0", "0002.0"], ["wheat"] * 2),
    ],
)
def test_one_title_over_files_of_different_samples_names_none(files, names):
    assert [each.sample_id for each in read_files((opus(), file) for file in files)] == names


def test_spectrasuite_needs_no_end_marker_after_all_its_pixels():
    whole = ocean().partition(b">>>>>End")[0]
    assert read_spectra(whole)[0].values.tolist() == [0.1, 0.2, 0.35]


def test_a_zip_is_read_like_a_folder():
    notes = []
    parts = {"rye/b.0": opus(name="Default"), "a.dx": jcamp(), "README.txt": "Line 2.", ".x": ""}
    first, second = read_spectra(zipped(parts), "scans.zip", notes=notes)
    assert (first.sample_id, second.sample_id, second.columns["folder"]) == ("wheat", "b", "rye")
    assert len(notes) == 1
    assert "Passed over 'README.txt'" in notes[0]


def test_a_zip_from_chinese_windows_keeps_its_names():
    content = zipped({"AAAA.spc": spc()}).replace(b"AAAA", "小麦".encode("gbk"))
    assert read_spectra(content)[0].sample_id == "小麦"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"a.0": opus(), "b.0": opus()[:-40]}, "'b.0': The file has"),
        ({"a.zip": zipped({"a.0": opus()})}, "within an archive"),
        ({"a.txt": "Nothing."}, "holds no spectra"),
        ({"a.csv": bytes(30_000_000)}, "more than 200 times"),
        (dict.fromkeys(map(str, range(10_001)), ""), "more than 10,000 files"),
    ],
)
def test_a_bad_zip_is_refused_whole(parts, message):
    with pytest.raises(OvertoneError, match=message):
        read_spectra(zipped(parts))
