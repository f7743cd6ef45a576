import numpy as np
import pytest

from app.errors import InvalidInputError, NotFoundError
from app.prediction.specification import Specification
from app.quality.release.certificate import render_certificate
from app.quality.release.lots import recent_lots, summarise_lot
from app.quality.release.samples import samples_named
from app.quality.task_settings import set_specification
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN
from tests.support.calibrations import scan


def specify(plant, task="moisture", **specification):
    return set_specification(plant, ANN, task, Specification(**specification))


def test_a_lot_passes_only_if_every_sample_does(plant):
    plant.scan(12, "A", lot="before")
    specify(plant, limits={"Moisture": {"low": 10, "high": 13}})
    for lot, moistures in {"good": [11, 12], "close": [11, 13], "wet": [13, 15]}.items():
        for row, moisture in enumerate(moistures * 2):
            plant.scan(moisture, f"bag {row % 2}", lot=lot)
    verdicts = {
        each.lot: summarise_lot(plant, "moisture", each.lot).verdict
        for each in recent_lots(plant, "moisture").items
    }
    assert verdicts == {"before": None, "good": "pass", "close": "review", "wet": "fail"}

    specify(plant, limits={"moisture": {"high": 9}})
    lot = summarise_lot(plant, "moisture", "good")
    assert (lot.verdict, lot.sample_count, lot.scan_count) == ("pass", 2, 4)
    assert lot.values["moisture"].mean == pytest.approx(11.5, abs=0.1)
    assert "10 to 13" in render_certificate(lot)
    with pytest.raises(NotFoundError):
        summarise_lot(plant, "moisture", "none such")


def test_each_use_of_a_name_has_its_own_combined_result(small_plant):
    values = [small_plant.scan(11, "1", hour=0).predictions["moisture"].value for _ in range(3)]
    small_plant.scan(14, "1", hour=8)
    later, first = samples_named(small_plant, "moisture", "1").items
    assert (len(later.prediction_ids), later.spread["moisture"].sd) == (1, None)
    assert first.predictions["moisture"].value == pytest.approx(np.mean(values))
    assert first.spread["moisture"].sd == pytest.approx(np.std(values, ddof=1))


def test_the_certificate_shows_names_as_text_and_says_why_a_sample_has_no_value(small_plant):
    markup = "<script>alert(1)</script>"
    specify(small_plant, "grain", classes={"KIND": ["Oats"]})
    spectra = [
        Spectrum(values, sample_id=f"{markup}{row}", lot=markup, instrument_id=markup)
        for row, values in enumerate([scan(kind="rye"), np.linspace(0, 9, 71)])
    ]
    small_plant.measure(*spectra, task="grain")
    page = render_certificate(summarise_lot(small_plant, "grain", markup))
    assert "<script" not in page
    assert all(text in page for text in ("&lt;script&gt;", "FAIL", "oats", "rye: 1", "Rejected."))


@pytest.mark.parametrize(
    ("task", "specification", "says"),
    [
        ("moisture", {"limits": {"fat": {"low": 1}}}, "no target 'fat'"),
        ("moisture", {"classes": {"moisture": ["dry"]}}, "is a value"),
        ("moisture", {"limits": {"moisture": {"low": 1}, "MOISTURE": {"high": 2}}}, "twice"),
        ("grain", {"limits": {"kind": {"low": 1}}}, "is a class"),
        ("grain", {"classes": {"kind": ["wheat"]}}, "no class 'wheat'"),
    ],
)
def test_a_specification_must_suit_the_model(small_plant, task, specification, says):
    with pytest.raises(InvalidInputError, match=says):
        specify(small_plant, task, **specification)
