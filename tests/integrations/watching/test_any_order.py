"""Appends, renames, edits, outages, full disks and kills in any order lose and double no row."""

import errno
import itertools
import os
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from app.errors import UnavailableError
from app.integrations.watching import spool
from tests.integrations.watching.folder import HEADER, Folder, row
from tests.support.calibrations import AXIS

NAMES = st.sampled_from(["log.csv", "old.csv", "third.csv"])


class Killed(BaseException):
    pass


class Plant(RuleBasedStateMachine):
    """`lots` has the lots under which each row may have been taken. Those in `owed` surely were."""

    def __init__(self, server):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Folder(Path(self.scratch.name), server)
        self.files, self.lots, self.owed, self.just_edited = {}, {}, set(), set()
        self.numbers, self.clock = itertools.count(), itertools.count(1_800_000_000)

    def save(self, name, lines):
        self.files[name] = lines
        self.folder.write(name, HEADER + "".join(lines))
        os.utime(self.folder.path / name, (next(self.clock),) * 2)

    def new_rows(self, kinds):
        like = {"aborted": ["NaN"] * len(AXIS)}
        return [row(f"{kind}{next(self.numbers)}", like.get(kind)) for kind in kinds]

    def rows(self):
        names = (line.split(",")[0] for lines in self.files.values() for line in lines)
        return {name.rstrip("x") for name in names if name.startswith("good")}

    @initialize(lot=st.sampled_from("ABC"))
    def begin(self, lot):
        self.restart(lot)

    @rule(lot=st.sampled_from("ABC"))
    def restart(self, lot):
        self.lot = lot
        self.folder.start(lot=lot)

    @rule(
        name=NAMES,
        kinds=st.lists(st.sampled_from(["good"] * 4 + ["aborted"]), min_size=1, max_size=4),
    )
    def append(self, name, kinds):
        self.save(name, self.files.get(name, []) + self.new_rows(kinds))

    @rule(name=NAMES, count=st.integers(0, 2))
    def overwrite(self, name, count):
        self.save(name, self.new_rows(["good"] * count))

    @rule(name=NAMES, to=NAMES)
    def rename(self, name, to):
        if name in self.files:
            (self.folder.path / name).replace(self.folder.path / to)
            self.files[to] = self.files.pop(name)

    @rule(name=NAMES, index=st.integers(0, 20), cell=st.sampled_from([0, 1, 2]))
    def edit(self, name, index, cell):
        """One cell, once between looks, of a table that has been taken with other rows."""
        lines = list(self.files.get(name, []))
        taken = [n for n, line in enumerate(lines) if line.split(",")[0].rstrip("x") in self.owed]
        if len(taken) > 1 and self.just_edited.isdisjoint(lines):
            index = taken[index % len(taken)]
            cells = lines[index].split(",")
            cells[cell] = str(float(cells[cell]) + 0.01) if cell else cells[0] + "x"
            lines[index] = ",".join(cells)
            self.just_edited.add(lines[index])
            self.save(name, lines)

    @rule(fault=st.sampled_from([None, None, "outage", "lost answer"]))
    def look(self, fault):
        self.may_take()
        self.folder.collect()
        self.owed |= self.rows()
        self.just_edited.clear()
        self.folder.line.fault = fault
        with suppress(UnavailableError):
            self.folder.watcher.send()

    @rule(step=st.integers(0, 7), how=st.sampled_from(["kill", "full disk"]))
    def look_until_a_write_fails(self, step, how):
        steps = itertools.count()

        def fsync(descriptor):
            if next(steps) >= step:
                raise Killed if how == "kill" else OSError(errno.ENOSPC, "No space left")

        self.may_take()
        self.folder.line.fault = None
        with patch("os.fsync", fsync), suppress(Killed, OSError):
            self.folder.collect()
            self.folder.watcher.send()
        if how == "kill":
            self.restart(self.lot)

    def may_take(self):
        for name in self.rows() - self.owed:
            self.lots.setdefault(name, set()).add(self.lot)

    def teardown(self):
        with self.scratch, closing(self.folder.client):
            self.restart("D")
            self.look(None)
            records = self.folder.records()
        counts = Counter(each["sample_id"] for each in records)
        assert self.owed <= set(counts) <= set(self.lots)
        assert set(counts.values()) <= {1}
        assert all(each["lot"] in self.lots[each["sample_id"]] for each in records)


def run(service, monkeypatch, examples):
    # A simulated kill needs no real flush. The ledger is compacted as often as it can be.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(spool, "SPARE_LEDGER_BYTES", 0)
    chosen = settings(max_examples=examples, stateful_step_count=40)
    run_state_machine_as_test(lambda: Plant(service), settings=chosen)


def test_each_row_is_recorded_once_under_the_lot_of_its_time(service, monkeypatch):
    run(service, monkeypatch, 60)


@pytest.mark.long
def test_the_same_over_many_more_histories(service, monkeypatch):
    run(service, monkeypatch, 1500)
