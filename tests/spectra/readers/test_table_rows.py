import csv
import io
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.spectra.readers import NoSpectraError, read_spectra

HEADER = "sample_id,fat,908.1,914.3,920.5"
CLEAN = f"{HEADER}\n小麦,1.5,0.41,0.42,-0.43\n007,2.25,0.51,0.52,0.53\n"
SEMICOLONS = CLEAN.replace(",", ";")


def read(text, name=""):
    return read_spectra(text.encode(), name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\n\n,,,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("-", "−"),
        CLEAN.replace("0.41", "4.1E-01").replace("0.42", "０．４２"),
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace(",", "\t").replace(".", ","),
        '"' + SEMICOLONS.replace(".", ",").replace(";", '","').replace("\n", '"\n"')[:-1],
        "Harvest 2026, first cut\n\nOperator,Line 2\nRange,900,1700\n"
        + CLEAN.replace("\n", ",,\n").replace(",,\n", ",a,b\n"),
        "## Title = wheat\n2026,12\n2027,13\n" + CLEAN + "\x1a",
        CLEAN.replace(HEADER, f"{HEADER}\n,%,nm,nm,nm"),
        CLEAN.replace(HEADER, "sample_id,fat,1,2,3\n,,908.1,914.3,920.5"),
        CLEAN.replace(HEADER, "sample_id,fat,x908_1,x914_3,x920_5"),
        "# exported\n" + CLEAN + "# end\n",
        CLEAN.replace("\n007", f"\n{HEADER}\n007"),
        CLEAN.replace(HEADER, "Sample Name,fat,X908.1,X914.3,X920.5"),
        CLEAN.replace(HEADER, "样品编号,fat,908.1nm,914.3nm,920.5nm"),
        CLEAN.replace(HEADER, ',fat,"908,1 nm","914,3 nm","920,5 nm"'),
        "908.1,914.3,920.5,fat,ID\n0.41,0.42,-0.43,1.5,小麦\n0.51,0.52,0.53,2.25,007\n",
        "ID,908.1,914.3,fat,920.5\n小麦,0.41,0.42,1.5,-0.43\n007,0.51,0.52,2.25,0.53\n",
    ],
)
def test_a_table_saved_another_way_gives_the_same_spectra(text):
    found = [
        (each.sample_id, each.columns["fat"], each.axis.tolist(), each.values.tolist())
        for each in read(text)
    ]
    assert found == [
        ("小麦", "1.5", [908.1, 914.3, 920.5], [0.41, 0.42, -0.43]),
        ("007", "2.25", [908.1, 914.3, 920.5], [0.51, 0.52, 0.53]),
    ]


@given(
    names=st.lists(st.text('aé小 ,;\t"#1', min_size=1).map("s{}x".format), min_size=1, max_size=5),
    points=st.integers(2, 40),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    transposed=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_written_table_reads_back(names, points, separator, mark, transposed, seed):
    values = np.random.default_rng(seed).normal(0.5, 1, (len(names), points))
    axis = 908.1 + 6.25 * np.arange(points)
    numbers = [[repr(x).replace(".", mark) for x in row.tolist()] for row in (axis, *values)]
    rows = [[name, *row] for name, row in zip(["", *names], numbers, strict=True)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(
        zip(*rows, strict=True) if transposed else rows
    )
    spectra = read(file.getvalue())
    assert [spectrum.sample_id for spectrum in spectra] == names
    assert np.array_equal([spectrum.values for spectrum in spectra], values)
    assert np.array_equal(spectra[0].axis, axis)


def test_contract_columns_fill_their_fields():
    [spectrum] = read(
        "id,Sample_ID,instrument_id,LOT,measured_at,quantity,axis_unit,9000,8000\n"
        'r1,NA,line-2,"1,5",2027-01-02T09:30:00+01:00,Reflectance %,cm-1,40,41\n'
    )
    assert (spectrum.sample_id, spectrum.instrument_id, spectrum.lot) == ("NA", "line-2", "1,5")
    assert spectrum.measured_at == datetime(2027, 1, 2, 8, 30, tzinfo=UTC)
    assert (spectrum.quantity, spectrum.axis_unit) == ("reflectance_percent", "cm-1")
    assert (spectrum.columns["id"], spectrum.columns["Sample_ID"]) == ("r1", "NA")


@pytest.mark.parametrize(
    ("header", "axis", "unit", "quantity"),
    [
        ("name,1100,1102", [1100, 1102], None, None),
        ("name,9000 cm-1,8996 cm-1", [9000, 8996], "cm-1", None),
        ("name,1.1 µm,1.102 µm", [1100, 1102], "nm", None),
        ("wavelength (nm) / absorbance,1100,1102", [1100, 1102], "nm", "absorbance"),
        ("name,Absorbance_1100,Absorbance_1102", [1100, 1102], None, "absorbance"),
        ("particle size (µm),1100,1102", [1100, 1102], None, None),
    ],
)
def test_units_and_quantities_come_only_from_what_is_stated(header, axis, unit, quantity):
    [spectrum] = read(f"{header}\na,0.1,0.2\n")
    assert (spectrum.axis.tolist(), spectrum.axis_unit, spectrum.quantity) == (axis, unit, quantity)


def test_micronir_temperature_is_not_the_samples():
    [spectrum] = read(
        ",908.1,914.3,Instrument Serial Number,Temperature,Notes,Timestamp\n"
        "wool-1,0.1,0.2,S1-0042,41.5,,1/2/2027 8:30:00 AM\n"
    )
    assert (spectrum.sample_id, spectrum.instrument_id) == ("wool-1", "S1-0042")
    assert spectrum.columns["instrument_temperature"] == "41.5"
    assert "temperature" not in map(str.casefold, spectrum.columns)
    assert (spectrum.covariates, spectrum.measured_at) == ({}, None)


def test_a_labs_own_temperature_is_kept_beside_the_micronirs():
    [spectrum] = read(
        "id,Temperature,908.1,914.3,Instrument Serial Number,Temperature\na,22,0.1,0.2,S1,41.5\n"
    )
    assert spectrum.columns["Temperature"] == "22"
    assert spectrum.columns["instrument_temperature"] == "41.5"


@pytest.mark.parametrize("stray", ["2026", "1", "A1", "bp50"])
@pytest.mark.parametrize(
    "layout", ["id,{},1100,1102,1104\na,7,1,2,3", "id,1100,1102,1104,{}\na,1,2,3,7"]
)
def test_a_numbered_column_off_the_axis_is_a_lab_value(stray, layout):
    [spectrum] = read(layout.format(stray))
    assert (spectrum.values.tolist(), spectrum.columns[stray]) == ([1, 2, 3], "7")


def test_a_gap_inside_the_axis_is_kept():
    axis = [*range(1100, 1110, 2), *range(1900, 1910, 2)]
    [spectrum] = read(f"{','.join(map(str, axis))}\n{','.join(['0.5'] * 10)}\n")
    assert spectrum.axis.tolist() == axis


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1100,1102\n0.1,0.2\n", ["scan 7"]),
        ("1100,1102\n0.1,0.2\n0.3,0.4\n", [None, None]),
        ("1100,1102\n3000,3100\n3200,3300\n2900,3000\n", [None] * 3),
        ('"X1100" "X1102"\n"a" 0.1 0.2\n"b" 0.3 0.4\n', ["a", "b"]),
        ("X,X1100,X1102\n1,0.1,0.2\n2,0.3,0.4\n", ["1", "2"]),
        (",1100,1102\n2001,0.1,0.2\n2002,0.3,0.4\n", ["2001", "2002"]),
        (",sample_id,1100,1102\n0,a,0.1,0.2\n1,b,0.3,0.4\n", ["a", "b"]),
        ("Código,1100,1102\na,1,2\nb,3,4\nc,1,2\n", ["a", "b", "c"]),
        ("fibre,1100,1102\nwool,1,2\nsilk,3,4\nwool,1,2\n", [None] * 3),
        ("y,1100,1102\n0,1,2\n1,3,4\n", [None] * 2),
        ("y,1100,1102\noats,1,2\nrye,3,4\noats,1,2\n", [None] * 3),
        ("id,1100,1102\n#12,1,2\n", ["#12"]),
        ("id,1100,1102\n'=1+1,1,2\n'-a,1,2\n''@b,1,2\n'c,1,2\n", ["=1+1", "-a", "'@b", "'c"]),
    ],
)
def test_samples_get_their_names(text, names):
    assert [spectrum.sample_id for spectrum in read(text, "C:\\scans\\scan 7.csv")] == names


@pytest.mark.parametrize("header", ["y", "value", "x", "absorbance"])
def test_a_first_column_headed_like_a_caption_can_still_be_a_target(header):
    spectra = read(f"{header},1100,1102\noats,1,2\nrye,3,4\noats,1,2\n")
    assert [spectrum.columns[header] for spectrum in spectra] == ["oats", "rye", "oats"]


def test_missing_lab_values_are_left_out():
    spectra = read("id,fat,1100,1102\na,NA ,1,2\nb,,1,2\nc,-,1,2\nd,3,1,2\n")
    assert [spectrum.columns.get("fat") for spectrum in spectra] == [None, None, None, "3"]


def test_rows_may_stop_before_blank_remarks():
    spectra = read("id,1100,1102,notes\na,1,2,wet\nb,3,4\n")
    assert [spectrum.values.tolist() for spectrum in spectra] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2,0.1,,0.3", "Row 4, column '914.3' is empty"),
        ("b,2,0.1,NaN,0.3", "Row 4, column '914.3' holds 'NaN'"),
        ("b,2,0.1,0.2,1e999", "Row 4, column '920.5' holds '1e999'"),
        ("b,2,1_0,0.2,0.3", "Row 4, column '908.1' holds '1_0'"),
        ("b,2,0.1,0.2²,0.3", "Row 4, column '914.3' holds '0.2²'"),
        ("b,2,0.1,0.2", r"Row 4 \('b'\) has 4 cells, but the table has 5"),
        ("b,c,2,0.1,0.2,0.3", "has 6 cells"),
        (
            'b,"1,234",0.1,0.2,0.3',
            "Row 4, column 'fat' holds '1,234', which could be 1.234 or 1234",
        ),
        ('"b,2,0.1,0.2,0.3', "Row 4 cannot be split"),
        ("Mean,2,0.1,0.2,0.3", "named like a summary"),
        ("sample_id,fat,908.2,914.4,920.6", "Row 4 is a second header"),
        ("b" * 201 + ",2,0.1,0.2,0.3", "sample_id has 201 characters"),
    ],
)
def test_one_bad_row_fails_the_file_and_is_named(row, message):
    with pytest.raises(InvalidInputError, match=f"^'day.csv': .*{message}"):
        read(f"{CLEAN}{row}\n", "day.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,1100,1102,1102,1104\na,1,2,3,4\n", "repeats 1102"),
        ("id,1100,1104,1102,1106\na,1,2,3,4\n", "out of order"),
        ("id,fat,fat,1100,1102\na,1,2,3,4\n", "same header"),
        ("id,1100,1102\n", "no spectra under the header"),
        ("id,1100,1102,notes\na,1,2,wet\nb,3,0.4", "has 3 cells"),
        ("quantity,1100,1102\nshiny,1,2\n", "column 'quantity' holds 'shiny'"),
        ("axis_unit,1100 nm,1102 nm\ncm-1,1,2\n", "column 'axis_unit' holds 'cm-1'"),
        ("measured_at,1100,1102\n01/02/2027 08:30,1,2\n", "could be the month"),
        ("id\t1100\t1102\na\t1,234\t2,345\n", "could be 1.234 or 1234"),
    ],
)
def test_an_inconsistent_table_is_refused(text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


def test_a_cut_inside_the_last_number_shows_in_a_fixed_format():
    text = f"{','.join(map(str, range(1100, 1200)))}\n{','.join(['0.41236'] * 100)}"
    assert read(text)[0].values[-1] == 0.41236
    with pytest.raises(InvalidInputError, match="middle of its last number"):
        read(text[:-2])


@pytest.mark.parametrize(
    "text",
    ["", " \n", "Read me first.\n", "0.41,0.39,0.44\n", "Sample;TS;CP\n100;400;700\n101;3;4\n"],
)
def test_a_file_without_an_axis_holds_no_spectra(text):
    with pytest.raises(NoSpectraError):
        read(text)


@pytest.mark.parametrize(
    ("name", "encoding", "said"),
    [("小麦", "gbk", "GB18030"), ("小麦", "utf-16", "UTF-16"), ("Blé", "cp1252", "Windows-1252")],
)
def test_excels_other_encodings_are_read_and_named(name, encoding, said):
    notes = []
    text = f"{HEADER}\r\n" + f"{name},1.5,0.41,0.42,0.43\r\n" * 50
    spectra = read_spectra(text.encode(encoding), notes=notes)
    assert [each.sample_id for each in spectra] == [name] * 50
    assert notes == [f"The text was read as {said}."]


def test_a_picture_is_no_table():
    with pytest.raises(NoSpectraError):
        read_spectra(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + np.random.default_rng(0).bytes(900))


@pytest.mark.parametrize(("header", "unit"), [("{}纳米", "nm"), ("波长{}", None)])
def test_chinese_axis_headers(header, unit):
    (spectrum,) = read(f"样品编号,{header.format(908.1)},{header.format(914.3)}\n甲,0.4,0.5\n")
    assert (spectrum.axis.tolist(), spectrum.axis_unit) == ([908.1, 914.3], unit)


def test_product_claim_stream_and_batch_fill_their_fields():
    [scan] = read("id,Product,Claimed,Stream,Batch No.,1100,1102\na,Feed 2,NA,belt,007,1,2\n")
    assert (scan.product, scan.claimed, scan.stream, scan.lot) == ("Feed 2", "NA", "belt", "007")


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("measured_at", "{},8:30"),
        ("Date,Time", "{},8:30"),
        ("检测时间", "{} 08:30"),
        ("Timestamp", "{} 8:30 AM"),
    ],
)
def test_typed_times_are_in_the_sites_zone(headers, cells, monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Asia/Shanghai")
    cells = cells if "," in headers else cells.replace(",", " ")
    rows = "".join(f"a,{cells.format(day)},1,2\n" for day in ("04/03/2026", "14/03/2026"))
    scans = read(f"id,{headers},1100,1102\n{rows}")
    assert scans[0].measured_at == datetime(2026, 3, 4, 0, 30, tzinfo=UTC)


def test_an_unclear_date_column_is_left_with_a_note():
    notes = []
    [scan] = read_spectra(b"id,Date,1100,1102\na,04/03/2026,1,2\n", notes=notes)
    assert scan.measured_at is None
    assert "either number could be the month" in notes[0]


def test_a_title_may_state_the_unit():
    [scan] = read(
        "Wavelengths in µm\nid," + ",".join(f"1.{n}" for n in range(10, 22)) + "\na" + ",1" * 12
    )
    assert (scan.axis[0], scan.axis_unit) == (1100, "nm")


def test_a_micronir_export_is_known_in_any_language():
    [scan] = read(";908,1;914,3;Gerätenummer;Temperatur;Notizen;Zeit\nA-1.sam;0,1;0,2;N1;32,5;;x\n")
    assert (scan.instrument_id, scan.columns["instrument_temperature"]) == ("N1", "32.5")


def test_a_date_cell_that_lost_its_format_is_still_a_date(monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "UTC")
    [scan] = read("id,measured_at,1100,1102\na,46085.3541666667,1,2\n")
    assert scan.measured_at == datetime(2026, 3, 4, 8, 30, tzinfo=UTC)
