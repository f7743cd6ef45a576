"""Verdicts: whether a result, a cube or a sample with its lab values meets what is asked of it."""

from collections.abc import Collection, Iterable, Mapping

from app.errors import excerpt
from app.imaging.cube_result import CubeResult
from app.models.manifest import Manifest
from app.models.result import LinkedResult, Result
from app.models.sentences import sentence
from app.models.targets import IdentityPrediction, Prediction, Target, Verdict
from app.prediction.calculated import Calculations, units_differ
from app.prediction.correction import Versioned
from app.prediction.specification import StoredSpecification
from app.spectra.spectrum import Spectrum


def worst_verdict(verdicts: Iterable[Verdict | None]) -> Verdict | None:
    """One failure fails. Anything but all passes, or all None, is `review`."""
    found = set(verdicts)
    if "fail" in found:
        return "fail"
    return "review" if len(found) > 1 else next(iter(found), None)


def link(identity: Result, quantified: LinkedResult) -> None:
    """Attach a routed calibration's result. The identity's verdict becomes the worse of the two."""
    identity.linked = quantified
    identity.verdict = worst_verdict(filter(None, [identity.verdict, quantified.result.verdict]))


class Criteria:
    """What one product's results under one model are judged by.

    `objection` is a sentence that says why none of them can pass, such as an unknown product.
    """

    def __init__(
        self,
        manifest: Manifest,
        calculations: Calculations,
        versioned: Versioned[StoredSpecification] | None = None,
        *,
        objection: str | None = None,
    ) -> None:
        specification = versioned.rule if versioned else None
        self._version = versioned.version if versioned else None
        self._manifest = manifest
        self._calculations = calculations
        self._specification = specification
        self._specified = specification.targets if specification else []
        self._library = manifest.identity_target
        self.objection = objection
        self.bias: Mapping[str, float] = {}
        # For each target whose predictions decide nothing, why not.
        self._untrusted = {
            target.name: _why_untrusted(manifest, target)
            for target in manifest.targets
            if not manifest.decides_on(target)
        }
        # The same for limits that cannot be applied, to lab values either.
        self._unusable: dict[str, str] = {}
        if specification:
            self._check(specification)
        self._doubtful = calculations.with_dependents(self._untrusted)

    def judge(self, result: Result, spectrum: Spectrum) -> None:
        """Set the result's verdict, and add the reasons for a `review`."""
        self._mark(result)
        if spectrum.stream and not self.objection:
            return  # A stream is judged by its averages.
        verdicts = self.verdicts(result.predictions or {}, ok=result.status == "ok")
        if self._library and (spectrum.claimed or len(self._library.materials) == 1):
            verdicts.setdefault(self._library.name, "review")  # A rejected scan has no prediction.
        result.verdict = self.overall(verdicts)
        if result.verdict == "review":
            result.reasons = [*result.reasons, *self.reasons(verdicts)]

    def verdicts(
        self, predictions: Mapping[str, Prediction], *, ok: bool, lab: Collection[str] = ()
    ) -> dict[str, Verdict]:
        """Each judged target's verdict. Those in `lab` are lab values, which need no `ok`."""
        doubtful = self._doubtful
        if lab or not ok:
            untrusted = self._untrusted if ok else [each.name for each in self._manifest.targets]
            doubtful = self._calculations.with_dependents(untrusted, known=lab)
        found: dict[str, Verdict] = {}
        if specification := self._specification:
            for name in self._specified:
                if name in doubtful or name in self._unusable:
                    found[name] = "review"
                else:
                    found[name] = specification.target_verdict(name, predictions.get(name))
        identity = predictions.get(name := self._library.name) if self._library else None
        if isinstance(identity, IdentityPrediction) and identity.claimed is not None:
            claim = "review" if name in doubtful else identity.verdict([identity.claimed])
            found[name] = worst_verdict([claim, found.get(name, claim)]) or claim
        return found

    def overall(self, verdicts: Mapping[str, Verdict]) -> Verdict | None:
        """None where there is nothing to judge by."""
        if self.objection or (self._specification and not self._specified):
            return worst_verdict([*verdicts.values(), "review"])
        return worst_verdict(verdicts.values())

    def reasons(self, verdicts: Mapping[str, Verdict], lab: Collection[str] = ()) -> list[str]:
        """Why there is no pass, where neither the status nor an interval shows it."""
        undecided = {name for name, verdict in verdicts.items() if verdict == "review"}
        reasons = [self.objection] if self.objection else []
        if self._specification and not self._specified:
            reasons.append(sentence("shares_only"))
        reasons += [reason for name, reason in self._unusable.items() if name in undecided]
        reasons += [
            reason
            for name, reason in self._untrusted.items()
            if undecided & self._calculations.with_dependents([name], known=lab)
        ]
        return list(dict.fromkeys(reasons))

    def judge_cube(self, cube: CubeResult) -> None:
        """Set a cube's verdict, from its adulteration finding and the limits on its shares."""
        self._mark(cube)
        specification = self._specification
        shares = specification.shares if specification else {}
        verdicts: list[Verdict] = [
            limits.verdict(cube.share_interval(name)) if name in cube.fractions else "review"
            for name, limits in shares.items()
        ]
        allowed = specification.classes.get(cube.target, []) if specification else []
        if found := cube.adulteration:
            # A limit takes the place of the finding: its own class's, or the pure class's for all.
            floor = found.pure_class in shares and shares[found.pure_class].low is not None
            capped = [name for name, limits in shares.items() if limits.high is not None]
            if not floor and set(found.adulterants).difference(capped, allowed):
                verdicts.append("fail")
            verdicts.append("review" if found.finding == "inconclusive" else "pass")
        reasons = [self.objection] if self.objection else []
        is_covered = found and found.pure_class in allowed and self._specified == [cube.target]
        if specification and not shares and not is_covered:
            reasons.append(sentence("no_shares"))
        verdict = worst_verdict([*verdicts, "review"] if reasons else verdicts)
        if verdict and (cube.status != "ok" or cube.target in self._untrusted):
            verdict = "review"
        cube.verdict = verdict
        if verdict == "review":
            cube.reasons = [*cube.reasons, *reasons]

    def _mark(self, result: Result) -> None:
        result.specification = self._version
        if self.objection:
            result.unknown_product = True

    def _check(self, specification: StoredSpecification) -> None:
        """Find what the specification asks that this model cannot give."""
        units = {each.name: each.unit for each in self._calculations.values}
        units |= {each.name: each.unit for each in self._manifest.targets}
        for name in self._specified:
            if name not in units:
                self._unusable[name] = sentence("not_predicted", name=name)
            elif units_differ(units[name], specification.units.get(name)):
                self._unusable[name] = sentence(
                    "other_unit", name=name, stated=specification.units[name], unit=units[name]
                )
        if specification.bias_sha256 == self._manifest.sha256:
            self.bias = specification.bias
        else:
            product = excerpt(specification.product)
            for name in specification.bias:
                self._untrusted.setdefault(
                    name,
                    sentence(
                        "stale_bias", product=product, name=name, version=specification.bias_version
                    ),
                )


def _why_untrusted(manifest: Manifest, target: Target) -> str:
    if manifest.trained_on == "simulated":
        return sentence("simulated_verdict")
    return sentence("unfit_model" if target.fit_for_use is None else "unfit", name=target.name)
