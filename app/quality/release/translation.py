"""The service's sentences in another language, from the catalogue that the console uses."""

import json
import re
from functools import cache, lru_cache
from pathlib import Path

CATALOGUES = Path(__file__).parents[2] / "console" / "static" / "locales"
FIELD = re.compile(r"\{(\w+)\}")


@lru_cache(maxsize=1024)
def translate_sentences(text: str, language: str) -> str:
    """Each sentence that matches a template is translated. The rest stays in English."""
    for start, pattern, translation in _templates(language):
        if text.startswith(start) and (found := re.fullmatch(pattern, text, re.DOTALL)):
            *values, rest = found.groups()
            fields = dict(zip(FIELD.findall(translation[0]), values, strict=True))
            if "findings" in fields:
                parts = re.split(r"; |(?<=\)), ", fields["findings"])
                fields["findings"] = "；".join(translate_sentences(x, language) for x in parts)
            first = FIELD.sub(lambda name: fields.get(name[1], name[0]), translation[1])  # noqa: B023
            return f"{first} {translate_sentences(rest, language)}" if rest else first
    return text


@cache
def _templates(language: str) -> list[tuple[str, str, tuple[str, str]]]:
    """For each template: its text up to the first field, its pattern, and both wordings."""
    if language == "en":
        return []
    catalogue: dict[str, str] = json.loads((CATALOGUES / language / "service.json").read_bytes())
    # One that opens with a field could swallow the sentence before it, so those are tried last.
    return [
        (
            english.partition("{")[0],
            "(.+?)".join(map(re.escape, FIELD.split(english)[::2])) + "(?: (.+))?",
            (english, catalogue[english]),
        )
        for english in sorted(catalogue, key=lambda each: (each.startswith("{"), -len(each)))
    ]
