"""Reads a table's rows around those that are bad, with the readers that refuse a file whole."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import Generic, TypeVar

from app.errors import InvalidInputError, OvertoneError, excerpt
from app.spectra.readers.tables.summaries import SHORT_WORD, SUMMARY_WORD
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key

MOST_FAULTS = 10
MOST_COMPANIONS = 4

Line = TypeVar("Line")


@dataclass
class Findings:
    """What there is to say about a file. `more_faults` counts those that are not described."""

    faults: list[OvertoneError] = field(default_factory=list)
    more_faults: int = 0
    notes: list[str] = field(default_factory=list)
    may_hold_summary: bool = False


@dataclass
class GoodRows(Generic[Line]):
    """`read(lines, number)` reads lines under the table's heading.

    Its errors count the first line as row `number`, unless that is 0. `is_stopped` becomes true at
    a second header, since what follows that must not be read under the first.
    """

    read: Callable[[Sequence[Line], int], list[Spectrum]]
    is_header: Callable[[Line], bool]
    findings: Findings = field(default_factory=Findings)
    is_stopped: bool = False

    def among(
        self, lines: Sequence[Line], number: int, above: Sequence[Line] = ()
    ) -> list[Spectrum]:
        """The spectra of the good lines. `above` are any earlier lines of the table."""
        companions = [*above[-MOST_COMPANIONS:], *lines[:MOST_COMPANIONS]]
        return [row for row in self._halving(lines, number, companions) if self._is_sample(row)]

    def is_no_row(self, line: Line) -> bool:
        """Whether it adds nothing to the heading: a blank, a remark, or a row of units."""
        error = self._error([line], 0)
        return bool(error and error.code == "file_damaged") and str(error) == str(
            self._error([], 0)
        )

    def _halving(
        self, lines: Sequence[Line], number: int, companions: Sequence[Line]
    ) -> list[Spectrum]:
        if self.is_stopped or not lines:
            return []
        with suppress(OvertoneError):
            rows = self.read(lines, 0)
            if len(rows) <= 2 and rows[0].sample_id is None:
                return self._in_company(lines, len(rows), companions) or rows
            return rows
        if half := len(lines) // 2:
            upper = self._halving(lines[:half], number, companions)
            return upper + self._halving(lines[half:], number + half, companions)
        if not self.is_no_row(lines[0]):
            self._note_fault(lines[0], number)
        return []

    def _in_company(
        self, lines: Sequence[Line], count: int, companions: Sequence[Line]
    ) -> list[Spectrum]:
        """A first column under an unknown header shows that it holds names only in three rows."""
        for others in combinations([each for each in companions if each not in lines], 2):
            with suppress(OvertoneError):
                if len(rows := self.read([*others, *lines], 0)) == count + 2:
                    return rows[2:]
        return []

    def _note_fault(self, line: Line, number: int) -> None:
        faults = self.findings.faults
        if self.is_header(line):
            self.is_stopped = True
            faults.append(
                InvalidInputError(
                    "The table has a second header, which differs from the first.",
                    "Move it and the rows below it to a file of their own.",
                    code="second_header",
                )
            )
        elif len(faults) < MOST_FAULTS and (error := self._error([line], number)):
            faults.append(error)
        else:
            self.findings.more_faults += 1

    def _is_sample(self, row: Spectrum) -> bool:
        """Apart from the rows above it, a reader would take `Mean` for a sample."""
        name = header_key(row.sample_id or "")
        if is_summary := bool(SUMMARY_WORD.fullmatch(name)):
            note = f"{excerpt(row.sample_id)} is named like a summary, and was left out."
            self.findings.notes.append(note)
        self.findings.may_hold_summary |= is_summary or bool(SHORT_WORD.fullmatch(name))
        return not is_summary

    def _error(self, lines: Sequence[Line], number: int) -> OvertoneError | None:
        try:
            self.read(lines, number)
        except OvertoneError as error:
            return error
        return None
