"""Several files of scans, as a folder or a zip holds them."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers.faults import NoSpectraError, damaged
from app.spectra.readers.reading import MAX_FILES, SPARE_BYTES, Reading
from app.spectra.spectrum import Spectrum
from app.text.encodings import encoding_of

# What Windows and macOS leave in folders and archives; Excel's lock files start with ~$.
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
MOST_COMPRESSION = 200
ENCRYPTED, UTF8_NAME = 0x1, 0x800


def is_clutter(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return any(part.startswith((".", "~$")) or part.casefold() in CLUTTER for part in parts)


def read_bundle(
    files: Iterable[tuple[bytes, str]],
    read: Callable[[bytes, str], list[Spectrum]],
    reading: Reading,
) -> list[Spectrum]:
    """The spectra of each file, with the columns `file` and `folder` for classes and groups."""
    spectra: list[Spectrum] = []
    others: dict[str, NoSpectraError] = {}
    for content, path in files:
        try:
            found = read(content, path)
        except NoSpectraError as error:
            others[path] = error
            continue
        folder = path.rpartition("/")[0]
        origin = {"file": path, **({"folder": folder} if folder else {})}
        spectra += [replace(each, columns={**origin, **each.columns}) for each in found]
    if not spectra:
        why = str(next(iter(others.values()), ""))
        raise NoSpectraError(
            "The folder or archive holds no spectra.", why, code="no_spectra_found"
        )

    # A README may be passed over, but a file like those that were read may be a lost scan.
    suffixes = {PurePosixPath(each.file).suffix.casefold() for each in spectra}
    for path, refusal in others.items():
        if PurePosixPath(path).suffix.casefold() in suffixes:
            raise InvalidInputError(
                refusal.cause,
                f"{refusal.fix} If it is not a scan, give it as --references or move it away.",
                code=refusal.code,
            )
        reading.note(f"Passed over {refusal.cause}")
    return spectra


def open_zip(content: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise NoSpectraError(
            "The file is a damaged workbook or archive.",
            "Save or copy it again.",
            code="damaged_archive",
        ) from None


def unzip(content: bytes, reading: Reading) -> Iterator[tuple[bytes, str]]:
    """Each file's content and path, in the order of their paths. Nothing is written to disk."""
    with open_zip(content) as archive:
        members = archive.infolist()
        if len(members) > MAX_FILES:
            raise TooLargeError(
                "The archive holds more than {limit:,} files.",
                "Split it.",
                code="too_many_files",
                limit=MAX_FILES,
            )
        size = sum(member.file_size for member in members)
        if size > SPARE_BYTES + MOST_COMPRESSION * len(content):
            raise TooLargeError(
                "The archive unpacks to more than {limit} times its size.",
                "Send the files themselves.",
                code="archive_too_compressed",
                limit=MOST_COMPRESSION,
            )
        reading.take_bytes(size)
        named = zip(_paths(members), members, strict=True)
        for path, member in sorted(named, key=lambda pair: pair[0]):
            if path and not path.endswith("/") and not is_clutter(path):
                yield _unpack(archive, member), path


def _paths(members: list[zipfile.ZipInfo]) -> list[str]:
    """Windows writes names in its own code page, which zipfile takes for code page 437."""
    raw = {
        index: member.filename.encode("cp437", "replace")
        for index, member in enumerate(members)
        if not member.flag_bits & UTF8_NAME
    }
    encoding = encoding_of(b" ".join(raw.values()))
    names = (
        raw[index].decode(encoding, "backslashreplace") if index in raw else member.filename
        for index, member in enumerate(members)
    )
    return [name.replace("\\", "/") for name in names]


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile bounds what deflate unpacks at a time, but not what bzip2 or LZMA do.
    is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & ENCRYPTED or not is_usual:
        raise InvalidInputError(
            "The archive has a password, or an unusual kind of compression.",
            "Unpack it, or zip it again without either.",
            code="archive_locked",
        )
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise damaged(f"{excerpt(member.filename)} cannot be unpacked.") from None
