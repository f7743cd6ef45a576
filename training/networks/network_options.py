"""The settings that every network recipe has. A recipe adds its own, and sets its defaults."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from training.recipe import Options
from training.selection.treatment_search import TreatmentOptions


class TrainingOptions(Options):
    """How the weights are learnt."""

    model_config = ConfigDict(allow_inf_nan=False)

    # Training ends at whichever comes first, so a large table costs no more than a small one.
    epochs: int = Field(default=400, ge=1)
    max_steps: int | None = Field(default=600, ge=1)
    batch_size: int = Field(default=32, ge=2)
    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(default=3e-3, gt=0)
    schedule: Literal["one-cycle", "constant", "decay"] = "one-cycle"
    l2: float = Field(default=0.0, ge=0)
    # The last share of the steps runs as the served network does: no dropout, fixed batch norm.
    settling: float = Field(default=0.3, ge=0, lt=1)
    # Augmentation: the most of another sample that is mixed into a scan, and the noise added.
    mixing: float = Field(default=0.5, ge=0, le=0.5)
    noise: float = Field(default=0.2, ge=0)
    # The share of samples set aside to pick the best epoch, and how long to wait for a better.
    early_stopping: float = Field(default=0.0, ge=0, le=0.5)
    patience: int | None = Field(default=None, ge=1)


class NetworkOptions(TrainingOptions):
    # Of this many trainings from different starts, the one with the lowest loss is kept.
    runs: int = Field(default=1, ge=1)
    # Reference values are scaled to [margin, 1 - margin], clear of a sigmoid's or ReLU's limits.
    margin: float = Field(default=0.3, ge=0, lt=0.5)
    # Weight down the spectral variation that says nothing about the target.
    declutter: bool = True
    # How samples are held out to state the model's error.
    split: Literal["folds", "kennard-stone", "random"] = "folds"
    folds: int = Field(default=5, ge=2)
    test_share: float = Field(default=0.2, gt=0, le=0.5)
    # Further folds are skipped once this many samples have been held out.
    enough_samples: int | None = Field(default=150, ge=1)


class TreatedNetworkOptions(NetworkOptions, TreatmentOptions):
    """For a network that reads whole spectra, whose preprocessing is searched."""


def unaided(**published: Any) -> dict[str, Any]:
    """A paper's own settings, with everything that Overtone adds to its training turned off."""
    return {
        "max_steps": None,
        "schedule": "constant",
        "settling": 0.0,
        "mixing": 0.0,
        "noise": 0.0,
        "margin": 0.0,
        "declutter": False,
        "enough_samples": None,
        **published,
    }
