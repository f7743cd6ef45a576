"""A table of lab values: a column for each target, or the columns `target` and `value`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from app.errors import InvalidInputError, OvertoneError, TooLargeError, excerpt
from app.models.manifest import ValueTarget
from app.models.model import Model
from app.prediction.site import Site
from app.quality.references.lab_input import (
    Located,
    NamedRecords,
    Reference,
    check_count,
    located,
    no_task,
)
from app.spectra.readers import TableRow, read_records
from app.spectra.readers.tables.fields import FIELD_HEADERS, find_fields, zoned_time
from app.text.headers import header_key, split_unit
from app.text.names import find_name, listing, same_name
from app.text.numbers import is_numeral

MAX_BYTES = 8 * 2**20
# Headers as `header_key` gives them, the surest first.
LAB_HEADERS = {
    **{field: FIELD_HEADERS[field] for field in ("sample_id", "lot", "measured_at")},
    "prediction_id": ("predictionid", "recordid"),
    "task": ("task",),
    "target": ("target", "analyte", "parameter", "constituent"),
    "value": ("value", "labvalue", "referencevalue", "result"),
    "unit": ("unit", "units"),
}
# What a spreadsheet's closing rows are called, where a sample's name would be.
TOTALS = re.compile("total|sum|mean|average|median|sd|stdev|min|max|合计|平均值")


@dataclass(frozen=True)
class LabTable:
    references: list[Located]
    ignored_columns: list[str]
    skipped_rows: list[int]


def read_lab_files(
    site: Site,
    files: Sequence[tuple[bytes, str]],
    *,
    task: str | None = None,
    target: str | None = None,
) -> LabTable:
    """`task` and `target` stand in for columns that a table lacks. Blank values are skipped."""
    if sum(len(content) for content, _ in files) > MAX_BYTES:
        raise TooLargeError(f"There are over {MAX_BYTES:,} bytes.", "Send them in several parts.")
    if task:
        site.store.versions(task)
    references: list[Located] = []
    ignored: dict[str, None] = {}
    skipped: list[int] = []
    for content, name in files:
        table = _read_table(site, content, name, task, target)
        references += table.references
        ignored |= dict.fromkeys(table.ignored_columns)
        skipped += table.skipped_rows
        check_count(len(references))
    return LabTable(references, list(ignored), skipped)


def _read_table(
    site: Site, content: bytes, name: str, task: str | None, target: str | None
) -> LabTable:
    rows = read_records(content, name)
    headers = list(dict.fromkeys(header for row in rows for header in row.cells))
    fields = find_fields(headers, LAB_HEADERS)
    if not fields.keys() & {"sample_id", "prediction_id"}:
        raise InvalidInputError(
            f"No column names the samples; the headers are {listing(headers)}.",
            "Head one sample_id or prediction_id.",
        )
    others = [header for header in headers if header not in fields.values()]
    ids = (row.cells.get(fields.get("prediction_id", "")) for row in rows)
    reader = _RowReader(site, fields, others, task, target, NamedRecords(site, () if task else ids))
    last, naming = len(rows), fields.get("sample_id", "")
    while last and TOTALS.fullmatch(header_key(rows[last - 1].cells.get(naming, ""))):
        last -= 1
    references: list[Located] = []
    skipped: list[int] = []
    for row in rows[:last]:
        where = f"{excerpt(name)}, row {row.row}" if name else f"Row {row.row}"
        try:
            found = [Located(where, reference) for reference in reader(row)]
        except OvertoneError as error:
            raise located(error, where) from error
        references += found
        skipped += [] if found else [row.row]
        check_count(len(references))
    if not references:
        raise InvalidInputError(
            f"No column holds lab values; the headers are {listing(headers)}.",
            "Head each with its target's name, or use the columns target and value.",
        )
    # A file of spectra may serve, and its axis is no news.
    ignored = [each for each in others if each not in reader.used and not is_numeral(each)]
    return LabTable(references, ignored, skipped + [row.row for row in rows[last:]])


class _RowReader:
    def __init__(
        self,
        site: Site,
        fields: Mapping[str, str],
        others: Sequence[str],
        task: str | None,
        target: str | None,
        records: NamedRecords,
    ) -> None:
        self._site, self._fields, self._others = site, fields, others
        self._task, self._target, self._records = task, target, records
        self._by_task: dict[str, tuple[Model, dict[str, str]]] = {}
        self.used: set[str] = set()

    def __call__(self, row: TableRow) -> Iterator[Reference]:
        given = {f: row.cells[header] for f, header in self._fields.items() if header in row.cells}
        if self._task and not same_name(given.get("task", self._task), self._task):
            raise InvalidInputError(
                f"The task is {excerpt(given['task'])}, not {excerpt(self._task)}.",
                "Send the file without naming a task.",
            )
        task = self._task or given.get("task")
        if not task and "prediction_id" in given:
            task = self._records[given["prediction_id"]].model.task
        when = zoned_time(given["measured_at"]) if "measured_at" in given else None
        if "measured_at" in given and when is None:
            raise InvalidInputError(
                f"measured_at is {excerpt(given['measured_at'])}.",
                "Write times with their zone, as in 2027-01-02T08:30:00Z.",
            )
        names = {name: given.get(name) for name in ("sample_id", "prediction_id", "lot")}
        model, columns = self._model(task) if task else (None, {})
        task = model.identity.task if model else None
        if "value" in self._fields and ("target" in self._fields or not columns):
            target = given.get("target", self._target)
            if model and "unit" in given:
                _check_unit(model, target, given["unit"])
            values = [(target, given.get("value"))]
        elif model is None:
            raise no_task()
        else:
            values = [(target, row.cells.get(header)) for header, target in columns.items()]
        for target, value in values:
            if value is not None:
                yield Reference(task=task, target=target, value=value, measured_at=when, **names)

    def _model(self, task: str) -> tuple[Model, dict[str, str]]:
        """The task's model, and the target of each column that is named after one."""
        if task not in self._by_task:
            model = self._site.model(find_name(task, self._site.store.tasks()) or task)
            headers = [*self._others, *([self._fields["value"]] if "value" in self._fields else [])]
            columns = {header: found for header in headers if (found := _target(model, header))}
            first = {target: header for header, target in reversed(columns.items())}
            for header, target in columns.items():
                if header != first[target]:
                    raise InvalidInputError(
                        f"The columns {listing([first[target], header])} both hold {target}.",
                        "Rename the one that is not the lab's.",
                    )
            self._by_task[task] = model, columns
            self.used |= columns.keys()
        return self._by_task[task]


def _target(model: Model, header: str) -> str | None:
    """The target that a header such as "Oil (%)" names."""
    targets = {header_key(target.name): target.name for target in model.manifest.targets}
    if exact := find_name(header, (target.name for target in model.manifest.targets)):
        return exact
    name, unit = split_unit(header)
    if (target := targets.get(header_key(name))) and unit:
        _check_unit(model, target, unit)
    return target or targets.get(header_key(header))


def _check_unit(model: Model, name: str | None, unit: str) -> None:
    targets = model.manifest.targets
    for target in targets:
        meant = same_name(name, target.name) if name else len(targets) == 1
        own = target.unit if isinstance(target, ValueTarget) else None
        if meant and own and not same_name(unit.replace(" ", ""), own.replace(" ", "")):
            raise InvalidInputError(
                f"{target.name} is given in {excerpt(unit)}, but the model gives {excerpt(own)}.",
                "Convert the values or, if the two mean the same, write the model's unit.",
            )
