"""The units that a task's targets have had. Its lab values are always in the present one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import overload

from sqlalchemy import Connection

from app.history.audit import Author
from app.history.settings import Slot, current_settings, save_setting

KIND = "unit"


@dataclass(frozen=True)
class UnitConversions:
    """`sizes[target][unit]` is how many of the present unit make one `unit`; "" is no unit."""

    present: Mapping[str, str]
    sizes: Mapping[str, Mapping[str, float]]

    def factor_to(self, target: str, unit: str | None) -> float | None:
        """What a number in the present unit is multiplied by to be in `unit`, if that is known."""
        size = self.sizes.get(target, {}).get(unit or "")
        return scaled(1, 1 / size) if size else None

    @overload
    def lab_value(self, target: str, value: float, unit: str | None) -> float: ...

    @overload
    def lab_value(self, target: str, value: str, unit: str | None) -> str: ...

    def lab_value(self, target: str, value: float | str, unit: str | None) -> float | str:
        """A stored lab value in `unit`, which may be that of an earlier version."""
        factor = self.factor_to(target, unit) or 1.0
        return value if isinstance(value, str) or factor == 1 else scaled(value, factor)


def scaled(number: float, factor: float) -> float:
    """The product without its rounding error, so that a value on a limit stays on it."""
    return float(f"{number * factor:.12g}")


def unit_conversions(connection: Connection, task: str) -> UnitConversions:
    settings = current_settings(connection, kind=KIND, task=task)
    bodies = {each.name: each.body for each in settings if each.body}
    present, sizes = (
        {name: body[key] for name, body in bodies.items()} for key in ("unit", "sizes")
    )
    return UnitConversions(present, sizes)


def save_unit_change(
    connection: Connection,
    author: Author,
    task: str,
    target: str,
    units: tuple[str | None, str | None],
    factor: float | None,
) -> None:
    """Record that one of the first of `units` is `factor` of the second, which now holds."""
    old, new = (unit or "" for unit in units)
    earlier = {**unit_conversions(connection, task).sizes.get(target, {}), old: 1.0}
    sizes = {unit: size * factor for unit, size in earlier.items() if factor} | {new: 1.0}
    save_setting(connection, author, Slot(KIND, task, target), {"unit": new, "sizes": sizes})
