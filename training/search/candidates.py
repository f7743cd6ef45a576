"""What the search tries. The same list serves every data set."""

from dataclasses import dataclass, replace
from typing import Literal

from training.data.dataset import Dataset
from training.preprocessing import Treatment
from training.recipe import classifies
from training.search.features import View

Family = Literal[
    "ridge",
    "ridge with interaction",
    "Gaussian process",
    "whitened Gaussian process",
    "unwhitened Gaussian process",
    "regional Gaussian process",
    "refocused Gaussian process",
    "quadratic discriminant on 10 PLS scores",
    "quadratic discriminant on 20 PLS scores",
]

# Work is counted in ridge fits.
PREPARING_WORK = 3
PROCESS_WORK = 6


@dataclass(frozen=True)
class Model:
    """A family, fitted after so many `rounds` of band weighting.

    `only` limits it to one kind of target, or to a target that is searched alone: that is for
    work which targets cannot share, and which seldom changes a blend.
    """

    family: Family
    rounds: int = 0
    only: Literal["alone", "values", "classes"] | None = None

    def __str__(self) -> str:
        return self.family + (f", bands weighted {self.rounds}×" if self.rounds else "")

    def suits(self, data: Dataset) -> bool:
        kind = "classes" if classifies(data.targets[0]) else "values"
        return self.only in (None, kind) or (self.only == "alone" and len(data.targets) == 1)


@dataclass(frozen=True)
class Candidate:
    """The models on one view of the spectra.

    `smoothing` is the SD, in points, over which band weights are pooled.
    """

    view: View
    models: tuple[Model, ...]
    smoothing: float = 8

    @property
    def rounds(self) -> int:
        return max(model.rounds for model in self.models)

    def work(self, targets: int) -> int:
        """Roughly how long it takes."""
        processes = sum(model.family.endswith("process") for model in self.models)
        own = self.rounds + (INTERACTION in self.models)
        return PREPARING_WORK + PROCESS_WORK * processes + own * targets


RIDGE = Model("ridge")
INTERACTION = Model("ridge with interaction", only="values")
PROCESS = Model("Gaussian process")
UNWHITENED = Model("unwhitened Gaussian process")
REGIONAL = Model("regional Gaussian process")
REFOCUSED: Family = "refocused Gaussian process"
DISCRIMINANTS = (
    Model("quadratic discriminant on 10 PLS scores", only="classes"),
    Model("quadratic discriminant on 20 PLS scores", only="classes"),
)

# It is fitted whatever the time budget.
QUICKEST = Candidate(View(Treatment(1)), (RIDGE,))

# The most useful come first, as a time budget skips those that no longer fit.
CANDIDATES = (
    QUICKEST,
    Candidate(
        View(Treatment(1, 7)),
        (PROCESS, INTERACTION, Model("Gaussian process", 3)),
    ),
    Candidate(View(Treatment(1, snv="before")), (PROCESS,)),
    Candidate(
        View(Treatment(), denoise=False),
        (Model("ridge", 4), Model("ridge", 8, only="alone"), Model("ridge", 16, only="alone")),
        smoothing=2,
    ),
    Candidate(View(Treatment(1, 5, "after")), (UNWHITENED, REGIONAL)),
    Candidate(
        View(Treatment(snv="before")),
        (
            *(RIDGE, INTERACTION, PROCESS, replace(REGIONAL, only="classes"), *DISCRIMINANTS),
            *(Model(REFOCUSED, only="alone"), Model("ridge", 4, only="alone")),
        ),
    ),
    Candidate(
        View(Treatment(1), denoise=False),
        (REGIONAL, Model("whitened Gaussian process"), UNWHITENED, *DISCRIMINANTS),
    ),
    Candidate(
        View(Treatment(2, snv="after"), denoise=False),
        (PROCESS, REGIONAL, Model(REFOCUSED, only="classes"), *DISCRIMINANTS),
    ),
    Candidate(View(Treatment(1, 11), bent=True), (UNWHITENED,)),
    Candidate(View(Treatment(1, snv="after"), autoscale=True), (PROCESS, Model("ridge", 3))),
    Candidate(
        View(Treatment(1, 7), denoise=False, autoscale=True),
        (Model("ridge", 2, only="alone"), Model("ridge", 8, only="alone")),
        smoothing=3,
    ),
    Candidate(
        View(Treatment(2), denoise=False),
        (
            replace(REGIONAL, only="classes"),
            Model("Gaussian process", 3, only="alone"),
            Model(REFOCUSED, 3, only="alone"),
        ),
    ),
)


def candidates_for(data: Dataset) -> list[Candidate]:
    """The list, with only the models that suit the kind and number of `data`'s targets."""
    suited = [tuple(model for model in each.models if model.suits(data)) for each in CANDIDATES]
    return [replace(each, models=own) for each, own in zip(CANDIDATES, suited, strict=True) if own]
