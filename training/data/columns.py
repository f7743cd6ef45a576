"""The columns beside the spectra, found by name however a lab spells it."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key, headers_of, split_unit
from app.text.names import did_you_mean, listing


@dataclass(frozen=True)
class Column:
    """A cell for each scan, None where blank. `unit` is what a header such as `fat (%)` gives."""

    header: str
    cells: Sequence[str | None]
    unit: str | None = None


class Columns:
    """`source` names the file, for messages."""

    def __init__(self, source: str, spectra: Sequence[Spectrum]) -> None:
        self.source = source
        self._rows = [
            {**{name: repr(value) for name, value in each.covariates.items()}, **each.columns}
            for each in spectra
        ]
        self.headers = list(dict.fromkeys(header for row in self._rows for header in row))

    def find(self, name: str) -> Column | None:
        """A header in any case or spacing, else one that adds a unit. Of twins, the exact one."""
        matches = headers_of(name, self.headers)
        if name in matches and any(sum(each in row for each in matches) > 1 for row in self._rows):
            matches = [name]
        # One file may add a unit that another leaves out.
        with_unit = [
            each for each in self.headers if header_key(split_unit(each)[0]) == header_key(name)
        ]
        every = list(dict.fromkeys(matches + with_unit))
        if not any(sum(each in row for each in every) > 1 for row in self._rows):
            matches = every
        if not matches:
            return None
        found = [[row[header] for header in matches if header in row] for row in self._rows]
        # The files of a folder may each spell a header in their own way, but not give two units.
        units = {unit for header in matches if (unit := split_unit(header)[1])}
        if len(units) > 1 or any(len(cells) > 1 for cells in found):
            raise InvalidInputError(
                f"In {self.source}, {excerpt(name)} could be any of {listing(matches)}.",
                "Spell it exactly as its header does.",
            )
        return Column(
            matches[0], [cells[0] if cells else None for cells in found], min(units, default=None)
        )

    def require(self, name: str, fix: str = "") -> Column:
        if column := self.find(name):
            return column
        hint = "It holds only spectra: give the lab values with --references."
        if set(map(header_key, self.headers)) - {"sampleid"}:
            hint = did_you_mean(name, self.headers) or f"Its columns are {listing(self.headers)}."
        raise InvalidInputError(
            f"{self.source} has no column {excerpt(name)} with values in it.",
            f"{hint} {fix}".strip(),
        )
