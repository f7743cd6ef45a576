"""What trainers hand back: what the files hold, the plots' data, and how a job ended."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from app.errors import OvertoneError
from app.spectra.spectrum import AxisUnit, Quantity
from app.text.names import storable

FileRole = Literal["spectra", "references", "test", "unused"]
LONGEST_MESSAGE = 2000


class Failure(BaseModel):
    cause: str
    fix: str
    code: str

    @classmethod
    def of(cls, error: OvertoneError) -> Self:
        cause, fix = (storable(each, LONGEST_MESSAGE) for each in (error.cause, error.fix))
        return cls(cause=cause, fix=fix, code=error.code)


class FileContents(BaseModel):
    """`role` is what the file seems to be for."""

    role: FileRole
    scans: int | None = None
    axis_range: tuple[float, float] | None = None
    rows: int | None = None
    failure: Failure | None = None


class PreviewColumn(BaseModel):
    name: str
    unit: str | None
    kind: Literal["number", "class"]
    values: list[float | str | None] = Field(description="One for each scan.")


class PlotData(BaseModel):
    """The statistics are fitted without the excluded samples, and missing if too few are left."""

    names: list[str]
    samples: list[int] = Field(description="Scans that share a number are one sample.")
    excluded: list[bool]
    axis: list[float] = Field(description="Of the spectra as drawn, which may have fewer points.")
    points: int
    axis_unit: AxisUnit
    quantity: Quantity
    ranges: list[tuple[float, float]] = Field(description="Each scan's lowest and highest value.")
    scores: list[list[float]] = Field(default=[], description="[components, scans]")
    explained: list[float] = Field(default=[], description="Each component's share of variance.")
    t2: list[float] = Field(default=[], description="Hotelling's T² over its control limit.")
    q: list[float] = Field(default=[], description="The Q residual over its control limit.")


class Preview(BaseModel):
    """What a training would read. It would stop with `failure`, if there is one."""

    notes: list[str] = []
    failure: Failure | None = None
    columns: list[PreviewColumn] = []
    plots: PlotData | None = None


class TargetFigures(BaseModel):
    name: str
    unit: str | None = None
    fit_for_use: bool | None
    metrics: dict[str, float]
    test_metrics: dict[str, float]


class TrainedVersion(BaseModel):
    version: str
    recipe: str
    trained_on: str
    fit_for_use: bool
    fitness: str
    samples: int
    targets: list[TargetFigures]
    warnings: list[str]
    left_out: list[tuple[str, str]] = Field(description="Samples that training doubted, and why.")


class Outcome(BaseModel):
    """How a job ended. `files` are those that a preview was the first to read, by id."""

    failure: Failure | None = None
    trained: TrainedVersion | None = None
    files: dict[str, FileContents] = {}
