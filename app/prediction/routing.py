"""Identify, then quantify: sends each identified scan on to its material's calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from app.errors import InvalidInputError
from app.models.model import Model
from app.models.result import Result
from app.models.targets import IdentityPrediction
from app.prediction.pipeline import Job, prepare, with_column_covariates
from app.prediction.replay import stated
from app.prediction.rules import TaskRules
from app.spectra.spectrum import Spectrum
from app.text.names import name_key


@dataclass(frozen=True)
class Routed:
    """One calibration's results for some `rows` of a request."""

    model: Model
    rows: Sequence[int]
    spectra: Sequence[Spectrum]
    results: list[Result]


def rows_by_task(routes: Mapping[str, str], results: Sequence[Result]) -> dict[str, list[int]]:
    """The rows that are `ok` and match one material, which is the claimed one if there is one."""
    rows: dict[str, list[int]] = {}
    for row, result in enumerate(results):
        for found in result.predictions.values() if result.predictions else ():
            if (
                result.status == "ok"
                and isinstance(found, IdentityPrediction)
                and (material := found.estimate) is not None
                and found.claimed in (None, material)
                and (task := routes.get(name_key(material)))
            ):
                rows.setdefault(task, []).append(row)
    return rows


def prepare_routed(
    library: Model, model: Model, rules: TaskRules, spectra: Sequence[Spectrum], rows: Sequence[int]
) -> Job:
    """The job for `model` of these `rows` of the spectra that were sent to `library`."""
    handed = []
    for row in rows:
        try:
            handed.append(_hand_over(spectra[row], library, model))
            model.aligner(handed[-1:])
        except InvalidInputError as error:
            raise error.in_spectrum(row, len(spectra), spectra[row].sample_id) from error
    return prepare(model, handed, rules)


def _hand_over(spectrum: Spectrum, library: Model, model: Model) -> Spectrum:
    """What the spectrum left unsaid is the library's axis and quantity, not the calibration's."""
    ours, theirs = library.aligner, model.aligner
    alike = (ours.axis_unit, ours.quantity) == (theirs.axis_unit, theirs.quantity)
    handed = spectrum
    if not alike or not np.array_equal(ours.axis, theirs.axis):
        handed = replace(stated(spectrum, library), columns=spectrum.columns)
    return with_column_covariates(handed, model)
