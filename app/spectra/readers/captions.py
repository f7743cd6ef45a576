"""The units and quantities that files state in words, such as `Reflectance (%)`."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from app.spectra.spectrum import AxisUnit, Floats, Quantity

StatedUnit = Literal["nm", "um", "cm-1"]

UNIT_PATTERNS: dict[StatedUnit, str] = {
    "nm": r"nm|nanomet(?:er|re)s?|纳米",
    "um": r"[uµμ]m|microns?|micromet(?:er|re)s?",
    "cm-1": r"cm ?\^?[-−–.]1|cm⁻¹|1/cm|wave ?numbers?|波数",
}
_UNITS = {
    unit: re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.I)
    for unit, pattern in UNIT_PATTERNS.items()
}
_AXIS = re.compile(
    r"wave ?(?:length|number)|wellen[lz]|longueur d|longitud de|lambda|λ|波[长数]"
    r"|^(?:x|v1|wl|wvl|wave)$",
    re.I,
)
_UNIT_ALONE = re.compile(rf"(?:x|wl|wn|axis)?\W*(?:{'|'.join(UNIT_PATTERNS.values())})\W*", re.I)

_LOGARITHM = r"(?:lo?g(?:10)? ?\(? ?1 ?/|(?<!\w)-log(?:10)? ?\(?) ?[rt][a-z]*\.? ?\)?"
_QUANTITY_PATTERNS: dict[Quantity, str] = {
    "absorbance": rf"{_LOGARITHM}|absorban(?:ce|z|cia)|absorption|extinktion|abs|吸光度",
    "reflectance": r"r[eé]fl(?:ectance|ection|exion|ect\.)?|tgt\./ref\.|% ?r|r ?%|反射率",
    "transmittance": r"transmittance|transmission|% ?t|t ?%|透射率|透过率",
    "kubelka_munk": r"kubelka[ _-]?munk",
    "counts": r"counts|(?:sample|reference) signal|single[ _-]?(?:beam|channel)",
}
# These are captions only where nothing else could be meant, as over a lone column.
SYMBOLS = {"A": "absorbance", "R": "reflectance", "T": "transmittance", "K-M": "Kubelka-Munk"}
_QUANTITIES = {
    quantity: re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.I)
    for quantity, pattern in _QUANTITY_PATTERNS.items()
}
_UNIT_OF_VALUES = r"a\.? ?u\.?|arb(?:\.|itrary)?|o\.?d\.?|percent|%|units?|unitless"
_WORD = "|".join(
    [*_QUANTITY_PATTERNS.values(), _UNIT_OF_VALUES, "intensity|signal|values?|processed|y|v2|强度"]
)
_VALUES_CAPTION = re.compile(
    rf"(?:(?:{_WORD})(?:(?<![a-z])|(?![a-z]))[ _.,/-]*+){{1,4}}(?:spectrum|data|axis)? ?"
    rf"(?:[(\[（][^()]*[)\]）])?|[(\[（](?:{_WORD}|-)[)\]）]",
    re.I,
)
_X_LINE = re.compile(r"\W*x[ _-]?(?:units?|axis|label)", re.I)
_Y_LINE = re.compile(r"\W*y[ _-]?(?:units?|axis|label)", re.I)

# No fraction of the light stays above the first over a tenth of a scan, and no percentage above
# the second over half of it.
HIGHEST_FRACTION = 2
HIGHEST_PERCENT = 500
LONGEST_MICROMETRES = 100


def stated_unit(caption: str) -> StatedUnit | None:
    units = [unit for unit, pattern in _UNITS.items() if pattern.search(caption)]
    return units[0] if len(units) == 1 else None


def names_an_axis(caption: str) -> bool:
    return bool(_AXIS.search(caption) or _UNIT_ALONE.fullmatch(caption))


def names_the_values(caption: str) -> bool:
    """True for `Absorbance (AU)`, and false for a sample's name such as `ABS pellet`."""
    # In capitals, ABS is the polymer.
    return caption != "ABS" and len(caption) < 80 and bool(_VALUES_CAPTION.fullmatch(caption))


def unit_stated_above(lines: Sequence[str], axis: Floats) -> StatedUnit | None:
    """The unit in a line such as `X Units: micrometers`, if the axis can be in it."""
    for line in reversed(lines):
        unit = stated_unit(line) if _X_LINE.match(line) or names_an_axis(line) else None
        if unit and (unit == "um") == (axis.max() < LONGEST_MICROMETRES):
            return unit
    return None


def caption_stated_above(lines: Sequence[str]) -> str:
    """A line such as `Y Units: Reflectance (percent)`, or ''."""
    return next(filter(_Y_LINE.match, lines), "")


def are_counts(values: Floats) -> bool:
    return bool(np.mean(values > HIGHEST_PERCENT) > 0.5)


def in_contract_unit(axis: Floats, unit: StatedUnit | None) -> tuple[Floats, AxisUnit | None]:
    return (np.round(axis * 1000, 9), "nm") if unit == "um" else (axis, unit)


def stated_quantity(caption: str, values: Floats) -> Quantity | None:
    """The quantity that a caption names, unless the values rule it out.

    Writers put the one word `transmittance` over fractions, percentages and even raw counts.
    """
    if re.search(_LOGARITHM, caption, re.I):
        return "absorbance"
    named = [quantity for quantity, pattern in _QUANTITIES.items() if pattern.search(caption)]
    if len(named) == 1 and named[0] not in ("reflectance", "transmittance"):
        return named[0]
    if not values.size or not (named or re.search("intensity|signal", caption, re.I)):
        return None
    if are_counts(values):
        return "counts"
    if len(named) != 1:
        return None
    if re.search("%|percent", caption, re.I) or np.mean(values > HIGHEST_FRACTION) > 0.1:
        return "reflectance_percent" if named == ["reflectance"] else "transmittance_percent"
    return named[0]
