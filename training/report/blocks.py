"""The parts that a report is made of. Each writes itself as HTML, in any language."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Real
from typing import Literal, Protocol

from training.report.plot import Plot
from training.wording import Text, Wording, in_language

LONGEST_CELL = 300


class Block(Protocol):
    def html(self, language: str) -> str: ...


def element(tag: str, wording: Wording, language: str, style: str = "") -> str:
    opening = f'{tag} class="{style}"' if style else tag
    return f"<{opening}>{escape(in_language(wording, language))}</{tag}>"


@dataclass(frozen=True)
class Heading:
    text: Wording
    level: int = 3
    style: str = ""

    def html(self, language: str) -> str:
        return element(f"h{self.level}", self.text, language, self.style)


@dataclass(frozen=True)
class Paragraph:
    """`style` is a class of report.css; `soft` is for remarks on method."""

    text: Wording
    style: str = ""

    def html(self, language: str) -> str:
        return element("p", self.text, language, self.style)


@dataclass(frozen=True)
class Styled:
    """A table's cell with a class of report.css."""

    content: Wording
    style: str


Row = Sequence[Wording | Styled]


@dataclass(frozen=True)
class Table:
    """Rows past `most` are only counted. Without a header, each row's first cell heads it."""

    header: Sequence[Wording]
    rows: Sequence[Row]
    style: Literal["", "turned", "long", "signatures"] = ""
    most: int | None = None

    def html(self, language: str) -> str:
        shown = self.rows[: self.most]
        styles = [
            "number" if any(map(_is_number, column)) else "" for column in zip(*shown, strict=True)
        ]
        head = "".join(
            element("th", name, language, style)
            for name, style in zip(self.header, styles, strict=False)
        )
        body = "\n".join(self._row(row, styles, language) for row in shown)
        head = head and f"<thead><tr>{head}</tr></thead>"
        table = f'<div class="table {self.style}"><table>{head}\n{body}</table></div>'
        hidden = len(self.rows) - len(shown)
        return table + (element("p", Text("more", count=hidden), language, "soft") * bool(hidden))

    def _row(self, row: Row, styles: Sequence[str], language: str) -> str:
        cells = []
        for column, (cell, style) in enumerate(zip(row, styles, strict=True)):
            content, own = (cell.content, cell.style) if isinstance(cell, Styled) else (cell, "")
            if isinstance(content, str):
                content = content[:LONGEST_CELL]
            tag = "td" if column or self.header else "th"
            cells.append(element(tag, content, language, f"{style} {own}".strip()))
        return f"<tr>{''.join(cells)}</tr>"


def _is_number(cell: Wording | Styled) -> bool:
    return isinstance(cell.content if isinstance(cell, Styled) else cell, Real)


@dataclass(frozen=True)
class Figures:
    """Plots with their captions, side by side unless they are wide."""

    plots: Sequence[tuple[Plot, Wording]]

    def html(self, language: str) -> str:
        figures = (
            f'<figure class="{"wide" * plot.wide}">{plot.svg(language)}'
            f"{element('figcaption', caption, language)}</figure>"
            for plot, caption in self.plots
        )
        return f'<div class="figures">{"".join(figures)}</div>'
