"""Finds the white and dark frames that a camera saved beside a cube."""

from dataclasses import dataclass
from pathlib import Path

from app.imaging.envi import open_cube
from app.imaging.flat_field import CorrectedCube

# The second of each pair is Specim's.
WHITE_NAMES = ("{}_white.hdr", "whiteref_{}.hdr")
DARK_NAMES = ("{}_dark.hdr", "darkref_{}.hdr")


@dataclass(frozen=True)
class CubeFiles:
    """The headers of a cube and of its frames."""

    header: Path
    white: Path | None = None
    dark: Path | None = None

    @classmethod
    def find(cls, header: Path, white: Path | None, dark: Path | None) -> "CubeFiles":
        """Frames that are not given are looked for, unless the cube is corrected already."""
        if open_cube(header).quantity not in (None, "counts"):
            return cls(header, white, dark)
        beside = {path.name.casefold(): path for path in header.parent.iterdir()}

        def named(patterns: tuple[str, ...]) -> Path | None:
            names = (pattern.format(header.stem).casefold() for pattern in patterns)
            return next((beside[name] for name in names if name in beside), None)

        return cls(header, white or named(WHITE_NAMES), dark or named(DARK_NAMES))

    def open(self) -> CorrectedCube:
        white, dark = (open_cube(path) if path else None for path in (self.white, self.dark))
        return CorrectedCube(open_cube(self.header), white, dark)


def without_frames(cubes: list[CubeFiles]) -> list[CubeFiles]:
    """A shell's *.hdr names the frames too."""
    frames = {path.resolve() for each in cubes for path in (each.white, each.dark) if path}
    return [each for each in cubes if each.header.resolve() not in frames] or cubes
