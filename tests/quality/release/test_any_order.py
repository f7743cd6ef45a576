"""Whatever happens at a plant, in whatever order, held against a plain model of the rules."""

import itertools
import re
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from app.errors import NotFoundError
from app.quality.corrections.decisions import add_adjustment, register
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.references.settling import amend, withdraw
from app.quality.release.certificate import current_certificate, issued_certificate
from app.quality.release.disposition import listed_lots, void_scan
from app.quality.versions.promotion import promote, rollback
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, START
from tests.quality.release.reference_model import Model, Scan, Value, key
from tests.quality.release.steps import archive_all, lot_of, specify
from tests.support.calibrations import dataset, scan
from training.recipe import Run
from training.train import train

QUICK = settings(suppress_health_check=list(HealthCheck), phases=[Phase.generate])
TASKS = map("task-{}".format, itertools.count())
NAMES = st.sampled_from(["a", "A ", "b", "c"])
LOTS = st.sampled_from(["K", "k ", "L"])
SCANS = st.fixed_dictionaries(
    {
        "sample_id": NAMES | st.none(),
        "lot": LOTS,
        "instrument_id": st.sampled_from(["one", "ONE", "two"]),
        "measured_at": st.sampled_from([0, 20, 40, 300]).map(
            lambda n: START + timedelta(minutes=n)
        ),
        "moisture": st.sampled_from([12] * 8 + [13, 15, 60]),
    }
)
# The first agrees with most scans, the second raises an alarm, and the third fails.
NUMBERS = st.sampled_from([12.0, 12.0, 11.0, 14.0])
PICK = st.integers(0, 99)


@pytest.fixture(scope="module")
def versions():
    return [
        train(dataset("moisture", seed=seed), "pls", run=Run(seed=seed)).files for seed in (1, 2)
    ]


def new_task(plant, versions):
    task = next(TASKS)
    for files in versions:
        plant.store.publish(task, files)
    specify(plant, task)
    return task


def spectrum(seed, moisture, **names):
    return Spectrum(scan(moisture, seed=seed), **names)


def lots_of(plant, task):
    found = {}
    for name in "KL":
        with suppress(NotFoundError):
            found[name] = lot_of(plant, name, task)
    return found


class Shift(RuleBasedStateMachine):
    def __init__(self, plant, versions, folder, seen):
        super().__init__()
        self.plant, self.folder, self.seen = plant, folder, seen
        self.task = new_task(plant, versions)
        self.model, self.sent, self.certified = Model(), [], {}
        self.counter = itertools.count(1)
        self.unarchived = self.corrected = False

    def number(self, near):
        """Never the same twice, so that no value merely repeats another."""
        return near + next(self.counter) / 1e5

    def pick(self, among, place):
        among = list(among)
        return among[place % len(among)]

    @initialize()
    def both_lots_pass(self):
        """So that each step has a pass to spoil."""
        good = {"instrument_id": "one", "measured_at": START, "moisture": 12}
        self.scans([good | {"sample_id": name, "lot": lot} for name in "ab" for lot in "KL"])

    @rule(instrument=st.sampled_from(["one", "two"]))
    def the_lab_finds_an_instrument_off(self, instrument):
        """By a sample of no lot, scanned before all the others."""
        at = START - timedelta(hours=next(self.counter))
        sent = spectrum(next(self.counter), 12, instrument_id=instrument, measured_at=at)
        (result,) = self.plant.measure(sent, task=self.task)
        self.plant.lab({"prediction_id": result.id, "value": 10.5}, task=self.task)
        self.unarchived = True

    @rule(lot=LOTS)
    def a_failing_value_comes_before_its_scan(self, lot):
        self.lab_values([(14.0, ("c", lot))])

    @rule(sent=st.lists(SCANS, min_size=1, max_size=3))
    def scans(self, sent):
        spectra = [spectrum(next(self.counter), **each) for each in sent]
        version = self.plant.model(self.task).identity.version
        for each, result in zip(spectra, self.plant.measure(*spectra, task=self.task), strict=True):
            interval = result.predictions and result.predictions["moisture"].interval
            names = (each.sample_id, each.lot, each.instrument_id, each.measured_at)
            self.model.scans.append(
                Scan(result.id, *names, version, result.status == "ok", interval)
            )
        self.unarchived = True

    @rule(rows=st.lists(st.tuples(NUMBERS, PICK | st.tuples(NAMES, LOTS)), min_size=1, max_size=2))
    def lab_values(self, rows):
        live = [each for each in self.model.scans if not each.voided]
        values = [
            Value(self.number(near), None, *subject)
            if isinstance(subject, tuple)
            else Value(self.number(near), self.pick(live or self.model.scans, subject), None, None)
            for near, subject in rows
        ]
        file = [
            {
                "value": v.number,
                "prediction_id": v.record and v.record.id,
                "sample_id": v.name,
                "lot": v.lot,
            }
            for v in values
        ]
        ids = {item.value: item.id for item in self.plant.lab(*file, task=self.task).items}
        self.model.values |= {ids[value.number]: value for value in values}
        self.sent += file

    @precondition(lambda self: self.sent)
    @rule()
    def everything_is_sent_again(self):
        self.plant.lab(*self.sent, task=self.task)

    @precondition(lambda self: self.model.values)
    @rule(place=PICK, near=NUMBERS | st.none())
    def a_value_is_amended_or_withdrawn(self, place, near):
        value_id = self.pick(self.model.values, place)
        if near is None:
            withdraw(self.plant, ANN, value_id)
            del self.model.values[value_id]
        else:
            self.model.values[value_id].number = self.number(near)
            amend(self.plant, ANN, value_id, self.model.values[value_id].number)

    @rule(place=PICK)
    def a_scan_is_voided(self, place):
        if not (chosen := self.pick(self.model.scans, place)).voided:
            void_scan(self.plant, ANN, chosen.id)
            chosen.voided = True

    @precondition(lambda self: not self.corrected)
    @rule()
    def an_instrument_is_corrected(self):
        """By a bias from samples of no lot. The other instrument is registered as it is."""
        truths = [9 + row / 4 for row in range(20)]
        later = [START + timedelta(days=1, hours=row) for row in range(20)]
        spectra = [
            spectrum(next(self.counter), truth + 0.6, instrument_id="two", measured_at=at)
            for truth, at in zip(truths, later, strict=True)
        ]
        pairs = zip(self.plant.measure(*spectra, task=self.task), truths, strict=True)
        self.plant.lab(*({"prediction_id": r.id, "value": x} for r, x in pairs), task=self.task)
        add_adjustment(self.plant, ANN, self.task, "two", since=later[0])
        register(self.plant, ANN, self.task, "one")
        self.corrected = self.unarchived = True

    @rule()
    def the_version_changes(self):
        if self.plant.model(self.task).identity.version == "1":
            promote(self.plant, ANN, self.task, 2, corrections="refit")
        else:
            rollback(self.plant, ANN, self.task)

    @rule()
    def an_alarm_is_closed(self):
        for alarm in [each for each in self.alarms() if each.state == "open"][:1]:
            close_alarm(self.plant, ANN, alarm.id)

    @precondition(lambda self: self.unarchived)
    @rule()
    def records_are_archived(self):
        before = lots_of(self.plant, self.task)
        archive_all(self.plant, self.folder / f"{self.task}-{next(self.counter)}.gz", self.task)
        assert lots_of(self.plant, self.task) == before
        self.unarchived = False

    @rule(place=PICK)
    def a_certificate_is_issued(self, place):
        name = self.pick(lots_of(self.plant, self.task), place)
        page = current_certificate(self.plant, "ann", self.task, name)
        self.certified[int(re.search(r"No\. (\d+)</title>", page)[1])] = name

    def alarms(self):
        return [alarm for alarm in self.plant.alarms() if alarm.task == self.task]

    @invariant()
    def every_pass_is_earned(self):
        lots, alarms = lots_of(self.plant, self.task), self.alarms()
        onsets = [(each.instrument_id, each.onset) for each in alarms if each.state == "open"]
        # What was measured before a correction stays held, of which the model knows nothing.
        is_plain = not any(each.closed_by_correction for each in alarms)
        listed = {key(each.lot): each.verdict for each in listed_lots(self.plant, self.task).items}
        for name, lot in lots.items():
            samples = [[scan.id for scan in sample] for sample in self.model.samples(name)]
            assert sorted(sample.prediction_ids for sample in lot.samples) == sorted(samples)
            assert lot.verdict != "pass" or self.model.may_pass(name, onsets)
            if is_plain and (expected := self.model.verdict(name, onsets)):
                assert lot.verdict == expected
            assert listed.get(key(name)) == (lot.verdict if samples else None)
            self.seen.add(lot.verdict)
            if not self.model.may_pass(name, onsets):
                if self.model.may_pass(name, []):
                    self.seen.add("held by an alarm alone")
                elif lot.verdicts.keys() == {"pass"}:
                    self.seen.add("held by a waiting value alone")
        for number, name in self.certified.items():
            page = issued_certificate(self.plant, number)
            is_valid_pass = "<strong>PASS" in page and "SUPERSEDED" not in page
            assert not is_valid_pass or self.model.may_pass(name, onsets)


@pytest.mark.parametrize("shifts", [10, pytest.param(100, marks=pytest.mark.long)])
def test_no_run_of_events_gives_a_pass_that_the_model_would_not(plant, versions, tmp_path, shifts):
    seen = set()
    run_state_machine_as_test(
        lambda: Shift(plant, versions, tmp_path, seen),
        settings=settings(QUICK, max_examples=shifts, stateful_step_count=12),
    )
    assert seen == {
        "pass",
        "fail",
        "review",
        "held by an alarm alone",
        "held by a waiting value alone",
    }


def outcome(plant, task, events, joins, folder):
    """The lots and open alarms after the events, of which `joins` puts neighbours in one file."""
    kinds = itertools.accumulate(not join for join in joins)
    files = itertools.groupby(zip(events, kinds, strict=False), lambda pair: (pair[0][0], pair[1]))
    rows = {}
    for (kind, _), together in files:
        part = [event for event, _ in together]
        if kind == "scan":
            results = plant.measure(*(spectrum(row, **sent) for _, row, sent, _ in part), task=task)
            for (_, row, _, is_mistake), result in zip(part, results, strict=True):
                rows[result.id] = row
                if is_mistake:
                    void_scan(plant, ANN, result.id)
        elif kind == "value":
            plant.lab(*(sent for _, sent in part), task=task)
        elif rows:
            archive_all(plant, folder / f"{task}.gz", task)
    lots = {
        name: (
            lot.verdict,
            sorted(
                (sorted(map(rows.get, s.prediction_ids)), s.verdict, s.from_lab)
                for s in lot.samples
            ),
        )
        for name, lot in lots_of(plant, task).items()
    }
    return lots, {(key(a.instrument_id), a.onset) for a in plant.alarms("open") if a.task == task}


@pytest.mark.parametrize("days", [8, pytest.param(60, marks=pytest.mark.long)])
def test_no_result_depends_on_the_order_of_arrival_or_on_how_files_are_split(
    plant, versions, tmp_path, days
):
    @settings(QUICK, max_examples=days)
    @given(
        st.lists(st.tuples(SCANS, st.sampled_from([False] * 5 + [True])), min_size=3, max_size=8),
        st.lists(st.tuples(NUMBERS, NAMES, LOTS), min_size=1, max_size=4),
        st.data(),
    )
    def check(scans, values, data):
        events = [("archive",)]
        for row, (sent, is_mistake) in enumerate(scans):
            at = sent["measured_at"] + timedelta(seconds=row)
            events.append(("scan", row, sent | {"measured_at": at}, is_mistake))
        for row, (near, name, lot) in enumerate(values):
            events.append(("value", {"value": near + row / 1e5, "sample_id": name, "lot": lot}))
        shuffled = data.draw(st.permutations(events))
        joins = data.draw(st.lists(st.booleans(), min_size=len(events), max_size=len(events)))
        first, second = (new_task(plant, versions[:1]) for _ in range(2))
        expected = outcome(plant, first, events, [True] * len(events), tmp_path)
        assert outcome(plant, second, shuffled, joins, tmp_path) == expected

    check()
