"""The sentences of the report and the verdict, which `wording.toml` holds in each language."""

import tomllib
from importlib.resources import files

WORDING: dict[str, dict[str, str]] = tomllib.loads(
    files("training").joinpath("wording.toml").read_text(encoding="utf-8")
)


def show_number(value: float) -> str:
    """Four significant digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


class Share(float):
    """A number that is shown as a percentage."""


class Text:
    """A sentence or label whose language is not chosen yet. `str` gives the English."""

    def __init__(self, key: str, /, **fields: "Wording") -> None:
        self.templates, self.fields = WORDING[key], fields

    def __str__(self) -> str:
        return in_language(self, "en")


# Plain strings are users' own words. A tuple is several sentences in a row.
Wording = Text | str | float | tuple["Wording", ...] | None


def in_language(wording: Wording, language: str) -> str:
    match wording:
        case Text(templates=templates, fields=fields):
            said = {name: in_language(each, language) for name, each in fields.items()}
            return templates[language].format(**said)
        case tuple():
            return " ".join(in_language(each, language) for each in wording)
        case Share():
            return f"{wording:.1%}"
        case str() | None:
            return wording or ""
        case _:
            return show_number(wording)
