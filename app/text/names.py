"""What a user's text must be like to be stored."""

import re

from app.errors import InvalidInputError, excerpt

MAX_NAME_LENGTH = 200
# Postgres stores no NUL, and UTF-8 has no form for half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def check_text(text: str, field: str, limit: int = MAX_NAME_LENGTH) -> None:
    if len(text) > limit:
        raise InvalidInputError(
            f"{field} has {len(text)} characters.", f"Use at most {limit}.", field=field
        )
    if UNSTORABLE.search(text):
        raise InvalidInputError(
            f"{field} {excerpt(text)} has a NUL or a character that is not valid Unicode.",
            "Send it as plain UTF-8 text.",
            field=field,
        )


def storable(text: str, limit: int = MAX_NAME_LENGTH) -> str:
    """As much of `text` as can be kept, for describing input that was itself refused."""
    return UNSTORABLE.sub("\ufffd", text[:limit])
