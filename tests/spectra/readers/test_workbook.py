import io
import zipfile
from datetime import date

import pytest

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers import TableRow, read_lab_sheets, read_records, read_spectra
from tests.spectra.readers.writers import ods, workbook

SPECTRA = [["sample_id", "fat", 1100, "1102"], [17, 1.234, 0.1, "0,2"], ["小麦", "2,5", 0.3, 0.4]]
LAB = [["sample_id", "day", "ash"], [17, date(2027, 1, 2), 1.234]]


def rewritten(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    parts["xl/worksheets/sheet1.xml"] = change(parts["xl/worksheets/sheet1.xml"])
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, part in parts.items():
            new.writestr(name, part)
    return file.getvalue()


def test_spectra_and_lab_values_are_found_on_their_own_sheets():
    content = workbook([["Read me"]], SPECTRA, LAB)
    found = [(s.sample_id, s.columns["fat"], s.values.tolist()) for s in read_spectra(content)]
    assert found == [("17", "1.234", [0.1, 0.2]), ("小麦", "2.5", [0.3, 0.4])]
    assert read_records(content) == [
        TableRow(2, {"sample_id": "17", "day": "2027-01-02", "ash": "1.234"})
    ]


def test_a_sheet_of_numbered_samples_is_not_a_second_sheet_of_spectra():
    lab = [["sample_id", "ash"], [1001, 1.5], [1002, 1.7], [1003, 1.6]]
    assert [each.sample_id for each in read_spectra(workbook(lab, SPECTRA))] == ["17", "小麦"]


def test_errors_give_the_row_as_excel_numbers_it():
    rows = [[], [], [None, "id", 1100, 1102], [None, "a", 0.1, "#DIV/0!"]]
    with pytest.raises(InvalidInputError, match="Row 4, column '1102'"):
        read_spectra(workbook(rows))


def test_two_visible_sheets_of_spectra_are_not_mixed():
    with pytest.raises(InvalidInputError, match="'Sheet 1' and 'Sheet 2' both hold spectra"):
        read_spectra(workbook(SPECTRA, SPECTRA))
    assert len(read_spectra(workbook(SPECTRA, SPECTRA, hidden=[1]))) == 2


@pytest.mark.parametrize("far_cell", [b"XFD1048576", b"ZZ3000"])
def test_a_sparse_giant_sheet_is_refused(far_cell):
    content = rewritten(workbook(SPECTRA), lambda xml: xml.replace(b"D3", far_cell))
    with pytest.raises(TooLargeError, match="stray cells"):
        read_spectra(content)


def test_a_workbook_that_unpacks_hugely_is_refused_unopened():
    content = rewritten(workbook(SPECTRA), lambda xml: xml + b" " * 11_000_000)
    with pytest.raises(TooLargeError, match="unpacks to"):
        read_spectra(content, max_values=1000)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-30],
        lambda content: rewritten(content, lambda xml: xml[: xml.index(b'<row r="3"')]),
        lambda content: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1024),
    ],
)
def test_a_damaged_workbook_is_refused(damage):
    with pytest.raises(InvalidInputError, match="damaged workbook"):
        read_spectra(damage(workbook(SPECTRA)))


def test_an_opendocument_sheet_reads_like_excels():
    found = [(s.sample_id, s.columns["fat"], s.values.tolist()) for s in read_spectra(ods(SPECTRA))]
    assert found == [("17", "1.234", [0.1, 0.2]), ("小麦", "2.5", [0.3, 0.4])]


def test_a_days_form_that_is_still_empty_is_passed_over():
    title, notes = [None, "Laboratory"], []
    content = workbook([title, *LAB], [title, LAB[0]])
    assert [len(sheet.rows) for sheet in read_lab_sheets(content, "", notes)] == [1]
    assert notes[0].startswith("The sheet 'Sheet 2' was passed over")
