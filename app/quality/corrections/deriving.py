"""Derives a correction for a model, from transfer samples or from lab values. Nothing is saved."""

from collections.abc import Sequence

from app.errors import InvalidInputError, excerpt
from app.history.lab_values import lab_values_by_id, scans_of
from app.history.scans import records_by_id
from app.history.transfer_samples import get_transfer_samples
from app.models.model import Model
from app.prediction.correction import Correction, SpectralTransfer
from app.prediction.replay import as_measured
from app.prediction.rules import Versioned
from app.prediction.site import Site, value_targets, version_of
from app.quality.corrections.lab_correction import LabSample, adjust_to_lab
from app.quality.corrections.pairs import pair_up
from app.quality.corrections.standardisation import standardise


def no_correction(model: Model) -> Correction:
    return Correction(model_version=version_of(model), model_sha256=model.identity.sha256)


def fit_to_lab(
    site: Site,
    model: Model,
    instrument_id: str,
    value_ids: Sequence[int],
    transfer: SpectralTransfer | None,
    *,
    find_step: bool = False,
) -> Correction:
    """Adjustments for the values' targets, from their scans on this instrument, run again."""
    with site.database.read() as connection:
        values = lab_values_by_id(connection, value_ids)
        linked = scans_of(connection, value_ids)
        records = records_by_id(connection, {each for ids in linked.values() for each in ids})
    own = [each for each in records.values() if (each.instrument_id or "") == instrument_id]
    own.sort(key=lambda each: (each.measured_at or each.received_at, each.id))
    spectra = as_measured(site, own)
    rows = {record_id: row for row, record_id in enumerate(spectra)}
    known = {target.name for target in value_targets(model.manifest)}
    samples = [
        LabSample(value.id, value.target, value.value, scans)
        for value in values
        if value.target in known and not isinstance(value.value, str)
        if (scans := [rows[each] for each in linked.get(value.id, ()) if each in rows])
    ]
    if not samples:
        raise InvalidInputError(
            f"{excerpt(instrument_id)} has no stored scans with lab values that {model.name} needs."
        )
    samples.sort(key=lambda sample: min(sample.rows))
    start = no_correction(model).model_copy(update={"transfer": transfer})
    return adjust_to_lab(model, start, list(spectra.values()), samples, find_step=find_step)


def refit(site: Site, model: Model, instrument_id: str, old: Versioned[Correction]) -> Correction:
    """The correction that the same transfer samples and lab values give for another model."""
    was, transfer, adjustments = old.rule, None, {}
    if was.transfer_samples is not None:
        with site.database.read() as connection:
            scans = get_transfer_samples(connection, was.transfer_samples)
        transfer = standardise(model, pair_up(model, *scans))
    if was.borrows:
        reference = fit_to_lab(site, model, was.reference_instrument_id or "", was.lab_values, None)
        if reference.transfer:
            raise InvalidInputError(f"{model.name} does not know the reference instrument.")
        adjustments = reference.adjustments
    elif was.lab_values:
        fitted = fit_to_lab(site, model, instrument_id, was.lab_values, transfer)
        transfer, adjustments = fitted.transfer, fitted.adjustments
    return Correction(
        **{
            **dict(was),
            "model_version": version_of(model),
            "model_sha256": model.identity.sha256,
            "transfer": transfer,
            "adjustments": adjustments,
            "origin": origin_of(old),
        }
    )


def origin_of(correction: Versioned[Correction]) -> int:
    return correction.rule.origin or correction.version
