import random
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.history.filters import read_bound
from app.history.ids import new_ids
from app.history.marks import mark_archived, mark_void
from app.history.records import RecordFilter, Void, scan_records
from app.history.refusals import Refusal, add_refusals, list_refusals
from app.history.writing import write_entries
from app.text.names import name_key
from tests.support.entries import entry

START = datetime(2026, 3, 2, tzinfo=UTC)
TIMES = [START + timedelta(days=day) for day in range(6)]
CHOICES = {
    "task": ["corn", "wool"],
    "status": ["ok", "suspect", "rejected"],
    "verdict": [None, "pass", "fail"],
    "instrument_id": [None, "line-1", "LINE-1 ", "line-2"],
    "lot": [None, "L%", "L1", "ｌ１"],
    "sample_id": [None, "1", "12", "QC", "qc"],
    "product": [None, "Feed A", "feed  a", "B"],
    "claimed": [None, "Talc"],
    "stream": [None, None, "belt"],
}
OTHER_FILTERS = {
    "sample_prefix": ["1", "q", "%"],
    "measured_since": TIMES,
    "measured_until": TIMES,
    "voided": [True, False],
}


def found(database, wanted, chunk=500):
    return [record for part in scan_records(database, wanted, chunk=chunk) for record in part]


def matches(fact, name, value):
    match name:
        case _ if value is None:
            return True
        case "sample_prefix":
            return name_key(fact["sample_id"] or "").startswith(value)
        case "measured_since":
            return fact["measured_at"] >= value
        case "measured_until":
            return fact["measured_at"] < value
        case "voided":
            return fact["voided"] == value
    return name_key(fact[name] or "") == name_key(value)


def test_any_filter_pages_through_exactly_the_matching_records(database, monkeypatch):
    # So that each way of finding records is taken, though there are few.
    monkeypatch.setattr("app.history.filters.FEW_NAMES", 60)
    monkeypatch.setattr("app.history.filters.NEWEST_TRIED", 0)
    draw = random.Random(0).choice
    choices = CHOICES | {"measured_at": TIMES}
    facts = [{name: draw(values) for name, values in choices.items()} for _ in range(200)]
    ids = write_entries(database, [entry(**fact) for fact in facts])
    with database.write() as connection:
        for row, (fact, record_id) in enumerate(zip(facts, ids, strict=True)):
            fact |= {"id": record_id.decode(), "voided": row % 9 == 0}
            if fact["voided"]:
                mark_void(connection, fact["id"], Void(START, "ann", "A slip."))
        mark_archived(connection, [fact["id"] for fact in facts[:20]], keep=())
    options = [
        (name, each) for name, values in (CHOICES | OTHER_FILTERS).items() for each in values
    ]

    @settings(suppress_health_check=[HealthCheck.nested_given])
    @given(st.lists(st.sampled_from(options), max_size=4).map(dict))
    @example({"sample_prefix": "1", "measured_since": START})
    @example({"sample_prefix": "q", "status": "ok"})
    def check(filters):
        expected = [f for f in facts[20:] if all(matches(f, *each) for each in filters.items())]
        if filters.keys() & {"measured_since", "measured_until"}:
            expected.sort(key=lambda fact: fact["measured_at"])
        records = found(database, RecordFilter(**filters), 17)
        assert [record.id for record in records] == [fact["id"] for fact in reversed(expected)]

    check()


def test_a_plain_date_covers_its_whole_day_at_the_site(monkeypatch):
    monkeypatch.setenv("OVERTONE_TIMEZONE", "Asia/Shanghai")
    assert read_bound("2026-03-02", "since") == START - timedelta(hours=8)
    assert read_bound("2026/3/2", "until", end=True) == START + timedelta(hours=16)
    assert read_bound("2026-03-02T00:00:00Z", "until", end=True) == START
    with pytest.raises(InvalidInputError, match="not a date"):
        read_bound("yesterday", "since")


def test_since_includes_its_microsecond_and_until_does_not(database):
    write_entries(database, [entry() for _ in range(5)])
    newest_first = found(database, RecordFilter())
    window = RecordFilter(since=newest_first[3].received_at, until=newest_first[1].received_at)
    for wanted in (window, replace(window, task="corn")):
        assert [r.id for r in found(database, wanted)] == [r.id for r in newest_first[2:4]]


def test_ids_are_ascending_uuids():
    ids = [each for count in (3, 1, 70_000) for each in new_ids(count)[1]]
    assert ids == sorted(set(ids))
    assert {uuid.UUID(each).version for each in ids[:5]} == {7}


def test_only_the_newest_refusals_are_kept(database):
    now, ids = new_ids(8)
    about = {"task": "t", "caller": "c", "path": "/", "http_status": 422, "field": None}
    with database.write() as connection:
        for each in ids:
            add_refusals(connection, [Refusal(id=each, received_at=now, cause="", **about)], keep=3)
        assert [each.id for each in list_refusals(connection, limit=10).items] == ids[:4:-1]
