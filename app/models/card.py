"""The model card: what a model takes and gives, and how it was validated."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from app.models.manifest import Check, Covariate, Envelope, TrainedOn
from app.models.model import Model
from app.models.targets import Target, ValueTarget
from app.spectra.spectrum import AxisUnit, Quantity


class ModelSummary(BaseModel):
    task: str
    version: str
    sha256: str
    trained_on: TrainedOn
    recipe: str
    created_at: datetime
    fit_for_use: bool
    fitness: str
    points: int
    axis_range: tuple[float, float]
    axis_unit: AxisUnit
    quantity: Quantity
    covariates: list[Covariate]
    targets: list[Target]
    calculated: list[ValueTarget] = Field(description="Values that formulas add to the results.")


class ModelCard(ModelSummary):
    scans: int
    samples: int
    seed: int
    checks: list[Check]
    axis: list[float]
    envelope: Envelope


def model_card(model: Model, calculated: Sequence[ValueTarget] = ()) -> ModelCard:
    manifest = model.manifest
    return ModelCard(
        **dict(manifest),
        calculated=list(calculated),
        task=model.identity.task,
        version=model.identity.version,
        points=len(manifest.axis),
        axis_range=(min(manifest.axis), max(manifest.axis)),
        scans=manifest.data.scans,
        samples=manifest.data.samples,
    )


def example_request(model: Model) -> dict[str, Any]:
    """A body that works as it is: one of the calibration's own scans."""
    manifest = model.manifest
    known = manifest.known_answers[0]
    body = {
        "values": known.values,
        "axis": manifest.axis,
        "axis_unit": manifest.axis_unit,
        "quantity": manifest.quantity,
        "sample_id": "simulated example" if manifest.trained_on == "simulated" else "example",
    }
    if covariates := dict(zip(model.aligner.covariate_names, known.covariates, strict=True)):
        return {**body, "covariates": covariates}
    return body
