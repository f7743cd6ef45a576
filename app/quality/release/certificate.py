"""A lot's certificate: one page to print, with no script and nothing fetched."""

import math
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from app.models.targets import ValuePrediction
from app.quality.release.lots import Lot


def render_certificate(lot: Lot) -> str:
    return _template().render(
        lot=lot,
        issued=datetime.now(UTC),
        simulated=any(model.trained_on == "simulated" for model in lot.models),
        decimals={target: _decimals(lot, target) for target in lot.values},
    )


def _decimals(lot: Lot, target: str) -> int:
    """Enough for two digits of the narrowest interval's half width."""
    found = ((sample.predictions or {}).get(target) for sample in lot.samples)
    halves = [each.half_width for each in found if isinstance(each, ValuePrediction)]
    least = min((half for half in halves if half > 0), default=0.01)
    return min(max(1 - math.floor(math.log10(least)), 0), 12)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("certificate.html")
