"""The service's sentences in another language.

Records keep finished English, so a sentence is translated by finding the template that it fits.
`sentences.json` has a template for each one in the source. `phrases.json` has what fills their
fields, Pydantic's messages, and sentences that only an earlier release's records hold. The
console's `said` does the same in the browser.
"""

import json
import re
from functools import cache, lru_cache
from importlib.resources import files

FIELD = re.compile(r"\{(\d+)\}")
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
# A full stop inside a user's quoted text ends nothing.
SENTENCE = re.compile(r"(?:(?<![^ (])(?:'[^']*'|\"[^\"]*\")|.)+?(?:[.?](?= )|$)", re.DOTALL)


@cache
def catalogue(language: str) -> dict[str, str]:
    """Each template's translation, in the order in which they are tried."""
    folder = files("app.text") / "locales" / language
    found: dict[str, str] = {}
    for name in ("sentences.json", "phrases.json"):
        found |= json.loads((folder / name).read_bytes())
    # One that opens with a field fits much that it should not, so those come last.
    order = sorted(found, key=lambda each: (each.startswith("{"), -len(FIELD.sub("", each))))
    return {template: found[template] for template in order}


def translate_sentences(text: str, language: str) -> str:
    """Whatever fits no template stays in English."""
    if language == "en":
        return text
    return " ".join(_translate(each.strip(), language) for each in SENTENCE.findall(text))


@lru_cache(maxsize=1024)
def _translate(text: str, language: str) -> str:
    if QUOTED.fullmatch(text):
        return text
    for template, translation in catalogue(language).items():
        literals = FIELD.split(template)[::2]
        if all(each in text for each in literals) and (found := _pattern(template).fullmatch(text)):
            fields = [_translate(each, language) for each in found.groups()]
            return FIELD.sub(lambda field: fields[int(field[1])], translation)  # noqa: B023
    return text


@cache
def _pattern(template: str) -> re.Pattern[str]:
    first, *others = map(re.escape, FIELD.split(template)[::2])
    # An opening field must not swallow a prefix such as a file's name.
    fields = ["(.+?)" if first or at else "((?:(?!: ).)+?)" for at in range(len(others))]
    # A phrase such as "Row {0}" must not swallow the rest of a sentence.
    end = "" if re.search(r"([.?]|: \{\d+\})$", template) else r"(?<![.?])"
    return re.compile(first + "".join(map(str.__add__, fields, others)) + end, re.DOTALL)
