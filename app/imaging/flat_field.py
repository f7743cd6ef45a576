"""White and dark correction, (raw - dark) / (white - dark), around the detector's bad elements."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInputError
from app.imaging.cube import Cube, Mask
from app.spectra.spectrum import Floats, Indices

# An element is dead if it answers the white with less than this share of its band's median.
WEAKEST_RESPONSE = 0.2
# Bad elements are bridged from the same pixel's other bands, over at most this share of them.
WIDEST_BRIDGE = 0.03


@dataclass(frozen=True)
class Bridges:
    """Bad elements, each with the good bands on either side and the upper one's weight."""

    rows: Indices  # positions among the bands that are read
    samples: Indices
    below: Indices
    above: Indices
    weights: Floats


class CorrectedCube:
    """Reads a cube through its frames, either of which may be missing.

    A frame of the cube's own size is used pixel by pixel, as a staring camera needs. Any other
    is averaged over its lines, as for a line scanner.
    """

    def __init__(self, cube: Cube, white: Cube | None = None, dark: Cube | None = None) -> None:
        self.cube = cube
        self._white, white_level = _prepare(white, cube, "white")
        self._dark, dark_level = _prepare(dark, cube, "dark")
        self._weakest = np.zeros(cube.bands, np.float32)
        self._good: Mask = np.isfinite(dark_level)
        if white is not None:
            with np.errstate(all="ignore"):
                span = np.nan_to_num(white_level - dark_level, posinf=0, neginf=0)
            self._weakest = WEAKEST_RESPONSE * np.median(span, axis=1).clip(0)
            self._good = span > self._weakest[:, None]
        if self._good.mean() <= 0.5:
            raise InvalidInputError(
                "In {share:.0%} of the detector, a frame is saturated or the white is no brighter"
                " than the dark.",
                "Check that the frames are not swapped, or shorten the exposure.",
                code="bad_frames",
                field="dark_data" if white is None else "white_data",
                share=1 - self._good.mean(),
            )

    @property
    def has_white(self) -> bool:
        return self._white is not None

    def bridges(self, bands: Indices) -> Bridges:
        """How to mend the bad elements in `bands`. Those in too long a run are left as NaN."""
        count = self.cube.bands
        rows, samples = np.nonzero(~self._good[bands])
        columns, column = np.unique(samples, return_inverse=True)
        good, own, bad = self._good[:, columns], np.arange(count)[:, None], bands[rows]
        below = np.maximum.accumulate(np.where(good, own, -count))[bad, column]
        above = np.minimum.accumulate(np.where(good, own, 2 * count)[::-1])[::-1][bad, column]
        # At either end of the range, the nearest good band stands for both sides.
        below, above = np.where(below < 0, above, below), np.where(above >= count, below, above)
        reach = np.maximum(above, bad) - np.minimum(below, bad)
        near = (reach <= max(2, WIDEST_BRIDGE * count)) & (below < count)
        weights = ((bad - below) / np.maximum(above - below, 1)).astype(np.float32)
        return Bridges(rows[near], samples[near], below[near], above[near], weights[near])

    def read(self, lines: slice, bands: Indices, bridges: Bridges) -> Floats:
        """Corrected float32 values [lines, bands, samples]; not finite where there is none."""
        with np.errstate(all="ignore"):
            values = self._corrected(lines, bands, None)
            if len(bridges.rows):
                below = self._corrected(lines, bridges.below, bridges.samples)
                above = self._corrected(lines, bridges.above, bridges.samples)
                values[:, bridges.rows, bridges.samples] = below + bridges.weights * (above - below)
        return values

    def _corrected(self, lines: slice, bands: Indices, samples: Indices | None) -> Floats:
        def read(frame: Cube) -> Floats:
            return frame.read(lines if frame.lines > 1 else slice(None), bands, samples)

        values = self.cube.read(lines, bands, samples)
        dark: Floats | float = 0.0
        if self._dark is not None:
            dark = read(self._dark)
            values -= dark
        if self._white is not None:
            span = read(self._white) - dark
            weakest = self._weakest[bands, None] if samples is None else self._weakest[bands]
            values /= np.where(span > weakest, span, np.float32(np.nan))
        return values


def _prepare(frame: Cube | None, cube: Cube, kind: str) -> tuple[Cube | None, Floats]:
    """The frame to correct by, and its mean level [bands, samples]."""
    if frame is None:
        return None, np.zeros((cube.bands, cube.samples), np.float32)
    _check_match(frame, cube, kind)
    level = np.broadcast_to(_mean_line(frame), (cube.bands, cube.samples))
    return frame if frame.stored.shape == cube.stored.shape else Cube(level[None]), level


def _mean_line(frame: Cube) -> Floats:
    """NaN for an element that is saturated in half of the lines or more."""
    bands = np.arange(frame.bands)
    total = np.zeros((frame.bands, frame.samples), np.float32)
    missing = np.zeros(total.shape, np.int32)
    with np.errstate(all="ignore"):
        for lines in frame.blocks():
            values = frame.read(lines, bands)
            sums = values.sum(axis=0)
            holed = ~np.isfinite(sums)
            rest = values[:, holed]
            missing[holed] += (~np.isfinite(rest)).sum(axis=0)
            sums[holed] = rest.sum(axis=0, where=np.isfinite(rest))
            total += sums
        mean = np.where(2 * missing < frame.lines, total / (frame.lines - missing), np.nan)
    return mean.astype(np.float32)


def _check_match(frame: Cube, cube: Cube, kind: str) -> None:
    fix = "Record the frames with the camera set as it was for the cube."
    field = f"{kind}_header"
    if frame.bands != cube.bands or frame.samples not in (1, cube.samples):
        raise InvalidInputError(
            "The {frame} frame has {samples} samples and {bands} bands, "
            "but the cube has {cube_samples} and {cube_bands}.",
            fix,
            code="frame_size",
            frame=kind,
            field=field,
            samples=frame.samples,
            bands=frame.bands,
            cube_samples=cube.samples,
            cube_bands=cube.bands,
        )
    if frame.axis is not None and cube.axis is not None:
        half_step = np.ptp(cube.axis) / cube.bands / 2
        if np.abs(frame.axis - cube.axis).max() > half_step:
            raise InvalidInputError(
                "The {frame} frame's wavelengths are not the cube's.",
                fix,
                code="frame_wavelengths",
                frame=kind,
                field=field,
            )
