"""The result for one spectrum, and the reply that carries results."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from app.models.manifest import TrainedOn
from app.models.targets import Prediction, Verdict

Status = Literal["ok", "suspect", "rejected"]


class Result(msgspec.Struct, kw_only=True, gc=False):
    """`status` is about the spectrum, `verdict` about the product.

    `bands_at_fault` are ranges on the model's axis. `correction`, `specification`, `calculated`
    and `drift` are the versions of the settings that were applied, if any. The last fields appear
    only where they apply: the `covariates` that formulas read, the mark of a product without a
    specification, and the result of the calibration that an identified material was routed to.
    """

    id: str = ""
    sample_id: str | None = None
    status: Status
    reasons: list[str]
    predictions: dict[str, Prediction] | None
    diagnostics: dict[str, float]
    bands_at_fault: list[tuple[float, float]] = []
    verdict: Verdict | None = None
    correction: int | None = None
    specification: int | None = None
    calculated: int | None = None
    drift: int | None = None
    covariates: dict[str, float] | UnsetType = UNSET
    unknown_product: bool | UnsetType = UNSET
    linked: "LinkedResult | UnsetType" = UNSET

    def text(self, target: str) -> str:
        """A target's prediction in a few words, or a dash where there is none."""
        prediction = (self.predictions or {}).get(target)
        return prediction.text() if prediction else "-"

    def doubt(self, reason: str) -> None:
        """Add a reason, and make an `ok` result `suspect`."""
        self.reasons = [*self.reasons, reason]
        if self.status == "ok":
            self.status = "suspect"


class ModelIdentity(msgspec.Struct, frozen=True):
    task: str
    version: str
    sha256: str
    trained_on: TrainedOn


class LinkedResult(msgspec.Struct, gc=False):
    model: ModelIdentity
    result: Result


class Reply(msgspec.Struct, omit_defaults=True):
    """One result a spectrum, in the order sent. `notes` say how files were read."""

    model: ModelIdentity
    results: list[Result]
    notes: list[str] = []


decode_result = msgspec.json.Decoder(Result).decode
decode_reply = msgspec.json.Decoder(Reply).decode
