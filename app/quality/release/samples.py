"""A sample's result and verdict, from its scans, its lab values and its instrument's alarms."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache

import msgspec
from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError
from app.history.alarms import alarm_doubt, holding_alarms
from app.history.lab_values import LabValue, lab_values_of, waiting_values
from app.history.records import find_record
from app.history.samples import Sample, find_samples, samples_of
from app.history.scans import Scan
from app.history.streams import past_stream_settings
from app.history.units import unit_conversions
from app.models.result import Result, Status
from app.models.targets import Prediction, Verdict
from app.prediction.assessment import Assessment, Assessor
from app.prediction.site import Site
from app.prediction.verdicts import worst_verdict
from app.quality.release.replicates import Spread, by_target, combine_scans, spreads
from app.text.names import name_key

MOST_SAMPLES = 500
# A waiting lab value with a time, but no lot, is not taken for a sample further away than this.
LAB_REACH = timedelta(days=2)
SEVERITY = {"fail": 3, "review": 2, None: 1, "pass": 0}

ByRecord = Mapping[str, Sequence[LabValue]]


@dataclass(frozen=True)
class SampleLabValue:
    id: int
    target: str
    value: float | str


@dataclass(frozen=True)
class SampleResult:
    """`predictions` combine the scans, and `spread` is that of their values.

    The verdict is on `reported`, by the last scan's specification. There, lab values replace the
    predictions named in `from_lab`. `alarms` and `waiting_values` are the ids of the alarms and
    unsettled lab values that keep the sample from passing. `linked` are the samples that its scans
    became in the tasks that they were routed to, whose verdicts count too.
    """

    id: str
    task: str
    sample_id: str | None
    lot: str | None
    product: str | None
    stream: str | None
    measured_at: datetime
    version: str
    instrument_ids: list[str]
    prediction_ids: list[str]
    corrections: list[int]
    status: Status
    reasons: list[str]
    predictions: dict[str, Prediction] | None
    spread: dict[str, Spread]
    lab_values: list[SampleLabValue]
    reported: dict[str, Prediction]
    from_lab: list[str]
    alarms: list[int]
    waiting_values: list[int]
    verdict: Verdict | None
    specification: int | None
    linked: list["SampleResult"]

    @property
    def evidence(self) -> object:
        """The facts that its verdict rests on."""
        own = (self.prediction_ids, self.verdict, self.lab_values, self.alarms, self.waiting_values)
        return (own, [each.evidence for each in self.linked])


@dataclass(frozen=True)
class Samples:
    """The latest 500 samples of that name, newest first."""

    items: list[SampleResult]


@dataclass(frozen=True)
class _Run:
    """Those of a sample's scans that can be averaged.

    They share a version and their lab values, and are all spectra or all cubes.
    """

    scans: list[Scan]
    results: list[Result]
    combined: Result
    values: Sequence[LabValue]

    @property
    def is_cube(self) -> bool:
        return self.scans[0].source == "cube"


def samples_named(site: Site, task: str, sample_id: str, lot: str | None = None) -> Samples:
    site.store.versions(task)
    with site.database.snapshot() as connection:
        samples = find_samples(connection, task, sample_id, lot=lot, limit=MOST_SAMPLES)
        results = SampleJudge(site, connection, task).results(samples)
    if not results:
        raise NotFoundError(
            "{task} has no scan of {name!r}.",
            code="no_sample",
            field="sample_id",
            task=task,
            name=sample_id,
        )
    return Samples(results)


def sample_of_record(site: Site, record_id: str) -> SampleResult | None:
    """The sample that a scan is in. For a voided scan, what is left of it, if anything."""
    with site.database.snapshot() as connection:
        record = find_record(connection, record_id)
        sample = samples_of(connection, [record.id]).get(record.id)
        return SampleJudge(site, connection, record.model.task).result(sample) if sample else None


class SampleJudge:
    """Judges a task's samples, reading its settings and alarms once."""

    def __init__(self, site: Site, connection: Connection, task: str) -> None:
        self._connection = connection
        self._task = task
        self._site = site
        self._assessor = Assessor(site.store, connection, task)
        self._alarms = holding_alarms(connection, task)
        self._units = cache(lambda: unit_conversions(connection, task))
        self._stream_settings = past_stream_settings(connection, task)
        self._routed_to: dict[str, SampleJudge] = {}
        # A sample for each pair of version and specification that has been met.
        self._examples: dict[tuple[int, int | None], _Run] = {}

    def result(self, sample: Sample) -> SampleResult:
        return self.results([sample])[0]

    def results(self, samples: Sequence[Sample]) -> list[SampleResult]:
        matched = lab_values_of(self._connection, [s.id for each in samples for s in each.scans])
        waiting = self._waiting(samples)
        runs = [self._runs(sample, matched) for sample in samples]
        linked = self._judge_linked(
            [result for own in runs for run in own for result in run.results]
        )
        return [
            self._judge(sample, own, waiting.get(sample.id, ()), linked)
            for sample, own in zip(samples, runs, strict=True)
        ]

    def contradicting_values(self, lot: str, scans: Sequence[Scan]) -> set[int]:
        """The unmatched lab values that name the lot or its scans, and miss a specification by
        which one of the samples so far was judged.
        """
        names = {scan.sample_id for scan in scans if scan.sample_id}
        ids = {scan.id for scan in scans}
        values = waiting_values(
            self._connection, self._task, lot=lot, sample_ids=names, record_ids=ids
        )
        return {
            value.id
            for value in values
            if any(_is_within_reach(value, scan.measured_at) for scan in scans)
            and any(self._contradicts(run, value) for run in self._examples.values())
        }.union(*(judge.contradicting_values(lot, scans) for judge in self._routed_to.values()))

    def _judge_linked(self, results: Sequence[Result]) -> dict[str, SampleResult]:
        """The sample of each record that one of these results was routed on to, by its id."""
        by_task: dict[str, list[str]] = defaultdict(list)
        for result in results:
            if result.linked:
                by_task[result.linked.model.task].append(result.linked.result.id)
        found: dict[str, SampleResult] = {}
        for task, ids in by_task.items():
            if task not in self._routed_to:
                self._routed_to[task] = SampleJudge(self._site, self._connection, task)
            samples = {each.id: each for each in samples_of(self._connection, ids).values()}
            for judged in self._routed_to[task].results(list(samples.values())):
                found |= dict.fromkeys(judged.prediction_ids, judged)
        return found

    def _judge(
        self,
        sample: Sample,
        runs: Sequence[_Run],
        waiting: Sequence[LabValue],
        routed: Mapping[str, SampleResult],
    ) -> SampleResult:
        judged = [(run, self._assess(run)) for run in runs]
        verdict = worst_verdict(found.verdict for _, found in judged)
        run, found = max(reversed(judged), key=lambda pair: SEVERITY[pair[1].verdict])
        reasons = [*run.combined.reasons, *found.reasons]
        if len(runs) > 1:
            reasons.append("Its scans could not all be averaged, so the worst result is shown.")
        self._examples |= {(r.scans[0].version, each.specification): r for r, each in judged}
        links = (x.linked.result.id for each in runs for x in each.results if x.linked)
        linked = list({routed[each].id: routed[each] for each in links if each in routed}.values())
        verdict = (
            worst_verdict(filter(None, [verdict, *(each.verdict for each in linked)]))
            if linked
            else verdict
        )
        reasons += [reason for each in linked if each.verdict != "pass" for reason in each.reasons]
        alarms, doubts = [], []
        if verdict == "pass":
            alarms = sorted({number for each in runs for number in self._holding(each)})
            doubts = [x.id for x in waiting if any(self._contradicts(each, x) for each in runs)]
            reasons += [alarm_doubt(number) for number in alarms]
            reasons += map(waiting_reason, doubts)
        values = {
            value.id: SampleLabValue(value.id, value.target, self._converted(value, each))
            for each in runs
            for value in each.values
        }
        first = sample.scans[0]
        return SampleResult(
            id=sample.id,
            task=self._task,
            sample_id=first.sample_id,
            lot=first.lot,
            product=first.product,
            stream=sample.stream,
            measured_at=first.measured_at,
            version=str(run.scans[0].version),
            instrument_ids=distinct_names(scan.instrument_id for scan in sample.scans),
            prediction_ids=[scan.id for scan in sample.scans],
            corrections=sorted({x.correction for r in runs for x in r.results if x.correction}),
            status=run.combined.status,
            reasons=list(dict.fromkeys(reasons)),
            predictions=run.combined.predictions,
            spread=spreads(by_target(run.results)),
            lab_values=[values[number] for number in sorted(values)],
            reported=found.predictions,
            from_lab=found.from_lab,
            alarms=alarms,
            waiting_values=doubts,
            verdict="review" if alarms or doubts else verdict,
            specification=found.specification,
            linked=linked,
        )

    def _runs(self, sample: Sample, matched: ByRecord) -> list[_Run]:
        alike: dict[tuple[int, bool, frozenset[int]], list[Scan]] = defaultdict(list)
        for scan in sample.scans:
            values = frozenset([value.id for value in matched.get(scan.id, ())])
            alike[scan.version, scan.source == "cube", values].append(scan)
        runs = []
        for scans in alike.values():
            results = [scan.result for scan in scans]
            combined = combine_scans(self._connection, scans, results, self._stream_settings)
            runs.append(_Run(scans, results, combined, matched.get(scans[0].id, ())))
        return runs

    def _assess(self, run: _Run) -> Assessment:
        """Where a target has several lab values, the worst of them decides."""
        by_name: dict[str, list[float | str]] = defaultdict(list)
        for value in run.values:
            by_name[value.target].append(self._converted(value, run))
        version = run.scans[0].version
        assessments = (
            self._assessor(
                version, run.results, run.combined, dict(zip(by_name, choice, strict=True))
            )
            for choice in itertools.product(*by_name.values())
        )
        found = max(assessments, key=lambda each: SEVERITY[each.verdict])
        if not run.is_cube:
            return found
        # A cube was judged when it was measured, on pixels that are not kept.
        verdicts = [result.verdict for result in run.results]
        if any(found.targets.get(name) == "fail" for name in found.from_lab):
            verdicts.append("fail")
        return replace(found, verdict=worst_verdict(verdicts), reasons=[])

    def _holding(self, run: _Run) -> list[int]:
        """The alarms that doubt the run's scans, unless its lab values pass it without them."""
        alarms = [alarm.id for alarm in self._alarms if any(map(alarm.holds, run.scans))]
        if alarms and run.values and not run.is_cube:
            doubted = msgspec.structs.replace(run.combined, status="suspect")
            if self._assess(replace(run, combined=doubted)).verdict == "pass":
                return []
        return alarms

    def _contradicts(self, run: _Run, value: LabValue) -> bool:
        """Whether the value fails its target, or worsens one that is calculated from it."""
        others = [each for each in run.values if each.target != value.target]
        before = self._assess(run).targets
        after = self._assess(replace(run, values=[*others, value])).targets
        return after.get(value.target) == "fail" or any(
            SEVERITY[verdict] > SEVERITY[before.get(name, verdict)]
            for name, verdict in after.items()
        )

    def _converted(self, value: LabValue, run: _Run) -> float | str:
        """The lab value in the unit of the version that made the run."""
        if isinstance(value.value, str) or not self._units().sizes:
            return value.value
        unit = None
        with suppress(NotFoundError, BrokenModelError):
            manifest = self._site.store.manifest(self._task, run.scans[0].version)
            unit = next((each.unit for each in manifest.targets if each.name == value.target), None)
        return self._units().lab_value(value.target, value.value, unit)

    def _waiting(self, samples: Sequence[Sample]) -> dict[str, list[LabValue]]:
        """The lab values without a match that may be each sample's, by its id."""

        def ask(lot: str | None, some: Sequence[Sample]) -> list[LabValue]:
            names = {each.sample_id for each in some if each.sample_id and not each.window}
            ids = {scan.id for each in some for scan in each.scans}
            return waiting_values(
                self._connection, self._task, lot=lot, sample_ids=names, record_ids=ids
            )

        by_lot: dict[str, list[Sample]] = defaultdict(list)
        for sample in samples:
            by_lot[name_key(sample.lot or "")].append(sample)
        return {
            sample.id: [value for value in values if _may_be_of(value, sample)]
            for lot, some in by_lot.items()
            if (values := ask(lot or None, some))
            for sample in some
        }


def waiting_reason(value_id: int) -> str:
    return f"Lab value {value_id} does not meet the specification, and has not been settled."


def _is_within_reach(value: LabValue, moment: datetime) -> bool:
    """False where only a reused name ties the value to a sample that was measured at `moment`."""
    named = value.lot or value.prediction_id
    return bool(named) or abs((value.measured_at or moment) - moment) <= LAB_REACH


def distinct_names(names: Iterable[str | None]) -> list[str]:
    """Each name once, in its first spelling, sorted."""
    spelled = {name_key(name): name for name in reversed(list(dict.fromkeys(names))) if name}
    return sorted(name for key, name in spelled.items() if key)


def _may_be_of(value: LabValue, sample: Sample) -> bool:
    if value.prediction_id:
        return any(scan.id == value.prediction_id for scan in sample.scans)
    same = value.sample_id and name_key(value.sample_id) == name_key(sample.sample_id or "")
    return bool(same) and _is_within_reach(value, sample.measured_at)
