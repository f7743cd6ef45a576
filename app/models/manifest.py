"""The schema of manifest.json, and the names of the graph's inputs and outputs.

A model's task and version are its folder's names, so the manifest does not repeat them.
"""

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from app.models.pixel_manifest import PixelManifest
from app.models.spectral_drift import DriftReference
from app.models.targets import ClassTarget, IdentityTarget, Target, ValueTarget
from app.spectra.spectrum import AxisUnit, Quantity

MODEL_FILE = "model.onnx"
MANIFEST_FILE = "manifest.json"
REPORT_FILE = "report.html"
REPORT_FILES = {"en": REPORT_FILE, "zh": "report.zh.html"}
CALIBRATION_FILE = "calibration.npz"  # Only training reads it.

SPECTRA_INPUT = "spectra"  # [batch, points]
COVARIATES_INPUT = "covariates"  # [batch, covariates], only where the model has any
DIAGNOSTICS_OUTPUT = "overtone.diagnostics"  # [batch, checks], in the order of `checks`
DEVIATION_OUTPUT = "overtone.deviation"  # [batch, points]; beyond ±1 a band is at fault

TrainedOn = Literal["measured", "simulated"]


def reference_digest(sample_id: str, target: str, value: float | str) -> str:
    """A hash of a sample's name and lab value, to tell it from a later sample of that name."""
    fields = [sample_id, target, value if isinstance(value, str) else f"{value:.6g}"]
    return hashlib.blake2b("\0".join(fields).encode(), digest_size=8).hexdigest()


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Covariate(Schema):
    name: str
    low: float
    high: float


class Check(Schema):
    """One column of the diagnostics output, and the limits that it is judged by."""

    name: str
    suspect_above: float
    reject_above: float | None


class KnownAnswer(Schema):
    """A calibration scan, and every target output that the graph gave for it at export."""

    values: list[float]
    covariates: list[float] = []
    outputs: dict[str, list[float]]


class Envelope(Schema):
    """The calibration spectra's range at each point, for drawing."""

    low: list[float]
    mean: list[float]
    high: list[float]


class Provenance(Schema):
    """The data that a model learned from."""

    fingerprint: str
    scans: int
    samples: int
    group: str | None = Field(default=None, description="The column that named the samples.")
    sample_ids: list[str]
    scan_digests: list[str]
    reference_digests: list[str] = []
    excluded: dict[str, str] = Field(default={}, description="Samples left out, with the reason.")
    extends: str | None = Field(default=None, description="The SHA-256 of the model extended.")


class Manifest(Schema):
    format_version: Literal[1] = 1
    sha256: str
    created_at: datetime
    trained_on: TrainedOn
    recipe: str
    options: dict[str, JsonValue] = {}
    seed: int
    data: Provenance
    axis: list[float] = Field(min_length=2)
    axis_unit: AxisUnit
    quantity: Quantity
    covariates: list[Covariate] = []
    targets: list[Target]
    checks: list[Check]
    fit_for_use: bool
    fitness: str = Field(description="One plain sentence on whether the model is fit for use.")
    envelope: Envelope
    known_answers: list[KnownAnswer] = Field(min_length=1)
    pixel: PixelManifest | None = None
    drift: DriftReference | None = None

    @property
    def decides(self) -> bool:
        """Whether all of the model's results may pass or fail a product."""
        return self.trained_on == "measured" and self.fit_for_use

    def is_fit(self, target: Target) -> bool:
        return self.fit_for_use if target.fit_for_use is None else target.fit_for_use

    def decides_on(self, target: Target) -> bool:
        """Whether this target's predictions may pass or fail a product, whatever the others'."""
        return self.trained_on == "measured" and self.is_fit(target)

    @property
    def identity_target(self) -> IdentityTarget | None:
        return next((each for each in self.targets if isinstance(each, IdentityTarget)), None)

    @property
    def value_targets(self) -> list[ValueTarget]:
        return [target for target in self.targets if isinstance(target, ValueTarget)]

    @property
    def class_targets(self) -> list[ClassTarget]:
        return [target for target in self.targets if isinstance(target, ClassTarget)]
