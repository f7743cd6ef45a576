import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import event

from app import history
from app.errors import UnavailableError
from app.history.schema import open_database
from app.history.sqlite import CHECKPOINT_BYTES
from app.history.writing import write_entries
from tests.support.entries import entry


@pytest.fixture
def sqlite(tmp_path):
    with open_database(f"sqlite:///{tmp_path}/history.db") as database:
        yield database


def test_commits_are_synced_and_the_file_is_private(sqlite):
    with sqlite.read() as connection:
        pragmas = ("journal_mode", "synchronous", "wal_autocheckpoint")
        values = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas]
    assert values == ["wal", 2, 0]
    assert sqlite.path.stat().st_mode & 0o077 == 0


def test_no_other_process_can_write_during_a_checkpoint_and_the_log_stays_small(sqlite):
    locked = []

    @event.listens_for(sqlite.engine, "before_cursor_execute")
    def try_to_write(connection, cursor, statement, *rest):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(sqlite.path, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    locked.append(False)
                except sqlite3.OperationalError:
                    locked.append(True)

    for _ in range(20):
        write_entries(sqlite, [entry(values=np.full(CHECKPOINT_BYTES // 8 // 8, np.pi))])
    with sqlite.write():  # It waits for a checkpoint that is still running.
        assert locked == [True, True, True]
    assert sqlite.path.with_name("history.db-wal").stat().st_size < 1.2 * CHECKPOINT_BYTES


def test_writes_go_on_when_no_thread_can_be_started_for_a_checkpoint(sqlite, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    for _ in range(2):
        large = entry(values=np.full(CHECKPOINT_BYTES // 8, np.pi))
        assert write_entries(sqlite, [large]) == [large.reply]


def test_no_statement_needs_returning_which_sqlite_3_34_lacks():
    sources = Path(history.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if ".returning(" in path.read_text("utf-8")] == []


def test_an_older_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with (
        pytest.raises(UnavailableError, match=r"needs 3\.32"),
        open_database(f"sqlite:///{tmp_path}/h.db"),
    ):
        pass
