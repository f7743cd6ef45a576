"""A calibration's report: its identity and verdict, each target, the spectra and the approval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from app.models.manifest import Manifest
from training.evaluation.fitness import Criterion, verdict
from training.report.blocks import Block, Heading, Paragraph, Row, Styled, Table, element
from training.wording import Text, Wording

STYLE = files("training.report").joinpath("report.css").read_text(encoding="utf-8")
HTML_LANGUAGES = {"en": "en", "zh": "zh-Hans"}


@dataclass(frozen=True)
class Report:
    """`criteria` are by target. `left_out` are the scans and lab values that training set aside."""

    manifest: Manifest
    criteria: Mapping[str, Sequence[Criterion]]
    tested: bool
    notes: Sequence[str]
    left_out: Sequence[tuple[str, Text]]
    body: Sequence[Block]
    appendix: Sequence[Block]

    def html(self, language: str, task: str | None, version: int | None) -> str:
        names = ", ".join(target.name for target in self.manifest.targets)
        title = Text("title", targets=names[:120])
        blocks = [
            Heading(title, 1),
            *self._verdict(),
            Table([], self._identity(task, version)),
            *self._criteria(),
            *([Paragraph(Text("imported_method"))] if self.manifest.recipe == "imported" else []),
            *([Heading(Text("notes"))] if self.notes else []),
            *(Paragraph(note, "soft") for note in self.notes),
            *self.body,
            *self._exclusions(),
            *_approval(),
            *self.appendix,
        ]
        return "\n".join(
            [
                f'<!doctype html>\n<html lang="{HTML_LANGUAGES[language]}">',
                '<head>\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                element("title", title, language),
                # Every printed page names the model.
                f'<style>@page {{ @bottom-left {{ content: "{self.manifest.sha256}"; }} }}</style>',
                f"<style>{STYLE}</style>\n</head>\n<body>",
                *(block.html(language) for block in blocks),
                "</body>\n</html>\n",
            ]
        )

    def _verdict(self) -> list[Block]:
        said = verdict(self.criteria, self.manifest.trained_on)
        style = "verdict fit" if self.manifest.fit_for_use else "verdict unfit"
        if self.manifest.trained_on == "measured":
            return [Paragraph(said, style)]
        warning = Paragraph(Text("simulated"), "verdict caution")
        return [warning, Paragraph(said, style.replace(" fit", " caution"))]

    def _identity(self, task: str | None, version: int | None) -> list[Row]:
        manifest, data = self.manifest, self.manifest.data
        scans = "measured_scans" if manifest.trained_on == "measured" else "simulated_scans"
        facts: dict[str, Wording] = {
            "task": task or Text("unnumbered"),
            "version": str(version) if version else Text("unnumbered"),
            "sha256": manifest.sha256,
            "extends": data.extends,
            "trained_at": manifest.created_at.strftime("%Y-%m-%d %H:%M %Z"),
            "data": Text(scans, scans=data.scans, samples=data.samples),
            "fingerprint": data.fingerprint,
            "recipe": Text("recipe_and_seed", recipe=manifest.recipe, seed=str(manifest.seed)),
            "options": tuple(f"{name} = {value};" for name, value in manifest.options.items()),
        }
        return [(Text(key), fact) for key, fact in facts.items() if fact]

    def _criteria(self) -> list[Block]:
        outcomes = {True: Styled(Text("met"), "met"), False: Styled(Text("not_met"), "not-met")}
        rows = [
            (name, each.name, Styled(each.required, "number"), each.found, outcomes[each.met])
            for name, criteria in self.criteria.items()
            for each in criteria
        ]
        header = [Text(key) for key in ("target", "criterion", "required", "found", "outcome")]
        untested = [] if self.tested else [Paragraph(Text("no_test"), "soft")]
        return [Heading(Text("criteria")), Table(header, rows), *untested]

    def _exclusions(self) -> list[Block]:
        excluded = self.manifest.data.excluded.items()
        rows: list[Row] = [(name, Text("by_person"), why) for name, why in excluded]
        rows += [(name, Text("by_training"), why) for name, why in self.left_out]
        table = Table([Text("sample"), Text("excluded_by"), Text("why")], rows)
        return [Heading(Text("exclusions"), 2), table if rows else Paragraph(Text("no_exclusions"))]


def _approval() -> list[Block]:
    rows = [(Text(role), "", "", "") for role in ("prepared_by", "reviewed_by", "approved_by")]
    header: list[Wording] = ["", Text("name"), Text("signature"), Text("date")]
    return [Heading(Text("approval"), 2), Table(header, rows, "signatures")]
