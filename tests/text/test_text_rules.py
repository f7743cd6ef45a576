from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.text.headers import headers_of
from app.text.lab_values import class_label, is_blank_code, lab_number, why_no_number
from app.text.names import did_you_mean, find_name, name_key
from app.text.numbers import parse_number
from app.text.times import parse_time, read_times


@pytest.mark.parametrize(
    "spelling",
    ["wheat a", " WHEAT  A ", "Wheat\xa0A", "Ｗｈｅａｔ　Ａ", "\ufeffWheat\u200b A\u200e"],
)
def test_a_name_is_found_in_any_case_width_or_spacing(spelling):
    assert find_name(spelling, ["Wheat A", "Wheat-A", "Wheat B"]) == "Wheat A"


def test_of_twins_only_the_exact_name_is_found():
    assert find_name("Oil", ["oil", "Oil"]) == "Oil"
    assert find_name("OIL", ["oil", "Oil"]) is None


@given(st.text())
def test_a_key_is_its_own_key(name):
    assert name_key(name_key(name)) == name_key(name)


def test_a_near_name_is_suggested():
    assert did_you_mean("PROTIEN", ["Protein", "oil"]) == "Did you mean 'Protein'?"
    assert did_you_mean("ash", ["Protein", "oil"]) == ""


def test_a_header_with_a_unit_is_the_second_choice():
    assert headers_of("dry matter", ["Dry_Matter", "dry matter (%)"]) == ["Dry_Matter"]
    assert headers_of("水分", ["水分（％）", "蛋白"]) == ["水分（％）"]


@pytest.mark.parametrize(
    ("text", "number"),
    [(".5", 0.5), ("+2.", 2), (" 12,5 ", 12.5), ("1.234", 1.234), ("1.234,5", 1234.5), ("−１", -1)]
    + [(text, None) for text in ("1,234", "1_0", "nan", "inf", "1e999", "", "12²")],
)
def test_numbers(text, number):
    assert parse_number(text) == number


def test_lab_values():
    assert [lab_number(each) for each in ("12.5%", "12,5 ％", 12.5, "<0.1", 1e20)] == [
        *(12.5, 12.5, 12.5, None, None)
    ]
    assert all(why_no_number(each) for each in ("<0.1", "＜ 0,1", "<LOD", "n.d.", "未检出", "-"))
    assert not any(why_no_number(each) for each in ("12.5", "12.5.", "high"))
    assert is_blank_code(-999, 8, 16)
    assert not is_blank_code(999, 200, 1500)
    assert [class_label(each) for each in (1.0, "2.00", " red  wheat")] == ["1", "2", "red wheat"]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14 20:30", "2026/3/14 20:30:00", "2026年3月14日 下午8:30", "14.03.26 20:30"),
        *("14/03/2026 20:30", "3/14/2026 8:30 PM", "14-Mar-2026 20:30", "March 14, 2026 8:30 pm"),
        *("2026-03-14T12:30:00Z", "2026-03-14 12:30 UTC", "2026/03/14 13:30:00.0000 +0100"),
        *("2026-03-14 20:30 GMT+8", "20260314T203000", "2026-03-14T07:30:00-05:00"),
    ],
)
def test_a_time_without_a_zone_is_the_sites(text, monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Asia/Shanghai")
    assert parse_time(text) == datetime(2026, 3, 14, 12, 30, tzinfo=UTC)


def test_the_column_settles_day_and_month(monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "UTC")
    first, blank, _ = read_times(["04/03/2026", "", "14/03/2026"], str)
    assert (first.moment.month, first.whole_day, blank) == (3, True, None)
    assert read_times(["04/03/2026", "03/14/2026"], str)[0].moment.month == 4


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (["04/03/2026", "05/03/2026"], "either number could be the month"),
        (["14/03/2026", "03/14/2026"], "another order"),
        (["2026-02-30"], "not a date"),
        (["0001-01-01 00:00"], "not a date"),
    ],
)
def test_unclear_dates_are_refused(column, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_times(column, str)


def test_an_unknown_zone_is_named(monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Beijing")
    with pytest.raises(InvalidInputError, match="Asia/Shanghai"):
        parse_time("2026-03-14")
