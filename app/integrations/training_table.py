"""Scans that have lab values, as a table for `overtone train`."""

from collections import Counter
from collections.abc import Iterator

from app.errors import InvalidInputError
from app.history.lab_values import LabValue, lab_values_of, list_lab_values, scans_of
from app.history.records import Record, records_by_id
from app.integrations.spreadsheet import csv_chunks
from app.prediction.replay import as_measured
from app.prediction.site import Site
from app.quality.monitoring_settings import get_monitoring
from app.spectra.spectrum import Spectrum
from app.text.names import same_name

GROUP_COLUMN = "sample_group"
ABOUT = ("sample_id", "instrument_id", "lot", "product", "measured_at")
VALUES_AT_A_TIME = 100


class TrainingTable:
    """Spectra as measured, with no correction, on the serving model's axis.

    Iterating gives the CSV, and counts `written`, `simulated` and, by cause, `left_out`.
    """

    def __init__(
        self,
        site: Site,
        task: str,
        *,
        instrument_id: str | None = None,
        product: str | None = None,
        rejected: bool = False,
    ) -> None:
        self._site = site
        self._task = task
        self._only = {"instrument_id": instrument_id, "product": product}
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
                spectrum = spectra.get(record.id)
                if cause := self._why_not(record, spectrum):
                    self.left_out[cause] += 1
                    continue
                try:
                    rows += [self._row(record, values, spectrum)] if spectrum else []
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
                if self._is_wanted(record)
            ]
            if page.next is None:
                return
            cursor = int(page.next)

    def _is_wanted(self, record: Record) -> bool:
        return all(
            same_name(name, getattr(record, field) or "")
            for field, name in self._only.items()
            if name is not None
        )

    def _why_not(self, record: Record, spectrum: Spectrum | None) -> str | None:
        if record.void:
            return "The scan was voided."
        if record.source == "cube":
            return "A cube has no single spectrum."
        if record.spectrum is None:
            return "Its spectrum is no longer kept."
        if spectrum is None:
            return f"Version {record.model.version} is no longer in the store."
        if self._monitoring.is_check_sample(record.sample_id):
            return "It is a check sample."
        # A simulated model rejects real spectra, so its rejections say nothing about a scan.
        is_kept_anyway = self._rejected or record.model.trained_on == "simulated"
        if record.result.status == "rejected" and not is_kept_anyway:
            return "The scan was rejected."
        return None

    def _row(self, record: Record, values: list[LabValue], spectrum: Spectrum) -> list[object]:
        lab = {value.target: value.value for value in values}
        # Only a simulated spectrum is `ok` to a simulated model.
        simulated = record.model.trained_on == "simulated" and record.result.status == "ok"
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
