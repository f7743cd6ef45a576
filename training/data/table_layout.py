"""What a lab's table is said to hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.spectra.spectrum import AxisUnit, Quantity
from training.data.targets import Grading, Kind


@dataclass(frozen=True)
class Layout:
    """Whatever is left out is read from the file. `units` and `kinds` are by target.

    The `usual_` fields are a task's habits, which yield to anything that the file itself states.
    With `library`, the target names materials. None leaves that to a column with only one class.
    """

    targets: Sequence[str] = ()
    group: str | None = None
    covariates: Sequence[str] = ()
    quantity: Quantity | None = None
    axis_unit: AxisUnit | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    pure_class: str | None = None
    join_in_order: bool = False
    library: bool | None = False
    grading: Grading | None = None
    usual_group: str | None = None
    usual_kinds: Mapping[str, Kind] = field(default_factory=dict)
    usual_quantity: Quantity | None = None
    usual_units: Mapping[str, str] = field(default_factory=dict)
    usual_pure_class: str | None = None
