"""Names are kept as they were sent, and compared by `name_key`."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from app.errors import InvalidInputError, excerpt

MAX_NAME_LENGTH = 200
# Postgres stores no NUL, and UTF-8 has no form for half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Soft hyphens, zero-width spaces and joiners, direction marks and byte-order marks come with
# pasted text, and would split a lot in two that look the same.
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def name_key(name: str) -> str:
    """A name's visible characters in Unicode NFKC, case folded, with white space collapsed."""
    if not name.isascii():
        name = INVISIBLE.sub("", name)
        # Case folding can undo the normal form, so it is applied on both sides.
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(name.lower().split())


def same_name(one: str, other: str) -> bool:
    return one == other or name_key(one) == name_key(other)


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known spelling of `name`. None if there is none, or several and none is exact."""
    key = name_key(name)
    alike = {each for each in known if name_key(each) == key}
    return name if name in alike else alike.pop() if len(alike) == 1 else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name nearest to `name`, or '' if none is near."""
    by_key = {name_key(each): each for each in known}
    nearest = difflib.get_close_matches(name_key(name[:MAX_NAME_LENGTH]), by_key, n=1)
    return f"Did you mean {excerpt(by_key[nearest[0]])}?" if nearest else ""


def listing(names: Iterable[str], limit: int = 20) -> str:
    """The first `limit` names, quoted for a message."""
    quoted = [excerpt(name) for name in names]
    return ", ".join(quoted[:limit]) + (", …" if len(quoted) > limit else "")


def check_text(text: str, field: str, limit: int = MAX_NAME_LENGTH) -> None:
    """Raise unless the history can store `text`."""
    if len(text) > limit:
        raise InvalidInputError(
            "{field} has {length} characters.",
            "Use at most {limit}.",
            code="text_too_long",
            field=field,
            length=len(text),
            limit=limit,
        )
    if UNSTORABLE.search(text):
        raise InvalidInputError(
            "{field} {text!r} has a NUL or a character that is not valid Unicode.",
            "Send it as plain UTF-8 text.",
            code="unstorable_text",
            field=field,
            text=text,
        )


def storable(text: str, limit: int = MAX_NAME_LENGTH) -> str:
    """As much of `text` as can be kept, for describing input that was itself refused."""
    return UNSTORABLE.sub("\ufffd", text[:limit])
