"""From a Dataset to a Calibration: screen the scans, fit the recipe, add checks and intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.errors import InvalidInputError
from app.models.pixel_manifest import PIXEL_FILE
from training.calibration import Calibration, ScanChecks, TrainingRecord, finish
from training.data.dataset import Dataset
from training.data.trainability import check_trainable
from training.evaluation.fitness import LabCriteria
from training.extension import conformed
from training.identity.library import SoundScan
from training.imaging.pixel_training import train_pixel_graph
from training.recipe import IDENTITY, Fit, Options, Run
from training.recipes import find_recipe, fit_targets
from training.report.sections import domain_section
from training.targets import validate
from training.targets.identity import ValidatedLibrary
from training.trust import fit_domain
from training.trust.off_scale import without_off_scale
from training.trust.spectral_drift import fit_drift_reference

# The checks, the export and the report take about this much of a time budget.
FINISHING_SECONDS = 1.5
FINISHING_SECONDS_A_MILLION_VALUES = 1.0
FINISHING_SECONDS_A_TARGET = 0.3
FINISHING_SHARE = 0.05

__all__ = ["Calibration", "build_calibration", "train"]

DEFAULT_RUN, NO_OPTIONS, NO_CRITERIA = Run(), Options(), LabCriteria()


def train(
    data: Dataset,
    recipe_name: str,
    *,
    options: Options | None = None,
    run: Run = DEFAULT_RUN,
    test: Dataset | None = None,
    notes: Sequence[str] = (),
    criteria: LabCriteria = NO_CRITERIA,
    excluded: Mapping[str, str] = {},
    extends: str | None = None,
) -> Calibration:
    """`test` is only scored, once the graph is final. The last keywords go on record."""
    data = data.as_served()
    # A library's materials differ in scale, and each must be fitted the same whatever joins it.
    library = recipe_name == IDENTITY
    data, off_scale = (_as_library(data), []) if library else without_off_scale(data)
    check_trainable(data)
    recipe = find_recipe(recipe_name)
    options = options or recipe.defaults
    record = TrainingRecord(recipe_name, options, run.seed, notes, excluded, off_scale, extends)
    fits = fit_targets(recipe, data, options, _for_fitting(run, data))
    if library:
        return _finish_library(data, fits[data.target.name], record, test)
    return _add_checks(data, fits, record, run, test, criteria)


def build_calibration(
    data: Dataset,
    fits: Mapping[str, Fit],
    *,
    recipe: str,
    options: Options = NO_OPTIONS,
    run: Run = DEFAULT_RUN,
    test: Dataset | None = None,
    notes: Sequence[str] = (),
    criteria: LabCriteria = NO_CRITERIA,
) -> Calibration:
    """A calibration of fits that were made elsewhere. Each is for `data.for_target`."""
    return _add_checks(
        data, fits, TrainingRecord(recipe, options, run.seed, notes), run, test, criteria
    )


def _as_library(data: Dataset) -> Dataset:
    if len(data.targets) != 1 or not data.target.classes or data.covariate_names:
        raise InvalidInputError(
            "A library has one target, which names the materials, and no covariates.",
            "Name only that column.",
            code="library_target",
        )
    return data.for_target(replace(data.target, library=True))


def _finish_library(
    data: Dataset, fit: Fit, record: TrainingRecord, test: Dataset | None
) -> Calibration:
    """Its checks only find broken scans, since a foreign material is an answer, not a fault."""
    library, sound = ValidatedLibrary(data, fit, record.seed), SoundScan.fit(data.spectra)
    own = library.held_out[np.arange(len(data)), data.target.labels, None]
    checks = ScanChecks(list(sound.checks), sound, own, ())
    return finish(data, [library], checks, record, test and conformed(test, data))


def _for_fitting(run: Run, data: Dataset) -> Run:
    """`run` without the time that finishing takes."""
    if (budget := run.time_budget) is not None:
        finishing = FINISHING_SECONDS + FINISHING_SECONDS_A_MILLION_VALUES * data.spectra.size / 1e6
        finishing += FINISHING_SECONDS_A_TARGET * len(data.targets)
        budget = max(budget * (1 - FINISHING_SHARE) - finishing, budget / 4)
    return replace(run, validate=True, time_budget=budget)


def _add_checks(
    data: Dataset,
    fits: Mapping[str, Fit],
    record: TrainingRecord,
    run: Run,
    test: Dataset | None,
    criteria: LabCriteria,
) -> Calibration:
    run.progress("fitting the checks and intervals", 0, 2)
    domain, statistics = fit_domain(data, run.seed)
    targets, checks = validate(data, fits, domain, statistics, criteria, run.seed)
    section = domain_section(data, domain, statistics, test)
    scan_checks = ScanChecks(checks.checks, checks, statistics.scores, section)

    drift = fit_drift_reference(
        data,
        {name: fit.predict for name, fit in fits.items()},
        {each.name: each.metrics["half_width"] for each in targets if "half_width" in each.metrics},
        run.seed,
    )

    run.progress("exporting", 1, 2)
    pixel, graphs = None, {}
    if pixel_graph := train_pixel_graph(data, fits, run.seed):
        pixel, graphs[PIXEL_FILE] = pixel_graph
    return finish(
        data, targets, scan_checks, record, test, other_graphs=graphs, pixel=pixel, drift=drift
    )
