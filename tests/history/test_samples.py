import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.history.database import connect
from app.history.marks import mark_void
from app.history.records import Void
from app.history.samples import (
    find_samples,
    has_scan_changes,
    lot_samples,
    samples_of,
    stream_samples,
    take_scan_changes,
)
from app.history.scans import find_scans, latest_scan_ids, recorded_instruments, sample_keys_between
from app.history.writing import write_entries
from tests.support.entries import entry

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
VOID = Void(START, "ann", "The cup was empty.")
SCANS = st.fixed_dictionaries(
    {
        "sample_id": st.sampled_from(["a", "a", "A ", "b", None, " "]),
        "lot": st.sampled_from([None, None, "L", "l"]),
        "instrument_id": st.sampled_from(["one", "ONE", "two"]),
        "measured_at": st.integers(0, 12).map(lambda step: minutes(10 * step)),
    }
)


def minutes(count):
    return START + timedelta(minutes=count)


def store(database, *entries):
    return [reply.decode() for reply in write_entries(database, entries)]


def plainly_grouped(scans):
    """Sets of ids, by the documented rule."""
    samples, current = [], {}
    for record_id, scan in sorted(
        scans.items(), key=lambda pair: (pair[1]["measured_at"], pair[0])
    ):
        name, lot = ((scan[field] or "").strip().lower() for field in ("sample_id", "lot"))
        series = (name or record_id, lot, lot or scan["instrument_id"].lower())
        if series not in current or scan["measured_at"] - current[series][0] > timedelta(
            minutes=30
        ):
            current[series] = (scan["measured_at"], set())
            samples.append(current[series][1])
        current[series][1].add(record_id)
    return {frozenset(sample) for sample in samples}


def test_samples_do_not_depend_on_the_order_or_the_commits_in_which_scans_arrive(database):
    tasks = map("task-{}".format, itertools.count())

    @settings(suppress_health_check=[HealthCheck.nested_given], max_examples=60)
    @given(st.lists(st.lists(SCANS, min_size=1, max_size=5), min_size=1, max_size=8))
    def check(commits):
        task, scans = next(tasks), {}
        for commit in commits:
            ids = store(database, *(entry(task, **scan) for scan in commit))
            scans |= zip(ids, commit, strict=True)
        with database.read() as connection:
            ways = [
                samples_of(connection, scans).values(),
                find_samples(connection, task, "A"),
                lot_samples(connection, task, "L "),
            ]
            every, named, in_lot = ({frozenset(s.id for s in x.scans) for x in way} for way in ways)
        assert every == plainly_grouped(scans)
        assert named == {ids for ids in every if scans[min(ids)]["sample_id"] in ("a", "A ")}
        assert in_lot == {ids for ids in every if scans[min(ids)]["lot"]}

    check()


def test_replicas_that_store_replicates_at_once_make_one_sample(database, database_url):
    def replica(minute):
        with closing(connect(database_url)) as own:
            for name in "abcde":
                store(own, entry(sample_id=name, lot="L", measured_at=minutes(minute)))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(replica, range(4)))
    with database.read() as connection:
        assert [len(sample.scans) for sample in lot_samples(connection, "corn", "L")] == [4] * 5


def test_a_voided_scan_leaves_its_sample_and_is_queued(database):
    early, first, second, last = store(
        database, *(entry(sample_id="S", measured_at=minutes(at)) for at in (-90, 0, 5, 90))
    )
    with database.write() as connection:
        assert [(c.sample_key, c.record_id) for c in take_scan_changes(connection)] == [
            ("s", early)
        ]
        assert not has_scan_changes(connection)
        for each in (first, last):
            mark_void(connection, each, VOID)
        assert mark_void(connection, first, VOID) == []
        (newest,) = find_samples(connection, "corn", "s", limit=1)
        assert (newest.id, [scan.id for scan in newest.scans]) == (first, [second])
        assert samples_of(connection, [first, last]) == {first: newest}
        assert [scan.id for scan in find_scans(connection, "corn", limit=9)] == [second, early]
        assert [change.scanned_at for change in take_scan_changes(connection)] == [
            START,
            minutes(90),
        ]


def test_a_streams_samples_are_its_windows_whatever_its_scans_are_called(database):
    ids = store(
        database,
        *(
            entry(stream=stream, sample_id=f"{at}", lot="L", measured_at=minutes(at / 3))
            for at, stream in enumerate(["belt", "BELT", "belt"] * 3)
        ),
    )
    with database.read() as connection:
        windows = list(lot_samples(connection, "corn", "L"))
        assert [each.window for each in windows] == [(minutes(n), minutes(n + 1)) for n in range(3)]
        assert samples_of(connection, [ids[4]]) == {ids[4]: windows[1]}
        period = (minutes(0.9), minutes(1.1))
        assert stream_samples(connection, "corn", "Belt", measured=period) == windows[:2]


def test_instruments_and_names_are_listed_once_each(database):
    sent = [("Line 1", "S-1"), ("line  1", "s-1"), (None, "S-10"), ("B", "T")]
    ids = store(database, *(entry(instrument_id=name, sample_id=sample) for name, sample in sent))
    store(database, entry("wool", instrument_id="C", sample_id="S-2"))
    with database.read() as connection:
        assert latest_scan_ids(connection, "corn") == {"line  1": ids[1], "": ids[2], "B": ids[3]}
        assert recorded_instruments(connection, "corn") == ["B", "line  1"]
        assert sample_keys_between(connection, "corn", "s", "t", limit=9) == ["s-1", "s-10"]
