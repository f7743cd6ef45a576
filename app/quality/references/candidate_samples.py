"""Finds the sample that a lab value is about, from what was said of it and when it was sent.

The answer depends on the stored samples, and never on the order in which they arrived.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cache
from itertools import chain, combinations

from sqlalchemy import Connection

from app.errors import excerpt
from app.history.due_charts import EARLIEST, LATEST
from app.history.lab_values import LAST_CHARACTER, LabValue, values_sent_for
from app.history.samples import (
    REPLICATE_WINDOW,
    find_samples,
    samples_by_name,
    samples_of,
    stream_samples,
)
from app.history.scans import Scan, find_scans, sample_keys_between, scans_by_id
from app.history.streams import stream_settings
from app.quality.monitoring.readings import split_by_origin
from app.quality.release.replicates import disputed_targets
from app.text.names import listing, name_key, same_name
from app.text.sample_names import key_prefixes, scans_meant
from app.text.times import at_site

# How far from a scan the lab's `measured_at` may be: first a close match, then any in the shift.
TIME_SLACKS = (timedelta(minutes=10), timedelta(hours=2))
# A scan that is older than this when its value arrives is not taken for it on weak evidence.
STALE = timedelta(days=30)
# For this long, a better-fitting scan can still take a value over.
WATCH = timedelta(days=7)
DAY, INSTANT = timedelta(days=1), timedelta(microseconds=1)
FEW_SCANS = 40
MOST_NAMES = 200

NO_SCAN = "No scan of this sample has arrived yet."
VOIDED = "Every scan of this sample has been voided."
SEVERAL = "Several samples have this name. Say which the value belongs to."
DISPUTED = "The scans of this sample disagree. Void the wrong ones, or say which the value is for."

Scans = list[Scan]
Period = tuple[datetime, datetime]
ALWAYS: Period = (EARLIEST, LATEST)


class Certainty(IntEnum):
    """Of two values for one sample, the more certain counts. Equals hold each other up."""

    INFERRED = 0
    NAMED = 1
    CHOSEN = 2


@dataclass(frozen=True)
class Candidates:
    """The samples that fit, newest first, each as its scans. `note` says why there is not one."""

    samples: list[Scans]
    certainty: Certainty = Certainty.NAMED
    note: str | None = None

    @property
    def scans(self) -> Scans:
        return self.samples[0] if len(self.samples) == 1 else []


class Finder:
    """For one pass over many lab values. It reads the samples of all their names at once."""

    def __init__(self, connection: Connection, values: Sequence[LabValue]) -> None:
        self._connection = connection
        self._similar = cache(self._similar_names)
        self._paddings = cache(self._is_padding_used)
        self._delays = cache(lambda task: stream_settings(connection, task))
        records = {each for value in values for each in value.record_ids[:1]}
        self._around = samples_of(connection, records)
        ids = {scan.id for sample in self._around.values() for scan in sample.scans}
        self._sent_for: dict[str | None, list[LabValue]] = {}
        for value in values_sent_for(connection, ids):
            self._sent_for.setdefault(value.prediction_id, []).append(value)
        self._few: dict[tuple[str, str], list[Scans]] = {}
        for task in {value.task for value in values}:
            keys = {name_key(v.sample_id or "") for v in values if v.task == task}
            for key, found in samples_by_name(connection, task, keys, most_scans=FEW_SCANS).items():
                self._few[task, key] = [sample.scans for sample in reversed(found)]

    def __call__(self, value: LabValue, limit: int = 2) -> Candidates:
        """At least `limit` candidates, if there are so many."""
        if value.record_ids:
            return self._by_record(value)
        if value.stream and value.measured_at:
            return self._by_stream(value, value.stream, value.measured_at)
        for names, lot, period, certainty in self._attempts(value):
            if samples := self._nearest(value, names, lot, period, limit):
                if len(samples) > 1:
                    return Candidates(samples, certainty, SEVERAL)
                if _disagree(samples[0]):
                    return Candidates([[scan] for scan in samples[0][::-1]], certainty, DISPUTED)
                return Candidates(samples, certainty)
        return Candidates([], note=self._why_none(value))

    def is_name_reused(self, value: LabValue) -> bool:
        """Whether a further sample has been given the value's name since it was sent."""
        key = name_key(value.sample_id or "")
        samples = self.samples(value.task, [[key]], None, ALWAYS, 2) or self.namesakes(value, 2)
        return len(samples) > 1 and min(s.received_at for s in samples[0]) > value.received_at

    def namesakes(self, value: LabValue, limit: int) -> list[Scans]:
        """The latest samples that have the value's name, whatever their lot or time."""
        key = name_key(value.sample_id or "")
        spellings = [[key], *self._similar(value.task, key)] if key else []
        return self.samples(value.task, spellings, None, ALWAYS, limit)

    def samples(
        self,
        task: str,
        names: Sequence[Sequence[str]],
        lot: str | None,
        period: Period,
        limit: int | None,
    ) -> list[Scans]:
        """The latest of each name. Each inner list of `names` spells one sample's replicates."""
        found = [
            sample
            for spellings in names
            for sample in _join([self._named(task, key, lot, period, limit) for key in spellings])
        ]
        return sorted(found, key=_order, reverse=True)

    def _by_record(self, value: LabValue) -> Candidates:
        ids = value.record_ids
        certainty = Certainty.CHOSEN if value.chosen else Certainty.NAMED
        if value.exactly:
            scans = sorted(scans_by_id(self._connection, ids), key=lambda s: (s.measured_at, s.id))
        else:
            scans = self._around[ids[0]].scans if ids[0] in self._around else []
            if _disagree(scans) or self._lab_tells_apart(scans, value.target):
                scans = [scan for scan in scans if scan.id == ids[0]]
        return Candidates([scans], certainty) if scans else Candidates([], certainty, VOIDED)

    def _lab_tells_apart(self, scans: Scans, target: str) -> bool:
        """Whether the lab has sent different values for different records of the sample."""
        sent = [v for scan in scans for v in self._sent_for.get(scan.id, ()) if v.target == target]
        return any(
            one.value != other.value and one.prediction_id != other.prediction_id
            for one, other in combinations(sent, 2)
        )

    def _by_stream(self, value: LabValue, stream: str, taken: datetime) -> Candidates:
        passed = taken - self._delays(value.task).delay_of(stream)
        windows = stream_samples(
            self._connection, value.task, stream, measured=(passed, passed + INSTANT)
        )
        # A change of lot or product divides a window.
        own = [each for each in windows if same_name(each.lot or "", value.lot or "")] or windows
        if not own:
            note = f"The stream {excerpt(stream)} has no scan from {_minute(passed)}."
            return Candidates([], note=note)
        nearest = min(own, key=lambda each: min(abs(s.measured_at - passed) for s in each.scans))
        return Candidates([nearest.scans])

    def _attempts(
        self, value: LabValue
    ) -> Iterator[tuple[list[list[str]], str | None, Period, Certainty]]:
        """The names, lot and period to look for, from the surest to the loosest."""
        key, when = name_key(value.sample_id or ""), value.measured_at
        periods = [ALWAYS]
        if when and value.whole_day:
            # A lab's date is often that of the analysis, some days after the scan.
            periods = [(when, when + DAY), (when - STALE, when)]
        elif when:
            periods = [(when - slack, when + slack + INSTANT) for slack in TIME_SLACKS]
        places = [(value.lot, period) for period in periods]
        if value.lot:  # Many instruments send no lot, though the lab's file has one.
            recent = periods if when else [(value.received_at - STALE, LATEST)]
            places += [("", period) for period in recent]
        for lot, period in places:
            is_guess = lot == "" or (value.whole_day and period != periods[0])
            yield [[key]], lot, period, Certainty.INFERRED if is_guess else Certainty.NAMED
            yield self._similar(value.task, key), lot, period, Certainty.INFERRED

    def _nearest(
        self, value: LabValue, names: list[list[str]], lot: str | None, period: Period, limit: int
    ) -> list[Scans]:
        """The samples from before the value was sent or, without any, the first one after it.

        So a name that is used again tomorrow leaves today's value where it is.
        """
        sent = value.received_at

        def within(part: Period, most: int | None) -> dict[str, Scans]:
            every = self.samples(value.task, names, lot, part, most)
            own = value.instrument_id
            return {scans[0].id: scans for scans in every if not own or _is_on(scans, own)}

        # With room for those that are sifted out afterwards.
        most = limit + (FEW_SCANS if value.instrument_id else 2)
        earlier = within((period[0], min(period[1], sent + INSTANT)), most)
        later = within((max(period[0], sent + INSTANT), period[1]), most if earlier else None)
        found = (later | earlier).values()
        before = [scans for scans in found if _existed(scans) <= sent]
        after = [scans for scans in found if _existed(scans) > sent]
        if not before:
            soon = min(map(_existed, after), default=sent) + REPLICATE_WINDOW
            return [scans for scans in after if _existed(scans) <= soon]
        if before[0][-1].measured_at < sent - STALE and not value.measured_at:
            return [scans for scans in after if _existed(scans) <= sent + WATCH] + before
        return before

    def _named(
        self, task: str, key: str, lot: str | None, period: Period, limit: int | None
    ) -> list[Scans]:
        """The latest samples of one name that have a scan in the period."""
        if period[0] >= period[1]:
            return []
        if (known := self._few.get((task, key))) is None:
            reach = (max(period[0], EARLIEST + DAY) - REPLICATE_WINDOW, period[1])
            found = find_samples(self._connection, task, key, lot=lot, measured=reach, limit=limit)
            known = [sample.scans for sample in found]
        return [
            scans
            for scans in known
            if lot is None or same_name(scans[0].lot or "", lot)
            if any(period[0] <= scan.measured_at < period[1] for scan in scans)
        ]

    def _similar_names(self, task: str, key: str) -> list[list[str]]:
        """The scans' names that a lab's name can mean, such as `LOT1-2.sam` or `00123`."""
        names = [
            name
            for prefix in key_prefixes(key)
            if self._paddings(task, len(prefix) - len(prefix.lstrip("0")))
            # A digit after the prefix makes it another name.
            for bounds in [(prefix, f"{prefix}0"), (f"{prefix}:", prefix + LAST_CHARACTER)]
            for name in sample_keys_between(self._connection, task, *bounds, limit=MOST_NAMES)
        ]
        return scans_meant(key, [name for name in names if name != key])

    def _is_padding_used(self, task: str, zeros: int) -> bool:
        bounds = ("0" * zeros, "0" * zeros + LAST_CHARACTER)
        return not zeros or bool(sample_keys_between(self._connection, task, *bounds, limit=1))

    def _why_none(self, value: LabValue) -> str:
        if not (samples := self.namesakes(value, FEW_SCANS)):
            name = value.sample_id
            gone = find_scans(self._connection, value.task, sample_id=name, voided=True, limit=1)
            return VOIDED if gone else NO_SCAN
        if value.instrument_id:
            own = [scans for scans in samples if _is_on(scans, value.instrument_id)]
            if not (samples := own):
                return f"No scan of this name is from {excerpt(value.instrument_id)}."
        if value.lot:
            lots = dict.fromkeys(scans[0].lot or "" for scans in samples)
            in_lot = [scans for scans in samples if same_name(scans[0].lot or "", value.lot)]
            if not (samples := in_lot or [scans for scans in samples if not scans[0].lot]):
                return (
                    f"This name has been scanned in the lot {listing(lots, 3)}, "
                    f"but not in {excerpt(value.lot)}."
                )
        when = value.measured_at or value.received_at
        nearest = _minute(min((s[0].measured_at for s in samples), key=lambda at: abs(at - when)))
        if value.measured_at:
            return f"No scan of this name is from the time given. The nearest is from {nearest}."
        return (
            f"No scan of this name has the lot {excerpt(value.lot)}. The latest has no lot, and "
            f"is from {nearest}, which is too long ago to assume that it is this sample."
        )


def _join(named: Sequence[list[Scans]]) -> list[Scans]:
    """Joins the samples of several names where they would be replicates under one name."""
    if len(named) == 1:
        return named[0]
    joined: list[Scans] = []
    latest: dict[tuple[str, str], Scans] = {}
    for scans in sorted(chain(*named), key=_order):
        lot = name_key(scans[0].lot or "")
        series = (lot, "" if lot else name_key(scans[0].instrument_id or ""))
        last = latest.get(series)
        if last and scans[0].measured_at - last[0].measured_at <= REPLICATE_WINDOW:
            last += scans
        else:
            latest[series] = list(scans)
            joined.append(latest[series])
    return joined


def _order(scans: Scans) -> tuple[datetime, str]:
    return scans[0].measured_at, scans[0].id


def _existed(scans: Scans) -> datetime:
    """The earliest time at which the sample is known to have existed, whatever its clock said."""
    return min(min(scan.measured_at, scan.received_at) for scan in scans)


def _is_on(scans: Scans, instrument_id: str) -> bool:
    """Scans that name no instrument may be of any."""
    return any(same_name(scan.instrument_id or instrument_id, instrument_id) for scan in scans)


def _disagree(scans: Scans) -> bool:
    """Whether no one value could explain them. A stream's scans may differ: its product moves."""
    if len(scans) < 2 or scans[0].stream:
        return False
    return any(disputed_targets([scan.result for scan in run]) for run in split_by_origin(scans))


def _minute(moment: datetime) -> str:
    return f"{at_site(moment):%Y-%m-%d %H:%M}"
