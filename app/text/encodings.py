"""Which encoding a user's text is in."""

import re
from itertools import islice

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x40-\xff]*")
MOST_WORDS = 100_000


def encoding_of(content: bytes) -> str:
    """A codec's name, as chardet judges the distinct words that are not ASCII.

    Given a whole table, its statistics drown in the numbers, and take Chinese for Western text.
    """
    if content.isascii():
        return "UTF-8"
    import chardet

    words = dict.fromkeys(word[0] for word in islice(_BEYOND_ASCII.finditer(content), MOST_WORDS))
    found = chardet.detect(b" ".join(words), include_encodings=ENCODINGS)
    return found["encoding"] or "UTF-8"
