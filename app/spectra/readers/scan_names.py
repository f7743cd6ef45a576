"""What a scan is called, where its file gives no name or one that is no sample's."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from msgspec.structs import replace

from app.errors import excerpt
from app.spectra.readers.captions import names_the_values
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables.cells import as_text
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key
from app.text.names import MAX_NAME_LENGTH, name_key, storable
from app.text.sample_names import without_replicate

# What software puts where a name belongs, as `header_key` gives it.
_PLACEHOLDER = re.compile(
    r"(?:default|untitled|unnamed|unknown|none|no|new|my|enter|test|sample|spectrum|scan|name|title"
    r"|description|id|here|proben?|beschreibung|échantillon|muestra|未命名|默认|样品|名称|描述)+"
    r"|spectrasuiteexported.*"
)


def file_stem(name: str) -> str:
    """Without the folders of either system. A byte of the name that is not UTF-8 is escaped."""
    stem = PureWindowsPath(name).stem.encode("utf-8", "backslashreplace").decode()
    return storable(as_text(stem))


def is_placeholder(title: str) -> bool:
    """Whether `title` is a default or a caption, which every scan would share."""
    return len(title) < 80 and (
        names_the_values(title) or bool(_PLACEHOLDER.fullmatch(header_key(title)))
    )


def without_placeholders(scans: Sequence[Spectrum]) -> list[Spectrum]:
    """An instrument's scans, unnamed where the title is a default, or is a lone scan's essay."""

    def name(title: str) -> str | None:
        is_essay = len(title) > MAX_NAME_LENGTH and len(scans) == 1
        return None if is_essay or is_placeholder(title) else storable(title)

    return [replace(scan, sample_id=scan.sample_id and name(scan.sample_id)) for scan in scans]


def is_named_after_file(scan: Spectrum) -> bool:
    return bool(scan.file) and scan.sample_id == file_stem(scan.file)


def named_apart(scans: list[Spectrum], reading: Reading) -> list[Spectrum]:
    """Scans named after their files, if one title heads files that are named as different samples.

    The operator then left the title as it was. Files such as `wheat_1` or `0001` are replicates.
    """
    title = scans[0].sample_id if scans else None
    if not title or any(scan.sample_id != title for scan in scans):
        return scans
    stems = [file_stem(scan.file) for scan in scans]
    if (
        title in scans[0].columns.values()
        or len({scan.file for scan in scans}) < len(scans)
        or len(set(map(without_replicate, stems))) < 2
        or any(
            name_key(title) in name_key(stem) or not re.search(r"[^\W\d_]", stem) for stem in stems
        )
    ):
        return scans
    reading.note(f"Every file has the title {excerpt(title)}, so the file names name the samples.")
    return [replace(scan, sample_id=stem) for scan, stem in zip(scans, stems, strict=True)]
