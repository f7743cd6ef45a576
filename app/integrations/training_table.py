"""Scans that have lab values, as a table for `overtone train`."""

from collections import Counter
from collections.abc import Iterator

from app.errors import InvalidInputError
from app.history.lab_values import LabValue, lab_values_of, list_lab_values, scans_of
from app.history.records import Record
from app.history.scans import records_by_id
from app.integrations.spreadsheet import csv_chunks
from app.prediction.replay import as_measured
from app.prediction.site import Site
from app.quality.monitoring_settings import get_monitoring
from app.spectra.spectrum import Spectrum

GROUP_COLUMN = "sample_group"
ABOUT = ("sample_id", "instrument_id", "lot", "measured_at")
VALUES_AT_A_TIME = 100


class TrainingTable:
    """Spectra as measured, with no correction, on the serving model's axis.

    Iterating gives the CSV, and counts `written`, `simulated` and, by cause, `left_out`.
    """

    def __init__(
        self, site: Site, task: str, *, instrument_id: str | None = None, rejected: bool = False
    ) -> None:
        self._site = site
        self._task = task
        self._instrument_id = instrument_id
        self._rejected = rejected
        model = site.model(task)
        self._aligner = model.aligner
        self._targets = [target.name for target in model.manifest.targets]
        with site.database.read() as connection:
            self._monitoring = get_monitoring(connection, task)
        self.written = self.simulated = 0
        self.left_out: Counter[str] = Counter()

    def __iter__(self) -> Iterator[bytes]:
        header = [*ABOUT, GROUP_COLUMN, "record_id", "origin", "quantity", "axis_unit"]
        header += [*self._targets, *self._aligner.covariate_names]
        return csv_chunks([*header, *self._aligner.axis.tolist()], self._parts())

    def _parts(self) -> Iterator[list[list[object]]]:
        for labelled in self._labelled():
            spectra = as_measured(self._site, [record for record, _ in labelled])
            rows = []
            for record, values in labelled:
                try:
                    rows.append(self._row(record, values, spectra.get(record.id)))
                except InvalidInputError as error:
                    self.left_out[error.cause] += 1
            self.written += len(rows)
            yield rows

    def _labelled(self) -> Iterator[list[tuple[Record, list[LabValue]]]]:
        """Each scan once, with its lab values oldest first, on the page of the oldest."""
        cursor = None
        while True:
            with self._site.database.read() as connection:
                page = list_lab_values(
                    connection,
                    task=self._task,
                    state="matched",
                    cursor=cursor,
                    limit=VALUES_AT_A_TIME,
                )
                scans = scans_of(connection, [value.id for value in page.items])
                values = lab_values_of(connection, {id for ids in scans.values() for id in ids})
                for each in values.values():
                    each.sort(key=lambda value: value.id)
                due = [id for id, each in values.items() if each[0].id in scans]
                records = records_by_id(connection, due)
            yield [
                (record, values[id])
                for id, record in sorted(records.items(), reverse=True)
                if self._instrument_id in (None, record.instrument_id)
            ]
            if page.next is None:
                return
            cursor = int(page.next)

    def _row(
        self, record: Record, values: list[LabValue], spectrum: Spectrum | None
    ) -> list[object]:
        status = record.result.status
        by_simulated = record.model.trained_on == "simulated"
        if record.spectrum is None:
            raise InvalidInputError("A cube has no single spectrum.")
        if spectrum is None:
            raise InvalidInputError(f"Version {record.model.version} is no longer in the store.")
        if self._monitoring.is_check_sample(record.sample_id):
            raise InvalidInputError("It is a check sample.")
        # A simulated model rejects or doubts real spectra, so only an `ok` shows a simulated one.
        if status == "rejected" and not (self._rejected or by_simulated):
            raise InvalidInputError("The scan was rejected.")
        lab = {value.target: value.value for value in values}
        simulated = by_simulated and status == "ok"
        self.simulated += simulated
        return [
            *(getattr(record, name) for name in ABOUT),
            values[0].anchor,
            record.id,
            "simulated" if simulated else "measured",
            self._aligner.quantity,
            self._aligner.axis_unit,
            *(lab.get(target) for target in self._targets),
            *self._aligner.covariates(spectrum),
            *self._aligner.values(spectrum).tolist(),
        ]
