import random
import uuid
from dataclasses import replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.history.ids import new_ids
from app.history.records import RecordFilter, scan_records
from app.history.refusals import Refusal, add_refusals, list_refusals
from app.history.writing import write_entries
from tests.support.entries import entry

CHOICES = {
    "task": ["corn", "wool"],
    "status": ["ok", "suspect", "rejected"],
    "verdict": [None, "pass", "fail"],
    "instrument_id": [None, "line-1", "line-2"],
    "lot": [None, "L%", "L1"],
    "sample_id": [None, "1", "QC"],
}


def found(database, wanted, chunk=500):
    return [record for part in scan_records(database, wanted, chunk=chunk) for record in part]


def test_any_filter_pages_through_exactly_the_matching_records(database):
    draw = random.Random(0).choice
    facts = [{name: draw(values) for name, values in CHOICES.items()} for _ in range(150)]
    ids = write_entries(database, [entry(**fact) for fact in facts])

    @settings(suppress_health_check=[HealthCheck.nested_given])
    @given(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CHOICES.items()}))
    def check(filters):
        expected = [
            record_id.decode()
            for record_id, fact in zip(ids, facts, strict=True)
            if all(value in (None, fact[name]) for name, value in filters.items())
        ]
        assert [r.id for r in found(database, RecordFilter(**filters), 17)] == expected[::-1]

    check()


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
