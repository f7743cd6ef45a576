from datetime import UTC, datetime
from itertools import groupby, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers import read_spectra
from tests.spectra.readers.writers import jcamp, linked


@pytest.mark.parametrize(
    "table",
    [
        "1100 10 20 30 -45",
        "1100, 1E1, 2.0e+1 $$ a comment\n1104, 30, -45",
        "1100+10+20+30-45",
        "1100A0B0\n1104C0d5",
        "1100A0J0J0p5",
        "1100A0J0T\n1104C0p5\n1106d5",
    ],
)
def test_every_compression_gives_the_same_values(table):
    [spectrum] = read_spectra(jcamp(table, YFACTOR="0.5 $$ halves"))
    assert spectrum.values.tolist() == [5, 10, 15, -22.5]
    assert spectrum.axis.tolist() == [1100, 1102, 1104, 1106]
    assert (spectrum.sample_id, spectrum.axis_unit) == ("wheat", "nm")


def lettered(number, positive, negative=""):
    digits = str(abs(number))
    return (positive if number >= 0 else negative)[int(digits[0])] + digits[1:]


@given(st.lists(st.integers(-2, 2) | st.integers(-(10**6), 10**6), min_size=2, max_size=60))
def test_differences_and_duplicates_read_back(values):
    lines = []
    for start in range(0, len(values), 12):
        part = values[start : start + 13]
        line = f"{1000 + start} {lettered(part[0], '@ABCDEFGHI', ' abcdefghi')}"
        for step, run in groupby(after - before for before, after in pairwise(part)):
            count = len(list(run))
            line += lettered(step, "%JKLMNOPQR", " jklmnopqr")
            line += lettered(count, " STUVWXYZs") if count > 1 else ""
        lines.append(line)
    content = jcamp("\n".join(lines), FIRSTX=1000, LASTX=999 + len(values), NPOINTS=len(values))
    assert read_spectra(content)[0].values.tolist() == values


def test_pairs_may_have_decimal_commas():
    content = jcamp(
        "1,1, 0,5\n1,2, 0,25", "XYPOINTS= (XY..XY)", FIRSTX="1,1", NPOINTS=2, XUNITS="MICROMETERS"
    )
    [spectrum] = read_spectra(content)
    assert (spectrum.axis.tolist(), spectrum.values.tolist()) == ([1100, 1200], [0.5, 0.25])


def test_linked_and_concatenated_blocks_are_all_read():
    a, b, c = (jcamp(title=title) for title in "abc")
    peaks = jcamp("1100, 1", "PEAK TABLE= (XY..XY)")
    assert [each.sample_id for each in read_spectra(linked(a, peaks, b) + c)] == ["a", "b", "c"]


def test_concentrations_become_lab_values():
    [spectrum] = read_spectra(jcamp(CONCENTRATIONS="(NCU)\n(<fat, raw>,20.46,%)\n<ash>, 1.5, <%>"))
    assert spectrum.columns == {"fat, raw": "20.46", "ash": "1.5"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (jcamp("1100 10 20 30"), "3 of the 4 values"),
        (jcamp("1100 1 2 3 4 5"), "more values than the 4"),
        (jcamp("1100A0s99999999999999999999"), "more values than the 4"),
        (jcamp("1100A0J0T\n1104C1J5"), "fails its check"),
        (jcamp("1100 10 ? 30 40"), "has '\\?' in place of a value"),
        (jcamp("1100 10 20\n1200 30 40"), "starts at 1200"),
        (jcamp(NPOINTS="many"), "no number for NPOINTS"),
        (jcamp(XUNITS="HZ"), "values over 'HZ'"),
        (jcamp().replace(b"##END=", b"") + jcamp(), "has no ##END="),
        (linked(jcamp(), jcamp(), jcamp())[: -len(jcamp()) - 7], "2 of its 3 blocks"),
        (jcamp("1100, 1", "PEAK TABLE= (XY..XY)"), "only peak tables"),
    ],
)
def test_an_inconsistent_file_is_refused(content, message):
    with pytest.raises(InvalidInputError, match=message):
        read_spectra(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (jcamp("1100As99999999", NPOINTS=999_999_999), "200,000 points"),
        (jcamp("1100AT00000", NPOINTS=200_000) * 100, "unpack to more than 16 values"),
        (b"##TITLE= a\n##BLOCKS= 1\n" * 9, "nested more than 8"),
    ],
)
def test_a_small_file_cannot_ask_for_much(content, message):
    with pytest.raises(TooLargeError, match=message):
        read_spectra(content)


@pytest.mark.parametrize(
    "groups", ["\n(<a>,.5,%) (<b>,+2.0,%)\n(c, 1., %)", "\n<a>,.5,<%> <b>,+2.0,<%>; <c>,1.,<%>"]
)
def test_no_concentration_is_dropped(groups):
    [spectrum] = read_spectra(jcamp(CONCENTRATIONS=f"(NCU){groups}"))
    assert {name: float(cell) for name, cell in spectrum.columns.items()} == {
        "a": 0.5,
        "b": 2,
        "c": 1,
    }


@pytest.mark.parametrize(
    "labels",
    [{"LONGDATE": "2027/01/02 10:11:12.0000 +0100"}, {"DATE": "2027/01/02", "TIME": "09:11:12Z"}],
)
def test_the_time_is_read(labels):
    assert read_spectra(jcamp(**labels))[0].measured_at == datetime(
        2027, 1, 2, 9, 11, 12, tzinfo=UTC
    )


def test_a_link_block_needs_no_title():
    content = linked(jcamp(title="a"), jcamp(title="b")).replace(
        b"##TITLE= set", b"#JCAMP_DX= 4.24"
    )
    assert [each.sample_id for each in read_spectra(content)] == ["a", "b"]


def test_dark_and_reference_blocks_are_no_samples():
    kinds = ("PROCESSED", "DARK", "REFERENCE")
    blocks = [
        jcamp(title=f"SPECTRASUITE EXPORTED SPECTRA: {kind} SPECTRUM", YFACTOR=100, YUNITS="%T")
        for kind in kinds
    ]
    [scan] = read_spectra(linked(*blocks), "leaf.jdx")
    assert (scan.sample_id, scan.quantity) == ("leaf", "counts")
