"""What a kind of target hands to the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Fit

Pairs = Mapping[str, tuple[Floats, Floats]]  # "held-out" or "test" -> lab values, predictions


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]


@dataclass(frozen=True)
class Findings:
    """`suspects` are the reference values that disagree strongly with their predictions."""

    suspects: Table
    agreement: Markup | None = None
    residuals: Markup | None = None
    confusions: Mapping[str, Table] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """`data` came from `for_target`. `metrics` has the same keys as the pairs."""

    data: Dataset
    fit: Fit
    metrics: Mapping[str, Mapping[str, float]]
    findings: Findings

    @property
    def removed(self) -> Table:
        names = self.data.sample_ids
        return Table(["Sample", "Why"], [(names[at], why) for at, why in self.fit.removed.items()])
