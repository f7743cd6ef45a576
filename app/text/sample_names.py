"""Which scans a lab means by a sample's name. Training and lab uploads join by this one rule."""

import re
from collections.abc import Iterable

from app.text.names import name_key

MOST_DIGITS = 12

_EXTENSION = re.compile(r"\.(?:sam|sp[acg]?|asd|j?dx|jcm|sed|sig|jaz|dpt|csv|txt|xlsx?)$", re.I)
# As in wheat-7_2, wheat-7 (2), wheat-7b, or the wheat-7.1 of OPUS.
_REPLICATE = re.compile(
    r"(?:[-_. ](?:rep|scan|r)?\d{1,3}| ?\(\d{1,3}\)|(?<=\d)[-_. ]?[a-f])$", re.I
)


def without_replicate(name: str) -> str:
    """A scan's name without a file's extension and a replicate's number or letter."""
    return _REPLICATE.sub("", _EXTENSION.sub("", name)) or name


def loosest_key(name: str) -> str:
    """`name_key`, and for a number without the leading zeros that a spreadsheet drops."""
    key = name_key(name)
    return key.lstrip("0") or "0" if key.isascii() and key.isdigit() else key


def lab_keys(scan_name: str) -> list[str]:
    """The keys of the lab names that can mean this scan, the surest first."""
    forms = _forms(scan_name)
    return list(dict.fromkeys([*forms, *map(loosest_key, forms)]))


def key_prefixes(lab_name: str) -> list[str]:
    """The `name_key` of each scan that `lab_name` can mean starts with one of these."""
    key, bare = name_key(lab_name), loosest_key(lab_name)
    padded = map(bare.zfill, range(len(bare), MOST_DIGITS + 1)) if bare.isdigit() else ()
    return list(dict.fromkeys([key, *padded]))


def scans_meant(lab_name: str, scan_names: Iterable[str]) -> list[list[str]]:
    """The scan names that `lab_name` means, by the surest rule that finds any.

    Each inner list holds the names of one sample's replicates, so several lists are ambiguous.
    """
    forms = {name: _forms(name) for name in scan_names}
    for key_of in (name_key, loosest_key):
        wanted = key_of(lab_name)
        # The whole name, with or without its extension, comes before a replicate's.
        for stages in (slice(2), slice(2, 3)):
            samples: dict[str, list[str]] = {}
            for name, keys in forms.items():
                if fitting := [key for key in keys[stages] if key_of(key) == wanted]:
                    samples.setdefault(fitting[0], []).append(name)
            if samples:
                return list(samples.values())
    return []


def _forms(scan_name: str) -> tuple[str, str, str]:
    key = name_key(scan_name)
    return key, _EXTENSION.sub("", key) or key, without_replicate(key).strip()
