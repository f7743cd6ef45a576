"""Decides which rows of a changed file are new, and puts them in the spool."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from app.errors import excerpt
from app.integrations.watching.file_rows import FileRows, named_after, read_rows
from app.integrations.watching.reports import Reports
from app.integrations.watching.row_marks import Mark, compare, continues
from app.integrations.watching.spool import FileState, Parcel, Seen, Source, Spool, Waiting
from app.spectra.readers.json_body import Description
from app.spectra.spectrum import Spectrum

# One request's worth, well within the service's limits as JSON.
ROWS_A_PARCEL = 1000
VALUES_A_PARCEL = 200_000
MOST_EDITS_NAMED = 10
# These say what was measured, so a row that is tried again keeps those of its own time.
OF_ITS_TIME = ("lot", "product", "claimed", "measured_at")


@dataclass
class Taker:
    """`fields` go with each row. `options` changes with anything that could get a row refused."""

    folder: Path
    spool: Spool
    fields: Mapping[str, str]
    options: str
    reports: Reports

    def is_due(self, name: str, state: FileState) -> bool:
        source = self.spool.by_name.get(name)
        return source is None or source.state != state or self._may_now_pass(source)

    def take(
        self,
        name: str,
        file: BinaryIO,
        state: FileState,
        *,
        finished: bool = True,
        whole_key: str | None = None,
    ) -> None:
        own = self.spool.by_name.get(name)
        resume = own.resume if own and self._may_resume(own, state) else None
        found = read_rows(file, state[0], resume, finished=finished)
        if found is None:
            return
        source = own if own and found.skipped else self._source_of(name, found.marks)
        refused = [] if found.skipped else source.refused
        old, gone = source.marks[found.skipped :], source.gone
        if refused:
            old, gone = _without([each.mark for each in refused], old, gone)
        changes = compare(old, gone, found.marks)

        modified = datetime.fromtimestamp(state[1] // 10**9, UTC)
        fields = {**self.fields, "measured_at": modified.isoformat()}
        earlier = {each.mark: _retried(fields, each.fields) for each in refused}
        is_lone = len(found.marks) + found.skipped == 1
        rows = (
            (mark, named_after(name, file, row) if is_lone else row, earlier.get(mark, fields))
            for mark, row in found.spectra(changes.fresh)
        )
        # An unfinished look leaves the file due, for the last line that it may have passed over.
        seen_as = state if finished else (state[0] - 1, 0)
        seen = Seen(source.id, name, seen_as, found.resume, found.skipped, b"".join(found.marks))
        seen.gone = None if changes.gone == source.gone else b"".join(changes.gone)
        displaced = []
        if own and own is not source:
            displaced.append(Seen(own.id, None, own.state, kept=len(own.marks)))
        edits = [row.sample_id for _, row in found.spectra(changes.edited[:MOST_EDITS_NAMED])]
        self.spool.take(self._parcels(source, name, rows, whole_key), *displaced, seen)
        self._report(name, found, changes.edited, edits)

    def note_sent(self, name: str, file: BinaryIO, state: FileState) -> None:
        """Remember that the service already has every row of this content."""
        found = read_rows(file, state[0]) or FileRows()
        marks = b"".join(found.marks)
        self.spool.note(Seen(self.spool.last_source + 1, name, state, found.resume, 0, marks))

    def _may_now_pass(self, source: Source) -> bool:
        return bool(source.refused) and source.refused[0].options != self.options

    def _may_resume(self, source: Source, state: FileState) -> bool:
        if source.resume is None or state[0] <= source.state[0] or self._may_now_pass(source):
            return False
        unended = source.marks[source.resume.rows :]
        return not (unended and any(each.mark in unended for each in source.refused))

    def _source_of(self, name: str, marks: list[Mark]) -> Source:
        """The file that these rows belong to: the one of this name, one that was moved, or none."""
        own = self.spool.by_name.get(name)
        known = [*own.marks, *own.gone] if own else []
        if own and known and continues(known, marks):
            return own
        for other in self.spool.holding(marks):
            rows = [*other.marks, *other.gone]
            if other is not own and continues(rows, marks) and self._has_left(other, name):
                return other
        return own if own and not known else Source(self.spool.last_source + 1)

    def _has_left(self, source: Source, to: str) -> bool:
        """Whether its rows are no longer under its name. If they are, the other file is a copy."""
        if source.name is None or (state := state_of(self.folder / source.name)) is None:
            return True
        # On Windows, a file still answers to its old name if only the letter case was changed.
        if source.name.lower() == to.lower() and (self.folder / to).samefile(
            self.folder / source.name
        ):
            return True
        if state == source.state:
            return not source.marks
        with (self.folder / source.name).open("rb") as file:
            now = (read_rows(file, state[0]) or FileRows()).marks
        return not now or not continues([*source.marks, *source.gone], now)

    def _parcels(
        self,
        source: Source,
        name: str,
        rows: Iterable[tuple[Mark, Spectrum, dict[str, str]]],
        whole_key: str | None,
    ) -> Iterator[Parcel]:
        parcel = None
        for mark, row, fields in rows:
            axis = None if row.axis is None else row.axis.astype("<f8").tobytes()
            if parcel and (_is_full(parcel) or (parcel.axis, parcel.fields) != (axis, fields)):
                yield parcel
                parcel = None
            if parcel is None:
                key = uuid.uuid4().hex
                parcel = Parcel(key, source.id, name, fields, self.options, axis, [], whole_key)
            about = {
                each: getattr(row, each) for each in (*Description.__struct_fields__, "columns")
            }
            stated = msgspec.msgpack.encode(
                msgspec.to_builtins({k: v for k, v in about.items() if v})
            )
            parcel.rows.append(
                Waiting(mark, msgspec.Raw(stated), row.values.astype("<f8").tobytes())
            )
        if parcel:
            yield parcel

    def _report(
        self, name: str, found: FileRows, edited: list[int], names: list[str | None]
    ) -> None:
        for note in found.notes:
            self.reports.once(f"{name}: {note}")
        for fault in found.faults:
            self.reports.refusal(name, fault, of_a_row=bool(found.marks or found.skipped))
        if found.more_faults:
            self.reports.problem(f"{name}: {found.more_faults} more rows are refused.")
        for index, sample_id in zip(edited, names, strict=False):
            row = f"spectrum {found.skipped + index + 1}"
            row += f" ({excerpt(sample_id)})" if sample_id else ""
            self.reports.problem(
                f"{name}: {row} was edited after it was taken. The record stays as it was."
            )
        if more := len(edited) - len(names):
            self.reports.problem(f"{name}: {more} more rows were edited.")


def state_of(path: Path) -> FileState | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns


def _is_full(parcel: Parcel) -> bool:
    count = len(parcel.rows)
    return count >= ROWS_A_PARCEL or count * len(parcel.rows[0].values) >= 8 * VALUES_A_PARCEL


def _without(unwanted: list[Mark], *lists: list[Mark]) -> list[list[Mark]]:
    """The lists, less one occurrence for each of `unwanted`."""
    left = Counter(unwanted)
    kept: list[list[Mark]] = [[] for _ in lists]
    for own, marks in zip(kept, lists, strict=True):
        for mark in marks:
            if left[mark]:
                left[mark] -= 1
            else:
                own.append(mark)
    return kept


def _retried(now: Mapping[str, str], then: Mapping[str, str]) -> dict[str, str]:
    return {**now, **{name: then[name] for name in OF_ITS_TIME if name in then}}
