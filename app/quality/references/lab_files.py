"""A table of lab values: a column for each target, or the columns `target` and `value`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from app.errors import InvalidInputError, OvertoneError, TooLargeError, excerpt
from app.models.targets import Target
from app.prediction.site import Site
from app.quality.monitoring_settings import all_targets
from app.quality.references.lab_input import (
    Located,
    NamedRecords,
    Reference,
    Skipped,
    check_count,
    located,
    no_task,
)
from app.spectra.readers import LabSheet, TableRow, read_lab_sheets
from app.spectra.readers.tables.fields import FIELD_HEADERS, find_fields
from app.spectra.readers.tables.records import RECORD_HEADERS
from app.text.headers import header_key, split_unit
from app.text.lab_values import lab_number
from app.text.names import find_name, listing, same_name
from app.text.numbers import is_numeral
from app.text.times import TypedTime

MAX_BYTES = 8 * 2**20
NAMES = ("sample_id", "lot", "instrument_id", "stream")
# Headers as `header_key` gives them, the surest first.
LAB_HEADERS = {
    **{name: FIELD_HEADERS[name] for name in (*NAMES, "measured_at", "date", "time")},
    "prediction_id": RECORD_HEADERS,
    "task": ("task",),
    "target": ("target", "analyte", "parameter", "constituent", "项目", "检测项目", "指标"),
    "value": ("value", "labvalue", "referencevalue", "result", "结果", "检测结果", "化验值"),
    "unit": ("unit", "units", "单位"),
}


@dataclass
class LabTable:
    """Each of the `rows` gave a reference, or is among the `skipped`."""

    references: list[Located] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    rows: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_lab_files(
    site: Site,
    files: Sequence[tuple[bytes, str]],
    *,
    task: str | None = None,
    target: str | None = None,
) -> LabTable:
    """Every visible sheet's values. `task` and `target` stand in for columns that a table lacks."""
    if sum(len(content) for content, _ in files) > MAX_BYTES:
        raise TooLargeError(
            "There are over {limit:,} bytes.",
            "Send them in several parts.",
            code="lab_files_too_large",
            limit=MAX_BYTES,
        )
    if task:
        site.store.versions(task)
    table = LabTable()
    for content, name in files:
        sheets = read_lab_sheets(content, name, table.notes)
        readers = [_SheetReader(site, sheet, name, task, target) for sheet in sheets]
        unused = [reader.sheet for reader in readers if not reader.add_to(table)]
        if len(unused) == len(sheets):
            raise InvalidInputError(
                "No column holds lab values; the headers are {headers}.",
                "Head each with its target's name, or use the columns target and value.",
                code="no_lab_value_column",
                headers=listing(sheets[0].headers),
            )
        table.notes += [
            f"The sheet {excerpt(sheet.name)} was passed over: no column is named after a target."
            for sheet in unused
        ]
    table.ignored_columns = list(dict.fromkeys(table.ignored_columns))
    return table


class _SheetReader:
    def __init__(
        self, site: Site, sheet: LabSheet, file: str, task: str | None, target: str | None
    ) -> None:
        self.sheet = sheet
        self._site, self._file, self._task, self._target = site, file, task, target
        self._fields = find_fields(sheet.headers, LAB_HEADERS)
        if not self._fields.keys() & {"sample_id", "prediction_id", "stream"}:
            raise InvalidInputError(
                "No column names the samples; the headers are {headers}.",
                "Head one sample_id or prediction_id.",
                code="no_sample_column",
                headers=listing(sheet.headers),
            )
        ids = (row.cells.get(self._fields.get("prediction_id", "")) for row in sheet.rows)
        self._records = NamedRecords(site, () if task else ids)
        self._by_task: dict[str, tuple[str, Sequence[Target], dict[str, str]]] = {}

    def add_to(self, table: LabTable) -> bool:
        """False, with nothing added, if no column holds lab values."""
        skipped = []
        for row, time in zip(self.sheet.rows, self.sheet.times, strict=True):
            where = self._where(row)
            try:
                found = [Located(where, each, row.row) for each in self._references(row, time)]
            except OvertoneError as error:
                raise located(error, where) from error
            table.references += found
            check_count(len(table.references))
            if not found:
                skipped.append(Skipped(where, row.row, "The row holds no lab value."))
        used = {header for _, _, columns in self._by_task.values() for header in columns}
        if not used and "value" not in self._fields:
            return False
        table.rows += len(self.sheet.rows) + len(self.sheet.summaries)
        table.skipped += skipped + [
            Skipped(self._where(row), row.row, "The row sums up the rows above it.")
            for row in self.sheet.summaries
        ]
        used |= set(self._fields.values())
        # A file of spectra may serve, and its axis is no news.
        table.ignored_columns += [
            header for header in self.sheet.headers if header not in used and not is_numeral(header)
        ]
        return True

    def _where(self, row: TableRow) -> str:
        if self.sheet.name:
            file = f"{excerpt(self._file)}, " if self._file else ""
            return f"{file}sheet {excerpt(self.sheet.name)}, row {row.row}"
        return f"{excerpt(self._file)}, row {row.row}" if self._file else f"Row {row.row}"

    def _references(self, row: TableRow, time: TypedTime | None) -> Iterator[Reference]:
        given = {f: row.cells[header] for f, header in self._fields.items() if header in row.cells}
        task, targets, columns = (
            self._columns(task) if (task := self._task_of(given)) else (None, (), {})
        )
        if "value" in self._fields and ("target" in self._fields or not columns):
            values = [(given.get("target", self._target), given.get("value"))]
        elif task is None:
            raise no_task()
        else:
            values = [(target, row.cells.get(header)) for header, target in columns.items()]
        for target, value in values:
            if value is None:
                continue
            if value.endswith("%") and lab_number(value) is not None:
                _check_unit(targets, target, "%")
            if "unit" in given and len(values) == 1:
                _check_unit(targets, target, given["unit"])
            yield Reference(
                task=task,
                target=target,
                value=value,
                measured_at=time.moment if time else None,
                whole_day=bool(time and time.whole_day),
                **{name: given.get(name) for name in (*NAMES, "prediction_id")},
            )

    def _task_of(self, given: Mapping[str, str]) -> str | None:
        if self._task and not same_name(given.get("task", self._task), self._task):
            raise InvalidInputError(
                "The task is {own!r}, not {given!r}.",
                "Send the file without naming a task.",
                code="lab_table_of_other_task",
                own=given["task"],
                given=self._task,
            )
        task = self._task or given.get("task")
        if not task and "prediction_id" in given:
            return self._records[given["prediction_id"]].model.task
        return task

    def _columns(self, task: str) -> tuple[str, Sequence[Target], dict[str, str]]:
        """The task's own spelling, its targets, and the target of each column named after one."""
        if task not in self._by_task:
            model = self._site.model(find_name(task, self._site.store.tasks()) or task)
            with self._site.database.read() as connection:
                targets = all_targets(connection, model)
            # A target may itself be called Value or Time.
            taken = {h for name, h in self._fields.items() if name not in ("value", "time")}
            headers = (header for header in self.sheet.headers if header not in taken)
            columns = {header: found for header in headers if (found := _target(targets, header))}
            first = {target: header for header, target in reversed(columns.items())}
            for header, target in columns.items():
                if header != first[target]:
                    raise InvalidInputError(
                        "The columns {headers} both hold {target}.",
                        "Rename the one that is not the lab's.",
                        code="lab_column_twice",
                        headers=listing([first[target], header]),
                        target=target,
                    )
            self._by_task[task] = model.identity.task, targets, columns
        return self._by_task[task]


def _target(targets: Sequence[Target], header: str) -> str | None:
    """The target that a header such as "Oil (%)" names."""
    if exact := find_name(header, (target.name for target in targets)):
        return exact
    by_key = {header_key(target.name): target.name for target in targets}
    name, unit = split_unit(header)
    if (target := by_key.get(header_key(name))) and unit:
        _check_unit(targets, target, unit)
    return target or by_key.get(header_key(header))


def _check_unit(targets: Sequence[Target], name: str | None, unit: str) -> None:
    for target in targets:
        is_meant = same_name(name, target.name) if name else len(targets) == 1
        own = target.unit
        if is_meant and own and not same_name(unit.replace(" ", ""), own.replace(" ", "")):
            raise InvalidInputError(
                "{target} is given in {unit!r}, but the model gives {own!r}.",
                "Convert the values or, if the two mean the same, write the model's unit.",
                code="lab_value_in_other_unit",
                target=target.name,
                unit=unit,
                own=own,
            )
