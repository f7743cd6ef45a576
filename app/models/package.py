"""A package: one version's files as a zip, and the checks that it passes before it is stored."""

import io
import os
import subprocess
import sys
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from app.errors import InvalidInputError, TooLargeError
from app.models.manifest import CALIBRATION_FILE, MANIFEST_FILE, MODEL_FILE, REPORT_FILES
from app.models.model import Model
from app.models.pixel_manifest import PIXEL_FILE
from app.text.names import listing

LABEL_FILE = "package.json"
MB = 2**20
# Every file that a package may hold, and its most bytes once unpacked.
FILE_LIMITS = {
    LABEL_FILE: MB,
    MANIFEST_FILE: 32 * MB,
    MODEL_FILE: 128 * MB,
    PIXEL_FILE: 32 * MB,
    **dict.fromkeys(REPORT_FILES.values(), 32 * MB),
    CALIBRATION_FILE: 192 * MB,
}
MAX_BYTES = 256 * MB
MAX_ENTRIES = 100
# What loading the model and running it on a full batch may take.
TRIAL_BYTES = 2048 * MB
TRIAL_CPU_SECONDS = 20
TRIAL_WALL_SECONDS = 100

# A report may be anyone's HTML: it gets no script, no form, no request and no origin.
REPORT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; frame-ancestors 'none'"
)
PACK_AGAIN = "Make it with overtone models pack."

_one_trial_at_a_time = threading.Lock()


class Label(msgspec.Struct, frozen=True):
    """The task and version that a package was made from."""

    format_version: Literal[1]
    task: str
    version: int


@dataclass(frozen=True)
class Package:
    """`files` are those of the version's folder. A folder that was zipped by hand has no label."""

    files: dict[str, bytes]
    label: Label | None


def pack(folder: Path) -> bytes:
    """The version's package. Raises if the version could not serve."""
    identity = Model(folder).identity
    label = Label(1, identity.task, int(identity.version))
    files = {name: path.read_bytes() for name in FILE_LIMITS if (path := folder / name).is_file()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (files | {LABEL_FILE: msgspec.json.encode(label)}).items():
            # An entry that is made like this has a fixed date, so a version always packs alike.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(package: bytes) -> Package:
    """The package's files, in memory. Only their names and sizes are checked here."""
    if len(package) > MAX_BYTES:
        raise _too_large(None, MAX_BYTES)
    # Before the list of entries is read, which takes time and memory for each.
    if package.count(b"PK\x01\x02") > MAX_ENTRIES:
        raise InvalidInputError(
            "The package lists far more files than a model has.", PACK_AGAIN, code="package_entries"
        )
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            _check_entries(archive.infolist())
            # A read ends at the stated size, however far the data would inflate.
            files = {each.filename: _read(archive, each) for each in archive.infolist()}
        label = files.pop(LABEL_FILE, None)
        return Package(files, None if label is None else msgspec.json.decode(label, type=Label))
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise InvalidInputError(
            "The file is not a whole package: {detail}.",
            PACK_AGAIN,
            code="not_a_package",
            detail=str(error)[:200],
        ) from error


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    names = [entry.orig_filename for entry in entries]
    if foreign := [name for name in names if name not in FILE_LIMITS or names.count(name) > 1]:
        raise InvalidInputError(
            "The package holds {names}, but a model has only one each of {allowed}.",
            PACK_AGAIN,
            code="package_foreign_file",
            names=listing(foreign, 5),
            allowed=", ".join(FILE_LIMITS),
        )
    for entry in entries:
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(f"{entry.filename} is not compressed by deflate")
        if entry.file_size > FILE_LIMITS[entry.filename]:
            raise _too_large(entry.filename, FILE_LIMITS[entry.filename])
    if sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise _too_large(None, MAX_BYTES)


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _too_large(name: str | None, limit: int) -> TooLargeError:
    if name is None:
        cause = "The package takes more than {limit} MiB, packed or unpacked."
    else:
        cause = "The package's {name} takes more than {limit} MiB once unpacked."
    return TooLargeError(cause, code="package_too_large", name=name, limit=limit // MB)


def check_files(files: Mapping[str, bytes]) -> None:
    """Raise unless the files are a version that is safe to load and gives its known answers.

    A graph may take any time and memory, so it is first run in a process that has limits on both.
    """
    if missing := [name for name in (MANIFEST_FILE, MODEL_FILE) if name not in files]:
        raise InvalidInputError(
            "The package has no {name}.", PACK_AGAIN, code="package_lacks_file", name=missing[0]
        )
    with _one_trial_at_a_time, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "package", "1")
        folder.mkdir(parents=True)
        for name in {MANIFEST_FILE, MODEL_FILE, PIXEL_FILE} & files.keys():
            (folder / name).write_bytes(files[name])
        limits = map(str, (TRIAL_BYTES, TRIAL_CPU_SECONDS))
        try:
            trial = subprocess.run(
                [sys.executable, "-P", "-m", "app.models.package_trial", folder, *limits],
                capture_output=True,
                timeout=TRIAL_WALL_SECONDS,
                # Each thread of a maths library reserves memory, which would count.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
            )
        except subprocess.TimeoutExpired:
            raise _too_costly() from None
    if trial.returncode < 0:
        raise _too_costly()
    if trial.returncode:
        raise RuntimeError(f"A package's trial failed: {trial.stderr[-2000:]!r}")
    if trial.stdout:
        raise InvalidInputError(
            "The package's model cannot serve: {detail}",
            "Nothing was stored. Pack the version again where it was trained.",
            code="package_cannot_serve",
            detail=trial.stdout[:500].decode(errors="replace"),
        )


def _too_costly() -> InvalidInputError:
    return InvalidInputError(
        "The package's model crashed, or took more than {seconds} seconds or {memory} MiB, when it "
        "was loaded and run on a batch of spectra.",
        "Nothing was stored.",
        code="package_too_costly",
        seconds=TRIAL_CPU_SECONDS,
        memory=TRIAL_BYTES // MB,
    )
