"""A lot's certificates: numbered pages to print, with no script and nothing fetched."""

import json
import math
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Literal, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from app.history.certificates import (
    Certificate,
    add_certificate,
    certificate_page,
    get_certificate,
    lot_certificates,
    next_number,
    supersede,
)
from app.history.lots import lock_samples
from app.models.targets import ValuePrediction
from app.prediction.site import Site
from app.quality.release.lots import Lot, summarise_lot
from app.text.times import at_site
from app.text.translation import translate_sentences

Language = Literal["en", "zh"]

FOLDER = Path(__file__).parent
# Where a stored page takes the notice that it is superseded.
NOTICE_PLACE = "<!-- notice -->"


def issue_certificate(site: Site, issuer: str, lot: Lot) -> Certificate:
    """The lot's current certificate. If it has none, or has changed, this issues the next."""
    evidence = lot.certified_evidence

    def current(issued: list[Certificate]) -> Certificate | None:
        return next((c for c in issued if not c.superseded and c.evidence == evidence), None)

    if found := current(lot.certificates):
        return found
    with site.database.write() as connection:
        lock_samples(connection)
        earlier = lot_certificates(connection, lot.task, lot.lot)
        if found := current(earlier):
            return found
        number, now = next_number(connection), datetime.now(UTC)
        issued = Certificate(number, lot.task, lot.lot, lot.verdict, evidence, now, issuer)
        lot = replace(lot, certificates=earlier)
        pages = {language: _render(lot, issued, language) for language in get_args(Language)}
        supersede(connection, [each.number for each in earlier[:1]])
        add_certificate(connection, issued, pages)
    return issued


def current_certificate(
    site: Site, issuer: str, task: str, lot: str, language: Language = "en"
) -> str:
    """The page of the lot's current certificate, which is issued first if need be."""
    issued = issue_certificate(site, issuer, summarise_lot(site, task, lot))
    with site.database.read() as connection:
        return certificate_page(connection, issued.number, language)


def issued_certificate(site: Site, number: int, language: Language = "en") -> str:
    """A certificate's page as it was issued, with a notice if its lot has changed since."""
    with site.database.read() as connection:
        issued = get_certificate(connection, number)
        page = certificate_page(connection, number, language)
        every = lot_certificates(connection, issued.task, issued.lot)
    if not issued.superseded:
        every = summarise_lot(site, issued.task, issued.lot).certificates
    if not any(each.superseded for each in every if each.number == number):
        return page
    successor = every[0].number if every[0].number != number else None
    notice = _environment(language).get_template("superseded.html").render(successor=successor)
    return page.replace(NOTICE_PLACE, notice, 1)


def _render(lot: Lot, issued: Certificate, language: Language) -> str:
    return (
        _environment(language)
        .get_template("certificate.html")
        .render(
            lot=lot,
            issued=issued,
            language=language,
            simulated=any(model.trained_on == "simulated" for model in lot.models),
            decimals={target: _decimals(lot, target) for target in lot.values},
        )
    )


def _decimals(lot: Lot, target: str) -> int:
    """Enough for two digits of the narrowest interval's half width."""
    found = ((sample.predictions or {}).get(target) for sample in lot.samples)
    halves = [each.half_width for each in found if isinstance(each, ValuePrediction)]
    least = min((half for half in halves if half > 0), default=0.01)
    return min(max(1 - math.floor(math.log10(least)), 0), 12)


def _css_string(text: object) -> Markup:
    """Text for between quotes in a style sheet, where HTML's escapes mean nothing."""
    return Markup(re.sub(r"[^\w .]", lambda found: f"\\{ord(found[0]):06x} ", str(text)))


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = (
        None
        if language == "en"
        else json.loads((FOLDER / f"certificate.{language}.json").read_bytes())
    )
    environment.globals["t"] = lambda text, **fields: (words[text] if words else text).format(
        **fields
    )
    environment.filters |= {
        "said": partial(translate_sentences, language=language),
        "css": _css_string,
        "time": lambda moment: f"{at_site(moment):%Y-%m-%d %H:%M}",
        "zone": lambda moment: f"UTC{at_site(moment).isoformat()[-6:]}".removesuffix("+00:00"),
    }
    return environment
