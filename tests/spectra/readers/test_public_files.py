import csv
import json

import numpy as np
import pytest

from app.errors import InvalidInputError, OvertoneError
from app.spectra.readers import read_file, read_spectra
from app.spectra.readers.json_body import spectrum_as_json
from app.text.times import at_site

# The start of each description in expected.csv.
QUANTITIES = {
    "absorbance": "absorbance",
    "reflectance, percent": "reflectance_percent",
    "reflectance, fraction": "reflectance",
    "transmittance, percent": "transmittance_percent",
    "transmittance, fraction": "transmittance",
    "Kubelka-Munk": "kubelka_munk",
    "counts": "counts",
    "not stated": None,
    "labelled TRANSMITTANCE\\REFLECTANCE": None,
}
BARE_NUMBERS = {"nir_raw.csv", "peach_juice.dpt", "foss_xds_wheat2_sensAIfood.csv"}


@pytest.fixture(scope="module")
def expected(public_formats):
    with (public_formats / "expected.csv").open(encoding="utf-8") as table:
        rows = {public_formats / row["file"]: row for row in csv.DictReader(table)}
    return {
        path: row
        for path, row in rows.items()
        if path.suffix != ".hdr" and row["x_unit"] != "index"
    }


def test_every_file_reads_to_its_known_values(expected):
    assert len(expected) >= 33
    for path, row in expected.items():
        # The name gives no hint of the format.
        spectra = read_spectra(path.read_bytes())
        first = spectra[0]
        found = {
            "n_spectra": len(spectra),
            "points": len(first.values),
            "first_x": first.axis[0],
            "last_x": first.axis[-1],
            "first_y_spectrum1": first.values[0],
            "last_y_spectrum1": first.values[-1],
            "mean_y_spectrum1": first.values.mean(),
        }
        if "Blocks are sample, dark, reference" in ",".join(row.values()):
            row["n_spectra"] = 1
        assert found == pytest.approx({key: float(row[key]) for key in found}, rel=1e-6), path
        quantity = next(q for words, q in QUANTITIES.items() if row["y_quantity"].startswith(words))
        stated = (None, None) if path.name in BARE_NUMBERS else (row["x_unit"], quantity)
        assert (first.axis_unit, first.quantity) == stated, path


def test_every_file_survives_as_a_request_body(expected):
    for path in expected:
        body = [spectrum_as_json(spectrum) for spectrum in read_file(path)[:3]]
        again = read_spectra(json.dumps({"spectra": body}).encode())
        assert [spectrum_as_json(spectrum) for spectrum in again] == body, path


def test_a_file_cut_short_is_refused(expected):
    for path in expected:
        if path.name not in BARE_NUMBERS:
            content = path.read_bytes()
            for share in (0.31, 0.77):
                with pytest.raises(OvertoneError):
                    read_spectra(content[: int(share * len(content))])


def test_an_interferogram_is_refused_with_the_reason(public_formats):
    with pytest.raises(InvalidInputError, match="holds an interferogram"):
        read_file(public_formats / "thermo/interfero.SPA")


def test_opus_agrees_with_its_own_text_export(public_formats):
    [binary], [text] = (
        read_file(public_formats / f"opus/peach_juice.{end}") for end in ("0", "dpt")
    )
    np.testing.assert_allclose(binary.values, text.values, atol=1e-5)
    np.testing.assert_allclose(binary.axis, text.axis, atol=1e-4)


def test_native_powder_scans_equal_their_rows_in_the_table(public_data):
    table = read_file(public_data / "powders/test.csv")
    files = list((public_data / "powders/native").iterdir())
    assert files
    for file in files:
        [scan] = read_file(file)
        assert any(np.allclose(scan.values, row.values, atol=1e-6) for row in table), file


def test_every_public_table_reads_the_same_transposed_with_decimal_commas(public_data):
    tables = sorted(public_data.glob("*/train.csv"))
    assert tables
    for table in tables:
        lines = table.read_text().splitlines()[:15]
        columns = zip(*(line.replace(",", ";").split(";") for line in lines), strict=True)
        turned = "\n".join(map(";".join, columns)).replace(".", ",")
        clean, other = (read_spectra(text.encode()) for text in ("\n".join(lines), turned))
        assert list(map(spectrum_as_json, other)) == list(map(spectrum_as_json, clean)), table
        assert [each.columns for each in other] == [each.columns for each in clean], table


def test_vendor_files_read_to_their_known_values(public_formats):
    folder = public_formats.parent / "cases" / "instruments"
    with (folder / "expected.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    assert len(rows) >= 4
    for row in rows:
        content = (folder / row["file"]).read_bytes()
        first, *others = read_spectra(content)
        found = [1 + len(others), len(first.axis), *first.axis[[0, -1]], *first.values[[0, -1]]]
        keys = ("n_spectra", "points", "first_x", "last_x", "first_y_spectrum1", "last_y_spectrum1")
        assert found == pytest.approx([float(row[key]) for key in keys], rel=1e-6), row["file"]
        assert first.values.mean() == pytest.approx(float(row["mean_y_spectrum1"]), rel=1e-6)
        assert (first.axis_unit, first.quantity) == (row["x_unit"], row["y_quantity"])
        with pytest.raises(InvalidInputError, match="cut short"):
            read_spectra(content[: len(content) // 2])


def test_micronir_scans_agree_with_the_vendors_export(public_formats):
    folder = public_formats.parent / "cases" / "instruments"
    scans = [read_file(path)[0] for path in sorted(folder.glob("*.sam"))]
    rows = read_file(folder / "micronir-export.csv")
    assert len(scans) == len(rows) == 12
    for scan, row in zip(scans, rows, strict=True):
        np.testing.assert_allclose(scan.values, row.values, rtol=1e-6)
        np.testing.assert_allclose(scan.axis, row.axis, atol=1e-3)
        assert row.sample_id.startswith(f"{scan.sample_id}-")
        assert scan.instrument_id == row.instrument_id == "N1-00281"
        assert scan.columns["instrument_temperature"] == row.columns["instrument_temperature"]
        assert f"{at_site(scan.measured_at):%d/%m/%Y %H:%M}" == row.columns["Horodatage"]
