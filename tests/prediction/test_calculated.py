import numpy as np
import pytest

from app.errors import ConflictError, InvalidInputError
from app.history.audit import list_changes
from app.prediction.replay import replay
from app.quality.calculated_values import withdraw_calculated
from app.spectra.spectrum import Spectrum
from tests.prediction.mill import ANN, feed_scan

DRY_BASIS = "100 * Protein / (100 - moisture)"


def test_a_calculated_value_is_predicted_specified_audited_and_replayed(mill):
    first = mill.calculate("protein_dry", DRY_BASIS, "%")
    mill.specify(limits={"PROTEIN_DRY": {"low": 21}})
    good, poor = mill.scan(12, 20), mill.scan(12, 17)
    found = good.predictions["protein_dry"]
    assert (found.value, found.unit) == (pytest.approx(20 / 0.88, abs=0.5), "%")
    assert (good.verdict, poor.verdict, good.calculated) == ("pass", "fail", first.version)
    assert mill.scan(90).predictions is None

    mill.calculate("Protein_Dry", "protein", "%", based_on=first.version)
    assert mill.scan(12, 20).verdict == "fail"
    assert replay(mill, good.id).same
    with pytest.raises(ConflictError):
        mill.calculate("other", "protein", based_on=first.version)
    with mill.database.read() as connection:
        change = list_changes(connection, action="calculated.set", limit=1).items[0]
    assert [side["values"][0]["formula"] for side in (change.before, change.after)] == [
        DRY_BASIS,
        "protein",
    ]


def test_its_interval_covers_the_truth_on_simulated_samples(mill):
    mill.calculate("ratio", "protein / moisture")
    truths = np.random.default_rng(0).uniform([9, 12], [15, 28], (200, 2))
    spectra = [Spectrum(feed_scan(*each, seed=5000 + n)) for n, each in enumerate(truths)]
    found = [each.predictions["ratio"] for each in mill.measure("feed", *spectra)]
    assert np.mean([f.covers(p / m) for f, (m, p) in zip(found, truths, strict=True)]) >= 0.95
    assert np.median([each.half_width / each.value for each in found]) < 0.06


def test_what_cannot_be_calculated_has_no_value_and_cannot_pass(mill):
    mill.calculate("odd", "protein / (moisture - 12)")
    mill.calculate("mass", "protein * covariates.weight / 100")
    mill.calculate("twice", "2 * mass")
    mill.specify(limits={"twice": {"low": 0}})
    lacking = mill.scan(12)
    assert (list(lacking.predictions), lacking.verdict) == (["moisture", "protein"], "review")
    assert ["zero" in lacking.reasons[0], "weight is missing" in lacking.reasons[1]] == [True] * 2

    weighed = mill.scan(14, columns={"Weight (g)": "50"})
    assert weighed.predictions["twice"].value == pytest.approx(20, abs=0.5)
    assert (weighed.verdict, weighed.covariates) == ("pass", {"weight": 50})
    assert replay(mill, weighed.id).same
    assert mill.assess(weighed, protein=10.0).predictions["twice"].value == 10


def test_it_is_calculated_again_from_lab_values(mill):
    mill.calculate("dry", DRY_BASIS)
    mill.specify(limits={"dry": {"low": 22.5}})
    scan = mill.scan(12, 22)
    assert scan.verdict == mill.assess(scan, mill.scan(12, 22)).verdict == "pass"
    assert mill.assess(scan, protein=18.0).verdict == "fail"
    assert mill.assess(scan, protein=18.0, moisture=20.0).verdict == "pass"  # Exactly 22.5.
    assert mill.assess(scan, dry=22.4).verdict == "fail"
    assert mill.assess(mill.scan(90), protein=22.0).verdict == "review"


def test_a_formula_that_cannot_hold_is_refused_and_one_in_use_stays(mill):
    mill.calculate("dry", DRY_BASIS, "%")
    mill.calculate("twice", "2 * dry")
    for name, formula, cause in [
        ("x", "protien * 2", "protien"),
        ("x", "1 + 2", "no target"),
        ("MOISTURE", "protein", "already has"),
        ("dry", "twice / 2", "names 'twice'"),
        ("x\0", "protein", "NUL"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            mill.calculate(name, formula, "%")
    with pytest.raises(ConflictError, match="twice"):
        withdraw_calculated(mill, ANN, "feed", "dry")
    mill.specify("a", limits={"twice": {"low": 1}})
    with pytest.raises(ConflictError, match="specification of 'a'"):
        mill.calculate("twice", "20 * dry", "g/kg")
    mill.specify("a")
    for name in ("twice", "DRY"):
        left = withdraw_calculated(mill, ANN, "feed", name)
    assert (left.version, mill.scan().calculated) == (None, None)
