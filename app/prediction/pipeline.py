"""From spectra to results: align, correct, infer, judge. Nothing here waits or stores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import excerpt
from app.models.graph import Outputs
from app.models.model import Model
from app.models.result import Result
from app.models.sentences import sentence
from app.prediction.correction import Correction
from app.prediction.rules import NO_RULES, TaskRules, Versioned
from app.spectra.spectrum import Floats, Indices, Spectrum


@dataclass(slots=True)
class Job:
    """One request's spectra, ready for the graph. `corrected` says which rows were changed how."""

    spectra: Sequence[Spectrum]
    rules: TaskRules
    values: Floats
    covariates: Floats
    corrected: list[tuple[Indices, Versioned[Correction]]]


def predict(model: Model, spectra: Sequence[Spectrum], rules: TaskRules = NO_RULES) -> list[Result]:
    return evaluate(model, [prepare(model, spectra, rules)])[0]


def prepare(model: Model, spectra: Sequence[Spectrum], rules: TaskRules) -> Job:
    """Align and correct the spectra. Any refusal is raised here, before they join a batch."""
    values, covariates = model.aligner(spectra)
    corrected = []
    if rules.corrections:
        by_instrument = defaultdict(list)
        for row, spectrum in enumerate(spectra):
            by_instrument[spectrum.instrument_id or ""].append(row)
        for instrument, rows in by_instrument.items():
            if correction := rules.corrections.get((model.identity.sha256, instrument)):
                with np.errstate(all="ignore"):  # What overflows is rejected as not finite.
                    values[rows] = correction.rule.before(values[rows])
                corrected.append((np.array(rows), correction))
    return Job(spectra, rules, values, covariates, corrected)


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
        for rows, correction in job.corrected:
            _correct(outputs, start + rows, correction.rule)
        start += len(job.spectra)
    judged = iter(model.judge(outputs, covariates))
    return [_conclude(model, job, [next(judged) for _ in job.spectra]) for job in jobs]


def _correct(outputs: Outputs, rows: Indices, correction: Correction) -> None:
    with np.errstate(all="ignore"):
        adjusted = correction.after({name: output[rows] for name, output in outputs.items()})
        for name, output in adjusted.items():
            outputs[name][rows] = output


def _conclude(model: Model, job: Job, results: list[Result]) -> list[Result]:
    if job.rules.corrections:
        for rows, correction in job.corrected:
            for row in rows:
                results[row].correction = correction.version
        for spectrum, result in zip(job.spectra, results, strict=True):
            if result.correction is None:
                result.doubt(_uncorrected(spectrum.instrument_id))
    return give_verdicts(model, job.rules, job.spectra, results)


def conclude_cube(model: Model, rules: TaskRules, description: Spectrum, result: Result) -> None:
    """Apply the task's rules to the analysis of a cube."""
    if rules.corrections:
        result.doubt(sentence("uncorrected_cube"))
    give_verdicts(model, rules, [description], [result])


def give_verdicts(
    model: Model, rules: TaskRules, spectra: Sequence[Spectrum], results: list[Result]
) -> list[Result]:
    for spectrum, result in zip(spectra, results, strict=True):
        result.sample_id = spectrum.sample_id
    if specification := rules.specification:
        decides = model.manifest.decides
        for result in results:
            result.specification = specification.version
            result.verdict = specification.rule.verdict(result) if decides else "review"
    return results


def _uncorrected(instrument_id: str | None) -> str:
    if instrument_id:
        return sentence("uncorrected", instrument=excerpt(instrument_id))
    return sentence("no_instrument")
