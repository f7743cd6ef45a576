"""Workbooks as a real spreadsheet program saves them."""

import shutil
import subprocess
from datetime import UTC, date, datetime

import openpyxl
import pytest

from app.spectra.readers import read_file, read_lab_sheets
from tests.support.fixtures import need


def write_workbook(path):
    book = openpyxl.Workbook()
    scans = book.active
    scans.title = "Scans"
    scans.append([None, "Harvest 2026"])
    scans.append([])
    scans.append([None, "样品编号", "moisture", 1100, 1102.5, 1105])
    scans.append([None, "小麦1", 0.125, 0.41, 0.42, 0.43])
    scans.append([None, "小麦2", 0.125, 0.51, 0.54, 0.53])
    scans.append([None, "Gemiddelde", *(f"=AVERAGE({c}4:{c}5)" for c in "CDEF")])
    for cell in ("C4", "C5", "C6"):
        scans[cell].number_format = "0.0%"
    days = {"Mon": datetime.fromisoformat("2026-03-02 08:30"), "Tue": date(2026, 3, 3), "Old": None}
    for name, day in days.items():
        lab = book.create_sheet(name)
        lab.append(["Sample", "Date", "moisture", "protein", "ash", "fat"])
        lab.append([123, day, 0.157, "=0.157", 1.5, "<0.1"])
        for cell, shown in {"C2": "0.00%", "D2": "0.0 %", "E2": '0.0"%"'}.items():
            lab[cell].number_format = shown
    book["Old"].sheet_state = "hidden"
    book.create_sheet("Remarks").append(["Oven 2 was serviced."])
    book.save(path)


@pytest.fixture(scope="module", params=["xlsx", "xls", "ods"])
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_workbook(folder / "lab.xlsx")
    profile = (tmp_path_factory.getbasetemp() / "libreoffice").as_uri()
    soffice = need(shutil.which("soffice"), "LibreOffice")
    command = [soffice, f"-env:UserInstallation={profile}", "--headless", "--convert-to"]
    command += [request.param, "--outdir", folder / "out", folder / "lab.xlsx"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return folder / "out" / f"lab.{request.param}"


def test_spectra_are_read_as_they_are_shown(saved):
    found = [(s.sample_id, s.columns["moisture"], s.values.tolist()) for s in read_file(saved)]
    assert found == [("小麦1", "12.5%", [0.41, 0.42, 0.43]), ("小麦2", "12.5%", [0.51, 0.54, 0.53])]


def test_every_visible_sheet_of_lab_values_is_read_and_the_others_named(saved, monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Asia/Shanghai")
    notes = []
    monday, tuesday = read_lab_sheets(saved.read_bytes(), "", notes)
    for sheet in (monday, tuesday):
        cells = [cell for header, cell in sheet.rows[0].cells.items() if header != "Date"]
        assert cells == ["123", "15.7%", "15.7%", "1.5", "<0.1"]
    assert monday.times[0].moment == datetime(2026, 3, 2, 0, 30, tzinfo=UTC)
    assert (monday.times[0].whole_day, tuesday.times[0].whole_day) == (False, True)
    assert [note.split("'")[1] for note in notes] == ["Old", "Scans", "Remarks"]
