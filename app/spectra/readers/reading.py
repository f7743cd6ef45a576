"""The state of reading some files: how much they may still hold, and notes for the user."""

from app.errors import TooLargeError, excerpt
from app.spectra.spectrum import MAX_POINTS

MAX_SPECTRA = 100_000
MAX_VALUES = 100_000_000
MAX_ROWS = 1_048_576
MAX_OTHER_COLUMNS = 1_000
MAX_LINE_LENGTH = 32 * MAX_POINTS
MAX_BLOCKS = 10_000
MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 1_000_000_000
# A workbook's cell takes about 45 bytes of XML; styles and themes come on top.
BYTES_PER_VALUE = 100
SPARE_BYTES = 10_000_000
MOST_NOTES = 100
# No real file packs its values this tightly; repeat counts and overlapping blocks can.
MAX_VALUES_PER_BYTE = 16

SPLIT_THE_FILE = "Split it into smaller files."


class Reading:
    """Counts what the files hold. A reader draws on it before it allocates."""

    def __init__(self, max_values: int, notes: list[str] | None = None) -> None:
        self.max_values = max_values
        self.file = ""  # the one being read
        self.size = 0  # of all that were opened, as they were sent
        self._notes = [] if notes is None else notes
        self._files_by_note: dict[str, tuple[int, str, set[str]]] = {}
        self._spectra = 0
        self._values = 0
        self._unpacked = 0

    def note(self, sentence: str) -> None:
        """Tell the user what was assumed or left out. Files that share a note get one line."""
        if sentence not in self._files_by_note:
            if len(self._files_by_note) >= MOST_NOTES:
                sentence = "More notes are not shown."
            if sentence not in self._files_by_note:
                self._files_by_note[sentence] = len(self._notes), self.file, set()
                self._notes.append(f"{excerpt(self.file)}: {sentence}" if self.file else sentence)
        line, first, files = self._files_by_note[sentence]
        files.add(self.file)
        if len(files) > 1:
            self._notes[line] = f"{excerpt(first)} and {len(files) - 1} more: {sentence}"

    def take_bytes(self, size: int) -> None:
        """For what a workbook or an archive unpacks to."""
        self._unpacked += size
        limit = min(MAX_UNPACKED_BYTES, SPARE_BYTES + BYTES_PER_VALUE * self.max_values)
        if self._unpacked > limit:
            raise TooLargeError(
                "The file unpacks to {size:,} bytes, and the limit is {limit:,}.",
                "Split it, or save a workbook's sheet as CSV.",
                code="unpacks_too_large",
                size=self._unpacked,
                limit=limit,
            )

    def take_spectra(self, count: int, points: int) -> None:
        check_points(points)
        self._spectra += count
        if self._spectra > MAX_SPECTRA:
            raise TooLargeError(
                "There are more than {limit:,} spectra.",
                SPLIT_THE_FILE,
                code="too_many_spectra",
                limit=MAX_SPECTRA,
            )
        self.take_values(count * points)

    def take_values(self, count: int) -> None:
        self._values += count
        if self._values > self.max_values:
            raise TooLargeError(
                "There are more than {limit:,} values.",
                SPLIT_THE_FILE,
                code="too_many_values",
                limit=self.max_values,
            )
        if self._values > MAX_POINTS + MAX_VALUES_PER_BYTE * self.size:
            raise TooLargeError(
                "{size:,} bytes unpack to more than {limit} values each.",
                "Export the spectra without compression.",
                code="file_too_compressed",
                size=self.size,
                limit=MAX_VALUES_PER_BYTE,
            )


def check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise TooLargeError(
            "A spectrum has more than {limit:,} points.",
            "Export a narrower range.",
            code="too_many_points",
            limit=MAX_POINTS,
        )
