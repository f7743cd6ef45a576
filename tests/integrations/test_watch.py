import json
import shutil
from contextlib import suppress

import httpx
import pytest

from app.cli.commands.watch import watch
from app.errors import InvalidInputError, UnavailableError
from app.integrations.spool import Parcel, Spool
from app.integrations.watcher import Watcher
from tests.support.calibrations import AXIS, body, scan
from tests.support.server import Server

HEADER = "sample_id," + ",".join(map(str, AXIS)) + "\n"


def row(name):
    return f"{name},{','.join(map(str, scan()))}\n"


@pytest.fixture
def service(trained_store, tmp_path):
    with Server(tmp_path, trained_store) as running:
        yield running


@pytest.fixture
def exports(tmp_path):
    (tmp_path / "exports/.state").mkdir(parents=True)
    return tmp_path / "exports"


def names(service):
    return sorted(record["sample_id"] for record in service.records())


def new_watcher(exports, client, task="moisture", fields=(), **options):
    spool = Spool(exports / ".state")
    return Watcher(exports, spool, client, task, dict(fields), print, **options)


def run_once(exports, client, **options):
    watcher = new_watcher(exports, client, settle=0, **options)
    while watcher.collect():
        pass
    watcher.send()


def test_the_command_sends_each_finished_file_once_and_reports_a_bad_one(service, exports):
    (exports / "today").mkdir()
    (exports / "today/样品.csv").write_text(HEADER + row("a") + row("b"))
    (exports / "c.json").write_text(json.dumps(body(sample_id="c")))
    (exports / "d.csv.part").write_text(HEADER + row("d"))
    (exports / "notes.txt").write_text("No spectrum here.")
    key = service.key("instrument", instrument_id="line-2")["Authorization"].split()[1]
    command = ("watch", exports, "--task=moisture", "--url", service.url, "--once", "--settle=0")

    assert "overtone keys create" in service.run(*command, check=False).stderr
    shown = service.run(*command, "--key", key).stdout
    assert ("today/样品.csv: 2 ok" in shown, "notes.txt: refused" in shown) == (True, True)
    assert service.run(*command, "--key", key).stdout == ""
    records = service.records(service.key("viewer"))
    assert sorted((r["sample_id"], r["instrument_id"]) for r in records) == [
        (name, "line-2") for name in "abc"
    ]


def test_a_file_that_is_still_being_written_waits(service, exports):
    watcher = new_watcher(exports, service.client, settle=0)
    for text in (HEADER, HEADER + row("a")[:-300]):
        (exports / "scan.csv").write_text(text)
        assert watcher.collect()
    assert list(watcher.spool.parcels()) == []


def test_a_file_that_grows_or_is_overwritten_during_an_outage_loses_and_doubles_nothing(
    service, exports
):
    def write_during_outage(text):
        (exports / "scan.csv").write_text(text)
        with pytest.raises(UnavailableError):
            run_once(exports, service.client)

    (exports / "scan.csv").write_text(HEADER + row("a"))
    run_once(exports, service.client)
    service.kill()
    write_during_outage(HEADER + row("a") + row("b"))
    write_during_outage(HEADER + row("a") + row("b") + row("c"))
    write_during_outage(HEADER + row("d"))
    service.start()
    run_once(exports, service.client)
    assert names(service) == ["a", "b", "c", "d"]


def test_a_crash_between_the_answer_and_the_journal_doubles_nothing(service, exports):
    def lose_the_answer(response):
        raise httpx.ReadError("cut off")

    (exports / "scan.csv").write_text(HEADER + row("a"))
    hooks = {"response": [lose_the_answer]}
    with (
        httpx.Client(base_url=service.url, event_hooks=hooks) as cut,
        pytest.raises(UnavailableError),
    ):
        run_once(exports, cut)
    with (exports / ".state/journal.jsonl").open("a") as journal:
        journal.write('{"name": "sca')
    run_once(exports, service.client)
    run_once(exports, service.client)
    assert names(service) == ["a"]


def test_moving_or_mending_a_file_doubles_nothing_and_a_copy_is_a_file_of_its_own(service, exports):
    log = exports / "scan.csv"
    for rows in (row("a"), row("a") + "b,cut,short\n", row("a") + row("b")):
        log.write_text(HEADER + rows)
        run_once(exports, service.client)
    (exports / "done").mkdir()
    moved = log.rename(exports / "done/monday.csv")
    log.write_text(HEADER + row("c"))
    run_once(exports, service.client)
    moved.write_text(moved.read_text() + row("d"))
    run_once(exports, service.client)
    assert names(service) == ["a", "b", "c", "d"]

    shutil.copy2(log, exports / "copy.csv")
    run_once(exports, service.client)
    assert names(service) == ["a", "b", "c", "c", "d"]


def test_a_crash_right_after_copying_a_file_that_then_grows_doubles_nothing(service, exports):
    first = (HEADER + row("a")).encode()
    Spool(exports / ".state").take(Parcel("scan.csv", (len(first), 10**18), first))
    (exports / ".state/journal.jsonl").write_text("")
    (exports / "scan.csv").write_text(HEADER + row("a") + row("b"))
    run_once(exports, service.client)
    assert names(service) == ["a", "b"]


def test_files_refused_for_want_of_an_option_are_sent_once_it_is_given(service, exports, capsys):
    (exports / "scan.csv").write_text(HEADER + row("a"))
    for fields in ({}, {}, {"temperature": "20"}, {"temperature": "21"}):
        run_once(exports, service.client, task="oven", fields=fields)
    assert (capsys.readouterr().out.count("refused"), names(service)) == (1, ["a"])


@pytest.mark.parametrize(("status", "waiting"), [(413, 0), (502, 1), (200, 1)])
def test_a_proxys_page_refuses_a_large_file_and_is_otherwise_waited_out(exports, status, waiting):
    (exports / "scan.csv").write_text(HEADER + row("a"))
    proxy = httpx.MockTransport(lambda request: httpx.Response(status, html="<h1>nginx</h1>"))
    client = httpx.Client(base_url="http://127.0.0.1", transport=proxy)
    with client, suppress(UnavailableError):
        run_once(exports, client)
    assert len(list(Spool(exports / ".state").parcels())) == waiting


@pytest.mark.parametrize("bad", [{"url": "localhost:8000"}, {"url": "http://x:y"}, {"key": "钥"}])
def test_a_bad_address_or_key_stops_the_command(exports, bad):
    with pytest.raises(InvalidInputError):
        watch(exports, "moisture", once=True, **bad)
