"""From spectra to results: align, correct, infer, judge. Nothing here waits or stores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from app.errors import InvalidInputError
from app.imaging.cube_result import CubeResult
from app.models.graph import Outputs
from app.models.model import Model
from app.models.result import Result
from app.models.sentences import sentence
from app.models.targets import IdentityPrediction, IdentityTarget, half_width_output
from app.prediction.correction import Correction, Versioned
from app.prediction.rules import NO_RULES, OpenDrift, TaskRules
from app.prediction.verdicts import Criteria
from app.spectra.spectrum import Floats, Spectrum


@dataclass(slots=True)
class Group:
    """The rows of a request that share an instrument and a product, and the rules for them."""

    rows: list[int]
    correction: Versioned[Correction] | None
    doubt: str | None
    drift: Versioned[OpenDrift] | None
    criteria: Criteria | None


@dataclass(slots=True)
class Job:
    """One request's spectra, ready for the graph. `claims` are columns of a library's output."""

    spectra: Sequence[Spectrum]
    rules: TaskRules
    values: Floats
    covariates: Floats
    groups: Sequence[Group]
    claims: Sequence[int | None]


def predict(model: Model, spectra: Sequence[Spectrum], rules: TaskRules = NO_RULES) -> list[Result]:
    return evaluate(model, [prepare(model, spectra, rules)])[0]


def with_column_covariates(spectrum: Spectrum, model: Model) -> Spectrum:
    """A table's other columns are not stored, so those that the model reads become covariates."""
    if not (spectrum.columns and (names := model.aligner.covariate_names)):
        return spectrum
    read = dict(zip(names, model.aligner.covariates(spectrum), strict=True))
    return replace(spectrum, covariates={**spectrum.covariates, **read})


def prepare(model: Model, spectra: Sequence[Spectrum], rules: TaskRules) -> Job:
    """Align and correct the spectra. Any refusal is raised here, before they join a batch."""
    values, covariates = model.aligner(spectra)
    if rules is NO_RULES and model.library is None:
        return Job(spectra, rules, values, covariates, (), ())
    groups = _groups(model, spectra, rules)
    for group in groups:
        if group.correction and group.correction.rule.transfer:
            with np.errstate(all="ignore"):  # What overflows is rejected as not finite.
                values[group.rows] = group.correction.rule.before(values[group.rows])
    claims = list(_claims(model.library, spectra)) if model.library else ()
    return Job(spectra, rules, values, covariates, groups, claims)


def evaluate(model: Model, jobs: Sequence[Job]) -> list[list[Result]]:
    """Each job's results, from one run of the graph."""
    if len(jobs) == 1:
        values, covariates = jobs[0].values, jobs[0].covariates
    else:
        values = np.concatenate([job.values for job in jobs])
        covariates = np.concatenate([job.covariates for job in jobs])
    outputs = model.run(values, covariates)

    start = 0
    for job in jobs:
        for group in job.groups:
            _adjust(outputs, start, group)
        start += len(job.spectra)
    judged = model.judge(outputs, covariates)

    start, answers = 0, []
    for job in jobs:
        results = judged[start : start + len(job.spectra)]
        for spectrum, result in zip(job.spectra, results, strict=True):
            result.sample_id = spectrum.sample_id
        if model.library:
            _name_claims(model.library, job.claims, results, outputs[model.library.name][start:])
        for group in job.groups:
            for row in group.rows:
                _conclude(results[row], job.spectra[row], group, job.rules)
        start += len(results)
        answers.append(results)
    return answers


def conclude_cube(model: Model, rules: TaskRules, description: Spectrum, cube: CubeResult) -> None:
    """Apply the task's rules to the analysis of a cube."""
    (group,) = _groups(model, [description], rules)
    cube.sample_id = description.sample_id
    if group.doubt or (group.correction and not group.correction.rule.changes_nothing):
        cube.doubt(sentence("uncorrected_cube"))
    _note_drift(cube, group.drift)
    rules.criteria(model, description.product).judge_cube(cube)


def _groups(model: Model, spectra: Sequence[Spectrum], rules: TaskRules) -> list[Group]:
    rows: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
    for row, spectrum in enumerate(spectra):
        rows[spectrum.instrument_id, spectrum.product].append(row)
    sha256, instruments = model.identity.sha256, rules.instruments
    has_instruments, is_judged = bool(instruments), rules.is_specified or model.library
    return [
        Group(
            own,
            instruments.correction(sha256, instrument) if has_instruments else None,
            instruments.doubt(sha256, instrument) if has_instruments else None,
            rules.drift(model, instrument) if rules.drifts else None,
            rules.criteria(model, product) if is_judged else None,
        )
        for (instrument, product), own in rows.items()
    ]


def _claims(library: IdentityTarget, spectra: Sequence[Spectrum]) -> Iterator[int | None]:
    """A library of one material needs no claim."""
    unclaimed = 0 if len(library.materials) == 1 else None
    for index, spectrum in enumerate(spectra):
        try:
            yield library.position(spectrum.claimed) if spectrum.claimed else unclaimed
        except InvalidInputError as error:
            raise error.in_spectrum(index, len(spectra), spectrum.sample_id) from error


def _adjust(outputs: Outputs, start: int, group: Group) -> None:
    """Apply the instrument's correction, the product's bias and the allowance for drift."""
    correction = group.correction and not group.correction.rule.changes_nothing
    bias = group.criteria.bias if group.criteria else {}
    if not (correction or bias or group.drift):
        return
    rows = start + np.array(group.rows)
    with np.errstate(all="ignore"):
        if group.correction and correction:
            own = {name: output[rows] for name, output in outputs.items()}
            for name, output in group.correction.rule.after(own).items():
                outputs[name][rows] = output
        for target, added in bias.items():
            outputs[target][rows] += added
        for target, offset in group.drift.rule.offsets.items() if group.drift else ():
            outputs[half_width_output(target)][rows] += abs(offset)


def _name_claims(
    library: IdentityTarget, claims: Sequence[int | None], results: list[Result], distances: Floats
) -> None:
    for claim, result, row in zip(claims, results, distances, strict=False):
        prediction = result.predictions and result.predictions[library.name]
        if claim is not None and isinstance(prediction, IdentityPrediction):
            library.claim(prediction, claim, row)


def _conclude(result: Result, spectrum: Spectrum, group: Group, rules: TaskRules) -> None:
    if group.correction:
        result.correction = group.correction.version
    if group.doubt:
        result.doubt(group.doubt)
    if group.drift:
        _note_drift(result, group.drift)
    if calculated := rules.calculated:
        result.calculated = calculated.version
        if covariates := calculated.rule.covariates_of(spectrum):
            result.covariates = covariates
        if result.predictions:
            result.reasons += calculated.rule.add_to(result.predictions, covariates)
    if group.criteria:
        group.criteria.judge(result, spectrum)


def _note_drift(result: Result, drift: Versioned[OpenDrift] | None) -> None:
    if drift:
        result.drift = drift.version
        result.doubt(sentence("drift", alarm=drift.rule.alarm))
