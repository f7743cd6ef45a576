"""A calibration's files and plan, as the arguments that `overtone train` would be given."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from app.calibrating.findings import Failure, FileContents
from app.calibrating.plan import Plan
from app.errors import InvalidInputError, OvertoneError
from app.history.calibrations import list_files, read_content
from app.models.store import ModelStore
from app.spectra.readers import NoSpectraError, read_lab_sheets, read_spectra
from app.text.lab_values import lab_number
from app.text.names import name_key
from training.data.table_layout import Layout
from training.job import TrainingJob, load_training_data

FOLDERS = {"spectra": "spectra", "references": "lab values", "test": "test set"}
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


class Inputs:
    """Writes the files into a folder for each role. `found` describes those never read before."""

    def __init__(self, connection: Connection, calibration: str, folder: Path) -> None:
        self.found: dict[str, FileContents] = {}
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for file in list_files(connection, calibration):
            content = b"".join(read_content(connection, calibration, file.id))
            if file.found is None:
                self.found[file.id] = examine(content, file.name)
            role = file.role or self.found[file.id].role
            if role in FOLDERS:
                path = folder / FOLDERS[role] / file.name
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
                self._paths[role].append(path)

    def job(self, task: str, plan: Plan) -> TrainingJob:
        """Without the plan's exclusions."""
        if (spectra := self._path("spectra")) is None:
            raise InvalidInputError("There are no spectra.", "Add a file.", code="no_spectra_given")
        targets = plan.targets
        layout = Layout(
            targets=[each.name for each in targets],
            group=plan.group,
            covariates=plan.covariates,
            quantity=plan.quantity,
            axis_unit=plan.axis_unit,
            units={each.name: each.unit for each in targets if each.unit},
            kinds={each.name: each.kind for each in targets if each.kind},
            join_in_order=plan.join_in_order,
        )
        return TrainingJob(
            [spectra],
            task,
            layout,
            recipe=plan.recipe,
            references=self._path("references"),
            test=self._path("test"),
            no_covariates=not plan.covariates,
            extend=plan.extend,
            accept={each.name: each.accept for each in targets if each.accept},
            lab_error={each.name: each.lab_error for each in targets if each.lab_error},
            time_budget=plan.time_budget,
        )

    def _path(self, role: str) -> Path | None:
        """A lone file, so that messages name it, or else the folder."""
        paths = self._paths[role]
        return paths[0].parent if len(paths) > 1 else next(iter(paths), None)


def with_exclusions(job: TrainingJob, plan: Plan, store: ModelStore) -> TrainingJob:
    """A plan also keeps the exclusions of samples that its files do not hold at present."""
    if not plan.exclude:
        return job
    loaded = load_training_data(job, store)
    names = [*loaded.data.sample_ids, *(loaded.test.sample_ids if loaded.test else ())]
    present = set(map(name_key, names))
    return replace(
        job, exclude={n: why for n, why in plan.exclude.items() if name_key(n) in present}
    )


def examine(content: bytes, name: str) -> FileContents:
    """Whether a file holds spectra or lab values. A damaged one stops a training, in its role."""
    try:
        scans = read_spectra(content, name)
    except NoSpectraError as error:
        return _examine_table(content, name, error)
    except OvertoneError as error:
        return FileContents(role="spectra", failure=Failure.of(error))
    axis = scans[0].axis
    span = None if axis is None else (float(axis.min()), float(axis.max()))
    return FileContents(role="spectra", scans=len(scans), axis_range=span)


def _examine_table(content: bytes, name: str, no_spectra: NoSpectraError) -> FileContents:
    """A README also reads as rows of text, so text must be named as a table, or hold numbers."""
    named_as_table = name.lower().endswith(TABLE_SUFFIXES)
    try:
        rows = [row for sheet in read_lab_sheets(content, name, []) for row in sheet.rows]
    except OvertoneError as error:
        if named_as_table:
            return FileContents(role="references", failure=Failure.of(error))
        rows = []
    numeric = sum(any(lab_number(cell) is not None for cell in row.cells.values()) for row in rows)
    if named_as_table or numeric > len(rows) / 2:
        return FileContents(role="references", rows=len(rows))
    return FileContents(role="unused", failure=Failure.of(no_spectra))
