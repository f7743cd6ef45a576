"""How much one file may hold."""

from app.errors import TooLargeError
from app.spectra.spectrum import MAX_POINTS

MAX_SPECTRA = 100_000
MAX_VALUES = 100_000_000
MAX_ROWS = 1_048_576
MAX_OTHER_COLUMNS = 1_000
MAX_LINE_LENGTH = 32 * MAX_POINTS
MAX_WORKBOOK_BYTES = 1_000_000_000
# No real file packs its values this tightly; repeat counts and overlapping blocks can.
MAX_VALUES_PER_BYTE = 16

SPLIT_THE_FILE = "Split it into smaller files."


class Allowance:
    """Counts what a file holds. A reader draws on it before it allocates."""

    def __init__(self, file_size: int, max_values: int) -> None:
        self.max_values = max_values
        self._file_size = file_size
        self._spectra = 0
        self._values = 0

    def take_spectra(self, count: int, points: int) -> None:
        check_points(points)
        self._spectra += count
        if self._spectra > MAX_SPECTRA:
            raise TooLargeError(f"There are more than {MAX_SPECTRA:,} spectra.", SPLIT_THE_FILE)
        self.take_values(count * points)

    def take_values(self, count: int) -> None:
        self._values += count
        if self._values > self.max_values:
            raise TooLargeError(f"There are more than {self.max_values:,} values.", SPLIT_THE_FILE)
        if self._values > MAX_POINTS + MAX_VALUES_PER_BYTE * self._file_size:
            raise TooLargeError(
                f"{self._file_size:,} bytes unpack to more than {MAX_VALUES_PER_BYTE} values each.",
                "Export the spectra without compression.",
            )


def check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise TooLargeError(
            f"A spectrum has more than {MAX_POINTS:,} points.", "Export a narrower range."
        )
