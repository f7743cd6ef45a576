"""The state that release 0.1.0's watcher left, with what may happen before the next start."""

import pytest

from app.integrations.watching.spool import Spool
from tests.integrations.watching.folder import Folder, row
from tests.released.frozen import thaw


@pytest.fixture
def old(service, tmp_path):
    """`watched-a` and `b` were sent from log.csv. `c` and `d` wait, as this service sees it."""
    folder = Folder(thaw(tmp_path).folder / "exports", service)
    folder.state = folder.path / ".overtone/moisture"
    with folder.client:
        yield folder


def test_a_table_that_was_sent_and_then_moved_gives_only_its_new_row(old):
    next(old.state.glob("*1.parcel")).unlink()
    old.write("log.csv", row("new"), "a")
    (old.path / "log.csv").rename(old.path / "march.csv")
    old.run()
    assert sorted(old.names()) == ["new", "watched-c", "watched-d"]


def test_a_journal_that_a_full_disk_garbled_still_says_what_was_sent(old):
    journal = old.state / "journal.jsonl"
    journal.write_bytes(
        journal.read_bytes().replace(b'{"type":"Sent"', b'{"type":"Tak{"type":"Sent"')
    )
    (old.path / "late.csv").unlink()
    old.run()
    assert old.names() == ["watched-c", "watched-d"]


def test_an_upgrade_that_is_broken_off_starts_again(old, monkeypatch):
    def take_once(*arguments):
        take(*arguments)
        raise KeyboardInterrupt

    take = Spool.take
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Spool, "take", take_once)
        old.start()
    old.run()
    old.run()
    assert old.names() == ["watched-c", "watched-d"]
    assert sorted(path.name for path in old.state.iterdir()) == ["ledger.jsonl", "lock"]
