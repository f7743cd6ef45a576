from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

from app.errors import ConflictError, InvalidInputError
from app.history.audit import advance_revision
from app.history.database import connect
from app.history.records import RecordFilter, get_record, scan_records
from app.history.writing import IdempotencyKey, OutdatedRulesError, write_entries
from tests.support.entries import entry


def stored_ids(database):
    return {
        record.id.encode() for chunk in scan_records(database, RecordFilter()) for record in chunk
    }


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_spectrum_comes_back_as_it_was_sent(database, precision):
    sent = {
        "values": np.array([0.1, 1e-30, -3], precision),
        "axis": np.array([3.0, 2, 1]),
        "axis_unit": "cm-1",
        "covariates": {"温度": 22.5},
        "sample_id": "'); DROP TABLE predictions; --\t\\N\n",
        "measured_at": datetime(2027, 1, 2, 8, 30, tzinfo=UTC),
    }
    (record_id,) = write_entries(database, [entry(**sent)])
    with database.read() as connection:
        spectrum = get_record(connection, record_id.decode()).spectrum
    for name, value in sent.items():
        assert np.array_equal(getattr(spectrum, name), value), name


def test_one_unstorable_entry_does_not_fail_its_batch(database):
    entries = [entry(), entry(sample_id="\ud800"), entry()]
    first, second, third = write_entries(database, entries)
    assert isinstance(second, InvalidInputError)
    assert stored_ids(database) == {first, third}


def test_a_key_repeated_within_a_batch_or_later_gets_the_first_reply(database):
    same, other_content = IdempotencyKey("a", "k", "x"), IdempotencyKey("a", "k", "y")
    claims = [same, same, other_content, IdempotencyKey("b", "k", "y")]
    first, repeat, conflict, others = write_entries(database, [entry(claim=c) for c in claims])
    assert repeat == first
    assert isinstance(conflict, ConflictError)
    assert write_entries(database, [entry(claim=same)]) == [first]
    assert stored_ids(database) == {first, others}


def test_replicas_that_race_for_the_same_keys_store_each_once(database, database_url):
    def replica(order):
        claims = [IdempotencyKey("a", str(number), "x") for number in range(20)][::order]
        with closing(connect(database_url)) as own:
            return write_entries(own, [entry(claim=claim) for claim in claims])[::order]

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(replica, [1, -1, 1, -1]))
    assert all(replies == answers[0] for replies in answers)
    assert stored_ids(database) == set(answers[0])


def test_results_made_under_outdated_rules_are_not_stored(database):
    with database.write() as connection:
        advance_revision(connection)
    old, new = write_entries(database, [entry(revision=0), entry(revision=1)])
    assert isinstance(old, OutdatedRulesError)
    assert stored_ids(database) == {new}
