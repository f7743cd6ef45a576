import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.spectra.readers import read_lab_sheets, read_spectra

STATISTICS = {
    "mean": lambda rows: rows.mean(axis=0),
    "sum": lambda rows: rows.sum(axis=0),
    "sd": lambda rows: rows.std(axis=0, ddof=1),
    "population sd": lambda rows: rows.std(axis=0),
    "variance": lambda rows: rows.var(axis=0, ddof=1),
    "median": lambda rows: np.median(rows, axis=0),
    "highest": lambda rows: rows.max(axis=0),
    "cv": lambda rows: 100 * rows.std(axis=0, ddof=1) / rows.mean(axis=0),
}


def scans(count, seed=0, noise=0.02):
    random = np.random.default_rng(seed)
    shape = 0.6 + 0.2 * np.sin(np.arange(40) / 6)
    return shape + random.normal(0, 0.03, (count, 1)) + random.normal(0, noise, (count, 40))


def names_read(rows, decimals=5, transposed=False):
    grid = [["sample_id", *map(str, range(1100, 1180, 2))]]
    grid += [[name, *(f"{value:.{decimals}f}" for value in values)] for name, values in rows]
    text = "\n".join(map(",".join, zip(*grid, strict=True) if transposed else grid))
    notes = []
    return [each.sample_id for each in read_spectra(text.encode(), notes=notes)], notes


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
@pytest.mark.parametrize("label", ["Gemiddelde", ""])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_summary_is_known_by_its_numbers(statistic, label, transposed):
    rows = [(f"S{number}", values) for number, values in enumerate(scans(8))]
    names, [note] = names_read([*rows, (label, statistic(scans(8)))], transposed=transposed)
    assert names == [name for name, _ in rows]
    assert note.startswith("Column 10" if transposed else "Row 10")


def test_each_block_may_have_summaries_of_its_own():
    rows = []
    for number, block in enumerate(np.split(scans(30), 10)):
        rows += [(f"S{number}-{scan}", values) for scan, values in enumerate(block)]
        rows += [(f"S{number} moy.", block.mean(axis=0)), ("é.t.", block.std(axis=0, ddof=1))]
    names, notes = names_read(rows)
    assert (len(names), len(notes)) == (30, 20)


@given(
    count=st.integers(3, 30),
    seed=st.integers(0, 999),
    noise=st.sampled_from([0, 1e-4, 0.02]),
    decimals=st.integers(2, 6),
    naming=st.sampled_from([lambda n: "", lambda n: "ab"[n % 2] * (n + 2)]),
)
def test_no_sample_is_taken_for_a_summary(count, seed, noise, decimals, naming):
    rows = [(naming(number), values) for number, values in enumerate(scans(count, seed, noise))]
    assert len(names_read(rows, decimals)[0]) == count


def test_a_sample_may_be_called_sd_or_be_pasted_twice():
    values = scans(3)
    rows = [("S1", values[0]), ("S2", values[0] + 1), ("SD", values[2]), ("again", values[0])]
    assert names_read(rows)[0] == ["S1", "S2", "SD", "again"]


@pytest.mark.parametrize(
    ("closing", "summaries"),
    [
        ("Mean,12.67,11.6\nStd Dev,2.95,1.93\n", [5, 6]),
        ("Gemiddelde,12.67,11.60\nSpreiding,2.95,1.93\n", [5, 6]),
        (",38,34.8\n", [5]),
        ("Check,12.7,11.9\n", []),
        ("Wheat D,12.67,11.6\n", []),
    ],
)
def test_a_lab_tables_summaries_are_set_apart(closing, summaries):
    text = "sample,moisture,protein\nWheat A,12.5,10.2\nWheat B,15.7,10.8\nWheat C,9.8,13.8\n"
    [sheet] = read_lab_sheets((text + closing).encode(), "", [])
    assert [row.row for row in sheet.summaries] == summaries
    assert len(sheet.rows) + len(summaries) == 3 + closing.count("\n")
