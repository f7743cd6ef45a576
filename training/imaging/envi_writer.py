"""Writes ENVI cubes, a line at a time."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.imaging.envi import DATA_TYPES
from app.spectra.spectrum import Floats


def write_cube(
    header: Path, lines: Iterable[NDArray[Any]], axis: Floats, fields: Mapping[str, str]
) -> Path:
    """Write `lines`, each [bands, samples], as a BIL file beside `header`, which is returned."""
    header.unlink(missing_ok=True)  # It must never describe half-written data.
    count = 0
    with header.with_suffix(".raw").open("wb") as file:
        for line in lines:
            file.write(line.astype(line.dtype.newbyteorder("<")).tobytes())
            count += 1
    layout = {
        "samples": line.shape[1],
        "lines": count,
        "bands": len(axis),
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": next(
            code for code, name in DATA_TYPES.items() if np.dtype(name) == line.dtype
        ),
        "interleave": "bil",
        "byte order": 0,
        "wavelength units": "nm",
        "wavelength": "{" + ", ".join(map(str, axis.tolist())) + "}",
    }
    rows = [f"{key} = {value}\n" for key, value in {**fields, **layout}.items()]
    header.write_text("ENVI\n" + "".join(rows), encoding="utf-8")
    return header
