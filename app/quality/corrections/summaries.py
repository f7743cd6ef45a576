"""Corrections and instruments as the API and the audit trail show them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from app.history.settings import Body, Setting
from app.prediction.correction import (
    Adjustment,
    Correction,
    LeftOutSample,
    TransferError,
)

Kind = Literal["transfer", "centring", "bias", "slope_and_bias"]


class TransferSummary(BaseModel):
    """`left_out` names the pairs that it was not fitted to. `allowances` relax the checks."""

    samples: int
    left_out: list[str]
    errors: dict[str, TransferError]
    allowances: dict[str, float]


class CorrectionSummary(BaseModel):
    """With no transfer and no adjustments, the instrument is known to need none."""

    instrument_id: str
    state: Literal["as_is", "corrected"]
    kinds: list[Kind]
    version: int
    model: str = Field(description="The version of the model that it belongs to.")
    created_at: datetime | None
    reference_instrument_id: str | None
    transfer: TransferSummary | None
    adjustments: dict[str, Adjustment]
    left_out: list[LeftOutSample]


class InstrumentSummary(BaseModel):
    instrument_id: str
    state: Literal["as_is", "corrected", "retired", "undecided"]
    in_force: bool = Field(description="Whether this model has what the decision calls for.")
    version: int = Field(default=0, description="Of the decision, for `based_on`; 0 for none.")
    since: datetime | None = None


class Corrections(BaseModel):
    """Those of one model. `unknown_instruments` are `suspect` at best under it, and not retired."""

    task: str
    version: str
    items: list[CorrectionSummary]
    instruments: list[InstrumentSummary]
    unknown_instruments: list[str]
    other_versions: list[str] = Field(description="Other versions that have corrections.")


def _kinds(correction: Correction) -> list[Kind]:
    kinds: list[Kind] = []
    if correction.transfer:
        kinds.append("centring" if correction.transfer_samples is None else "transfer")
    if slopes := [line.slope != 1 for line in correction.adjustments.values()]:
        kinds.append("slope_and_bias" if any(slopes) else "bias")
    return kinds


def _left_out(correction: Correction) -> list[LeftOutSample]:
    """The transfer's pairs, then the lab values."""
    transfer = correction.transfer
    return [
        LeftOutSample(
            sample_id=name,
            cause="The model rejects its scan on the reference instrument."
            if transfer and name in transfer.rejected
            else "Its scans on the two instruments are not of the same material.",
        )
        for name in (transfer.left_out if transfer else ())
    ] + correction.left_out


def summary_of(setting: Setting) -> CorrectionSummary:
    correction = Correction.model_validate(setting.body)
    transfer = correction.transfer
    return CorrectionSummary(
        instrument_id=setting.name,
        state="as_is" if correction.changes_nothing else "corrected",
        kinds=_kinds(correction),
        version=setting.version,
        model=str(correction.model_version),
        created_at=setting.created_at,
        reference_instrument_id=correction.reference_instrument_id,
        transfer=TransferSummary(**{**dict(transfer), "allowances": dict(transfer.allowances)})
        if transfer
        else None,
        adjustments=correction.adjustments,
        left_out=_left_out(correction),
    )


def audit_entry(body: Body) -> JsonValue:
    correction = Correction.model_validate(body)
    shown = correction.model_copy(update={"left_out": _left_out(correction)}).model_dump(
        mode="json", exclude={"transfer": {"arrays"}}, exclude_defaults=True
    )
    return {"kinds": [*_kinds(correction)], **shown}
