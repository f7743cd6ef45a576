import pytest

from app.imaging.cube_result import (
    AdulterantTest,
    Adulteration,
    CubeResult,
    CubeSummary,
    PixelCounts,
)
from app.models.manifest import Manifest
from app.models.targets import ClassTarget
from app.prediction.calculated import NO_CALCULATIONS
from app.prediction.correction import Versioned
from app.prediction.specification import StoredSpecification
from app.prediction.verdicts import Criteria

STARCH = ClassTarget(
    name="starch", classes=["lotus", "potato", "corn"], plausible_above=0.1, pure_class="lotus"
)


def verdict(finding, potato=0.0, corn=0.0, *, status="ok", trained_on="measured", **specified):
    """Of 40,000 pixels. A quarter of an adulterant's pixels go unnamed."""
    shares = {"potato": potato, "corn": corn}
    tests = {name: AdulterantTest(share, 0.0006, 0.0008) for name, share in shares.items()}
    found = [name for name, share in shares.items() if share and finding == "adulterated"]
    cube = CubeResult(
        model=None,
        status=status,
        reasons=[],
        predictions=None,
        diagnostics={},
        target="starch",
        fractions={"lotus": 1 - potato - corn, **shares},
        unknown_fraction=0,
        masked_fraction=0,
        adulteration=Adulteration(finding, "lotus", found, "", tests),
        pixels=PixelCounts(40_000, 0, 0),
        cube=CubeSummary(200, 200, 100, True),
        legend={},
    )
    manifest = Manifest.model_construct(
        sha256="", targets=[STARCH], trained_on=trained_on, fit_for_use=True
    )
    specification = Versioned(1, StoredSpecification(**specified)) if specified else None
    Criteria(manifest, NO_CALCULATIONS, specification).judge_cube(cube)
    return cube.verdict


@pytest.mark.parametrize("specified", [{}, {"classes": {"starch": ["lotus"]}}])
def test_the_finding_decides_for_a_sound_cube_and_a_measured_model(specified):
    assert verdict("not_detected", **specified) == "pass"
    assert verdict("adulterated", 0.02, **specified) == "fail"
    assert verdict("inconclusive", **specified) == "review"
    assert verdict("not_detected", status="suspect", **specified) == "review"
    assert verdict("adulterated", 0.02, trained_on="simulated", **specified) == "review"


def test_a_limit_allows_only_its_own_adulterant_and_counts_the_pixels_that_go_unnamed():
    some_potato = {"shares": {"potato": {"high": 0.05}}}
    found = [verdict("adulterated", share, **some_potato) for share in (0.02, 0.045, 0.06)]
    assert found == ["pass", "review", "fail"]
    assert verdict("adulterated", 0.02, corn=0.01, **some_potato) == "fail"
    nearly_pure = {"shares": {"lotus": {"low": 0.95}}}
    found = [verdict("adulterated", share, 0.01, **nearly_pure) for share in (0.01, 0.035, 0.06)]
    assert found == ["pass", "review", "fail"]


def test_a_clean_cube_does_not_pass_limits_that_it_cannot_check():
    assert verdict("not_detected", limits={"moisture": {"high": 14}}) == "review"
    assert verdict("not_detected", classes={"starch": ["potato"]}) == "review"
