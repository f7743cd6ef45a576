"""Each row is sent once, with the fields of its own time."""

import json
import os
import shutil
import threading

import httpx
import numpy as np
import openpyxl
import pytest

from app.errors import ConflictError, UnavailableError
from app.integrations.watching import file_rows
from tests.integrations.watching.folder import HEADER, row, table, values
from tests.support.calibrations import AXIS

ABORTED = row("aborted", ["NaN"] * len(AXIS))


def save_workbook(path, *rows):
    book = openpyxl.Workbook()
    for each in [["sample_id", *AXIS.tolist()], *rows]:
        book.active.append(each)
    book.save(path)


def test_a_row_that_is_appended_just_before_a_rename_is_the_only_one_sent(folder):
    names = [f"s{number}" for number in range(21)]
    folder.write("log.csv", table(names[:20]))
    folder.run()
    folder.write("log.csv", row(names[20]), "a")
    (folder.path / "log.csv").rename(folder.path / "monday.csv")
    folder.write("log.csv", table(["next"]))
    folder.run()
    assert sorted(folder.names()) == sorted([*names, "next"])


def test_a_workbook_that_grows_with_each_save_is_read_around_its_bad_row(folder):
    rows = []
    for name in ("a", "b", "aborted", "c"):
        rows.append([name, *(["NaN"] * len(AXIS) if name == "aborted" else values(name))])
        save_workbook(folder.path / "log.xlsx", *rows)
        folder.run()
    assert folder.names() == ["a", "b", "c"]
    assert any("refused" in line and "Row 4" in line for line in folder.said)


def test_a_table_with_a_spectrum_in_each_column_may_grow_sideways(folder):
    for names in ("a", "ab", "abc"):
        lines = zip(["Wavelength (nm)", *AXIS], *([n, *values(n)] for n in names), strict=True)
        folder.write("log.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
        folder.run()
    assert folder.names() == ["a", "b", "c"]


def test_rows_taken_during_an_outage_keep_the_lot_and_the_time_that_they_had(folder):
    folder.line.fault = "outage"
    for lot, text, second in [("A", table("a"), 1), ("A", table("b"), 2), ("B", table("bc"), 3)]:
        folder.write("log.csv", text)
        os.utime(folder.path / "log.csv", (1_800_000_000 + second,) * 2)
        folder.run(lot=lot)
    folder.line.fault = None
    folder.run(lot="C")
    found = [
        (each["sample_id"], each["lot"], each["measured_at"][-3:]) for each in folder.records()
    ]
    assert found == [("a", "A", "01Z"), ("b", "A", "02Z"), ("c", "B", "03Z")]


def test_an_append_reads_and_sends_no_more_than_its_row(folder, monkeypatch):
    for name, size in {"BLOCK": 20_000, "HELD": 40_000, "MAX": 50_000, "CHECKED": 2_000}.items():
        monkeypatch.setattr(file_rows, f"{name}_BYTES", size)
    names = [f"s{number}" for number in range(201)]
    folder.write("log.csv", table(names[:200]))
    folder.run()

    read, real = [], file_rows._bytes
    monkeypatch.setattr(file_rows, "_bytes", lambda *a: read.append(a[2] - a[1]) or real(*a))
    folder.line.sent_bytes = 0
    folder.write("log.csv", row(names[200]), "a")
    folder.run()
    assert folder.names() == names
    assert (sum(read) < 15_000, folder.line.sent_bytes < 2_000) == (True, True)


@pytest.mark.parametrize(
    "bad", [ABORTED, "cut,0.3,0.3\n", 'stray,"0.3\n'], ids=["NaN", "cut", "quote"]
)
@pytest.mark.parametrize("above", ["", "ab"])
def test_a_bad_row_is_reported_and_holds_up_no_other(folder, bad, above):
    folder.write("log.csv", table(above) + bad + row("c"))
    folder.run()
    assert folder.watcher.reports.has_problems
    folder.write("log.csv", bad + row("d"), "a")
    folder.run()
    assert folder.names() == [*above, "c", "d"]
    first, second = [line for line in folder.said if "refused" in line]
    assert (f"Row {len(above) + 2}" in first, f"Row {len(above) + 4}" in second) == (True, True)


def test_summary_rows_at_the_end_of_a_run_are_no_samples(folder):
    scans = np.array([values(name) for name in "abcd"])
    summaries = row("Mean", scans.mean(0).tolist()) + row("SD", scans.std(0, ddof=1).tolist())
    for text in (table("abcd"), summaries):
        folder.write("log.csv", text, "a")
        folder.run()
    assert folder.names() == ["a", "b", "c", "d"]


def test_appended_rows_are_named_under_an_unusual_header_of_two_lines(folder):
    folder.write("log.csv", table(["p-0", "p-1", "p-2"]).replace("sample_id", '"Unsere\nKennung"'))
    for text in (row("p-3"), ABORTED + row("p-4")):
        folder.run()
        folder.write("log.csv", text, "a")
    folder.run()
    assert folder.names() == [f"p-{n}" for n in range(5)]


def test_a_faulty_header_is_reported(folder):
    folder.write("log.csv", table("ab").replace("1020.0", "1010.0"))
    folder.run()
    assert (folder.names(), folder.watcher.reports.has_problems, len(folder.said)) == ([], True, 1)


def test_a_bad_row_that_is_mended_is_sent(folder):
    for middle in (ABORTED, row("b")):
        folder.write("log.csv", table("a") + middle + row("c"))
        folder.run()
    assert folder.names() == ["a", "c", "b"]


def test_rows_below_another_header_are_never_read_under_the_first(folder):
    shifted = "sample_id," + ",".join(map(str, AXIS + 5)) + "\n"
    folder.write("log.csv", table("a") + HEADER + row("b") + shifted + row("c"))
    folder.run()
    folder.write("log.csv", row("d"), "a")
    folder.run()
    assert folder.names() == ["a", "b"]
    assert "second header" in folder.said[0]


@pytest.mark.parametrize("edited", ["a", "b", "c"])
@pytest.mark.parametrize("cell", ["name", "value"])
def test_an_edited_row_is_reported_and_nothing_is_sent_again(folder, edited, cell):
    folder.write("log.csv", table("abc"))
    folder.run()
    new = row("x", values(edited)) if cell == "name" else row(edited, [0.5, *values(edited)[1:]])
    folder.write("log.csv", table("abcd").replace(row(edited), new))
    folder.run()
    assert folder.names() == ["a", "b", "c", "d"]
    (report,) = [line for line in folder.said if "edited" in line]
    assert f"spectrum {'abc'.index(edited) + 1} " in report


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["abc", "cab", "dcba"], "abcd"),  # sorted
        (["abc", "bcd", "cde"], "abcde"),  # a log that drops its oldest row
        (["abc", "", "a", "abcd"], "abcd"),  # written again, slowly
        (["ab", "ac"], "abc"),  # the last row deleted, and another added
        (["a", "aa"], "aa"),
    ],
)
def test_a_table_that_is_written_again_gives_only_its_new_rows(folder, versions, expected):
    for names in versions:
        folder.write("log.csv", table(names))
        folder.run()
    assert "".join(folder.names()) == expected


def test_a_file_that_each_scan_overwrites_gives_each_scan_under_the_files_name(folder):
    for seed in "abc":
        pairs = zip(AXIS, values(seed), strict=True)
        folder.write("QC.txt", "".join(f"{point} {value}\n" for point, value in pairs))
        folder.run()
    assert folder.names() == ["QC"] * 3


def test_saving_a_table_in_another_form_sends_nothing_and_a_copy_is_new(folder):
    folder.write("log.csv", table("ab"))
    folder.run()
    folder.write(
        "log.csv", "\ufeff" + table("ab").replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    )
    folder.run()
    assert (folder.names(), folder.watcher.reports.has_problems) == (["a", "b"], False)
    shutil.copy2(folder.path / "log.csv", folder.path / "copy.csv")
    folder.run()
    assert folder.names() == ["a", "b", "a", "b"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_a_title_units_and_a_covariate_column_apply_to_appended_rows(folder, encoding):
    lines = ["Export of 2027\r\n", f"temperature,{HEADER}", ",," + ",".join(["Abs"] * len(AXIS))]
    for warmth, name in [(18.5, "小麦样品一"), (21.5, "小麦样品二")]:
        lines.append(f"\r\n{warmth},{row(name).strip()}")
        (folder.path / "log.csv").write_bytes("".join(lines).encode(encoding))
        folder.run(task="oven")
    found = [(each["sample_id"], each["request"]["covariates"]) for each in folder.records()]
    assert found == [("小麦样品一", {"temperature": 18.5}), ("小麦样品二", {"temperature": 21.5})]
    assert {each["request"]["quantity"] for each in folder.records()} == {"absorbance"}


def test_a_table_that_never_rests_is_sent_by_whole_lines_and_other_files_wait(folder):
    watcher = folder.start()
    text, document = table("abc"), json.dumps({"values": values("j"), "sample_id": "j"})
    for cut in (-900, -700, -3):
        folder.write("log.csv", text[:cut])
        folder.write("scan.json", document[: cut // 3])
        assert watcher.collect()
        watcher.send()
    assert (folder.names(), watcher.reports.has_problems) == (["a", "b"], False)
    folder.write("log.csv", text)
    folder.write("scan.json", document)
    folder.run()
    assert sorted(folder.names()) == ["a", "b", "c", "j"]


def test_rows_refused_for_want_of_an_option_are_sent_once_it_is_given(folder):
    folder.write("log.csv", table("abc"))
    for fields in (
        {"lot": "A"},
        {"lot": "A"},
        {"temperature": "20", "lot": "B"},
        {"temperature": "21"},
    ):
        folder.run(task="oven", **fields)
    assert [(each["sample_id"], each["lot"]) for each in folder.records()] == [
        (n, "A") for n in "abc"
    ]
    assert folder.said.count("log.csv: 3 refused") == 1


def test_files_are_still_taken_while_the_service_hangs(folder):
    taken = threading.Event()

    def hang(request):
        folder.write("scan.csv", table("b"))
        assert taken.wait(30)
        raise httpx.ReadTimeout("timed out")

    folder.write("scan.csv", table("a"))
    folder.client.event_hooks = {"request": [hang]}
    watcher = folder.start()
    folder.collect()
    take = watcher.spool.take
    watcher.spool.take = lambda *arguments: (take(*arguments), taken.set())
    with pytest.raises(UnavailableError):
        watcher.send()
    folder.client.event_hooks = {}
    folder.write("scan.csv", table("c"))
    folder.run()
    assert folder.names() == ["a", "b", "c"]


@pytest.mark.parametrize(("status", "waiting"), [(413, 0), (502, 1), (403, 1), (200, 1)])
def test_a_proxys_page_refuses_what_is_too_large_and_is_otherwise_waited_out(
    folder, status, waiting
):
    folder.line.handle_request = lambda request: httpx.Response(status, html="<h1>nginx</h1>")
    folder.write("log.csv", table("ab"))
    folder.run()
    assert len(folder.start().spool.waiting) == waiting


def test_a_torn_last_line_of_the_ledger_is_dropped_and_other_damage_is_named(folder):
    ledger = folder.state / "ledger.jsonl"
    for name in "ab":
        folder.write(f"{name}.csv", table(name))
        folder.run()
        ledger.write_bytes(ledger.read_bytes() + b'[{"type":"Se')
    folder.run()
    assert folder.names() == ["a", "b"]
    ledger.write_bytes(b"?" + ledger.read_bytes())
    with pytest.raises(ConflictError, match="damaged"):
        folder.start()
