"""The kinds of target, one file each. `base.py` lists what a kind provides."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from app.models.targets.base import Cells, Verdict
from app.models.targets.classes import ClassPrediction, ClassTarget
from app.models.targets.identity import IdentityPrediction, IdentityTarget, Material
from app.models.targets.value import Limits, ValuePrediction, ValueTarget, half_width_output

Target = Annotated[ValueTarget | ClassTarget | IdentityTarget, Field(discriminator="kind")]
Prediction = ValuePrediction | ClassPrediction | IdentityPrediction

__all__ = [
    "Cells",
    "ClassPrediction",
    "ClassTarget",
    "IdentityPrediction",
    "IdentityTarget",
    "Limits",
    "Material",
    "Prediction",
    "Target",
    "ValuePrediction",
    "ValueTarget",
    "Verdict",
    "half_width_output",
    "mean_prediction",
    "predictions_disagree",
]


def mean_prediction(scans: Sequence[Prediction]) -> Prediction:
    """One target's prediction for a sample, from those of its replicate scans."""
    alike: Sequence[Any] = scans  # One target's predictions are all of one kind.
    return scans[0].mean(alike)


def predictions_disagree(scans: Sequence[Prediction]) -> bool:
    """Whether replicate scans contradict each other on one target."""
    alike: Sequence[Any] = scans
    return scans[0].disagree(alike)
