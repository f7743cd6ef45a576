"""What a watcher tells the person who runs it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.errors import OvertoneError
from app.spectra.readers import NoSpectraError

MOST_REMEMBERED = 10_000


@dataclass
class Reports:
    """`has_problems` says whether any measurement was refused or edited."""

    say: Callable[[str], object]
    has_problems: bool = False
    _said: set[str] = field(default_factory=set)

    def once(self, line: str) -> None:
        """A workbook is read whole at each save, and its old faults are no news."""
        if line not in self._said:
            if len(self._said) >= MOST_REMEMBERED:
                self._said.clear()
            self._said.add(line)
            self.say(line)

    def problem(self, line: str) -> None:
        self.has_problems = True
        self.say(line)

    def refusal(self, name: str, error: OvertoneError, *, of_a_row: bool) -> None:
        # A log or a note beside the scans is no lost measurement.
        self.has_problems |= of_a_row or not isinstance(error, NoSpectraError)
        self.once(f"{name}: refused. {error}")
