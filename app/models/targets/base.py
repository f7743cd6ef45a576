"""What every kind of target, and every kind of prediction, provides."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from app.spectra.spectrum import Floats

Arrays = Mapping[str, Floats]  # A graph's outputs for one batch, by name.
Verdict = Literal["pass", "fail", "review"]


class Rounding(NamedTuple):
    """A number is reported as floor(number * steps + offset) / divisor."""

    steps: float
    offset: float
    divisor: float


# Offsets. Scores and half widths round up, so that one past its limit also reads so.
NEAREST, UP = 0.5, 1 - 1e-6
SCORE_ROUNDING = Rounding(1e3, UP, 1e3)
# Scores and distances stop here, which also stands for one that could not be computed.
HIGHEST_SCORE = 1e6


class Cells(NamedTuple):
    """A prediction in the columns of an exported table, which every kind shares."""

    value: float | str | None = None
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    probability: float | None = None
    plausible: str | None = None


class OutputTensor(NamedTuple):
    """How to read one Open Inference output from a prediction.

    `shape` is that of one prediction's part, and None for text. `labels` name its columns.
    Without a `target`, it reads a whole result.
    """

    shape: tuple[int, ...] | None
    read: Callable[[Any], Any]
    labels: Sequence[str] = ()
    target: str | None = None


class BasePrediction(msgspec.Struct, tag_field="kind", gc=False):
    @property
    @abstractmethod
    def estimate(self) -> float | str | None:
        """The value or label, to set beside a lab value."""

    @abstractmethod
    def covers(self, lab_value: float | str) -> bool:
        """Whether the lab's value lies within the stated uncertainty."""

    @abstractmethod
    def text(self) -> str:
        """The prediction and its uncertainty, in a few words."""

    @abstractmethod
    def cells(self) -> Cells: ...

    @abstractmethod
    def is_close(self, other: Self, tolerance: float) -> bool:
        """Whether `other` differs by at most `tolerance`, as a share of the uncertainty."""

    @classmethod
    @abstractmethod
    def mean(cls, scans: Sequence[Self]) -> Self:
        """One prediction for a sample, from those of its replicate scans."""

    @classmethod
    def disagree(cls, scans: Sequence[Self]) -> bool:
        """Whether replicates contradict each other in a way that their mean would hide."""
        return False


PredictionT = TypeVar("PredictionT", bound=BasePrediction)
# From one rounded row, the graph's outputs and that row's index in them to its prediction.
Reader = Callable[[list[float], Arrays, int], PredictionT]


class BaseTarget(BaseModel, Generic[PredictionT]):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    metrics: dict[str, float] = Field(default={}, description="On held-out training samples.")
    test_metrics: dict[str, float] = Field(default={}, description="On the test set, if any.")
    fit_for_use: bool | None = Field(default=None, description="Null: as for the whole model.")
    fitness: str | None = None

    @property
    def validated_error(self) -> float | None:
        """The RMSECV, where the kind has one."""
        return self.metrics.get("rmse") or None

    def known_answer_scale(self, expected: Floats) -> Floats | float:
        """The scale of the graph's output, by which a known answer's error is judged."""
        return 1.0

    @abstractmethod
    def columns(self, outputs: Arrays) -> list[Floats]:
        """The graph's outputs [n, k] that must be finite, and are rounded for the result."""

    @abstractmethod
    def rounding(self) -> list[Rounding]:
        """How each of those columns is rounded."""

    @abstractmethod
    def reader(self, first: int) -> Reader[PredictionT]:
        """The function that builds a prediction from a row with those columns from `first` on."""

    def ceilings(self) -> list[float | None]:
        """For each of those columns, the size above which a scan is rejected, if there is one."""
        return [None] * len(self.rounding())

    def rejection_reason(self, outputs: Arrays, row: int) -> str | None:
        """The sentence for a scan that is past one of the `ceilings`."""
        return None

    def range_reason(self, outputs: Arrays, row: int) -> str | None:
        """The sentence for a prediction that lies outside the calibrated range."""
        return None

    @abstractmethod
    def lab_value(self, given: float | str) -> float | str:
        """A lab value as it is stored. Raises `InvalidInputError` if it is not of this kind."""

    @abstractmethod
    def certain(self, lab_value: float | str) -> PredictionT:
        """A lab value as a prediction without uncertainty, for a specification to judge."""

    @abstractmethod
    def tensors(self) -> dict[str, OutputTensor]:
        """The Open Inference outputs by name, starting with the target's own."""
