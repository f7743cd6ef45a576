"""CAMM-CNN, the starch paper's classifier on a few bands chosen by channel attention."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.networks.camm import CammOptions, camm_ranking
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network, without
from training.networks.network_options import NetworkOptions, unaided
from training.networks.small_cnns import band_cnn
from training.recipe import Fit, Recipe, Run
from training.selection.class_outliers import isolation_outliers
from training.selection.treatment_search import TreatmentOptions, search_treatments


class CammCnnOptions(NetworkOptions):
    screen: bool = True
    outlier_score: float = Field(default=0.6, gt=0, le=1)
    bands: int = Field(default=35, ge=1)
    camm: CammOptions = CammOptions()
    # Cross-validation picks one. SNV here is over the selected bands alone.
    snv: tuple[bool, ...] = Field(default=(False, True), min_length=1)


def calibrate(data: Dataset, options: CammCnnOptions, run: Run) -> Fit:
    kept, outliers, ranking = screen_and_rank(data, options, run.part(0, 2, "weighing bands"))
    fit = fit_on_bands(kept, np.sort(ranking[: options.bands]), options, run.part(1, 2))
    return replace(fit, summary=f"CAMM-{fit.summary}", removed=outliers)


def screen_and_rank(
    data: Dataset, options: CammCnnOptions, run: Run
) -> tuple[Dataset, Mapping[int, str], Indices]:
    """The scans that are kept, the rows that are not, and the bands from best to worst."""
    outliers = isolation_outliers(data, run.seed, options.outlier_score) if options.screen else {}
    kept = without(data, outliers)
    return kept, outliers, camm_ranking(kept, run, options.camm)


def fit_on_bands(data: Dataset, bands: Indices, options: CammCnnOptions, run: Run) -> Fit:
    """The CNN alone. Its predictor takes whole spectra, but reads only these bands."""
    selected = replace(data, spectra=data.spectra[:, bands], axis=data.axis[bands])
    choices = TreatmentOptions(derivatives=(0,), snv=options.snv, max_points=None)
    treat = search_treatments(selected, choices, run.seed)[0].treatment
    fit = fit_network(data, lambda spectra: treat(spectra[:, bands]), band_cnn, options, run)
    summary = f"CNN of {fit.summary} on {len(bands)} bands" + ", SNV" * bool(treat.snv)
    return replace(fit, summary=summary, bands=bands, pixelwise=True)


RECIPE = Recipe(
    summary="Isolation-forest screening, bands chosen by channel attention, then a light CNN",
    fit=validated(calibrate),
    defaults=CammCnnOptions(max_steps=1000, batch_size=64),
    as_published=CammCnnOptions(
        **unaided(
            outlier_score=0.5,
            camm=CammOptions(epochs=100, max_steps=None, schedule="constant", learning_rate=0.001),
            snv=(False,),
            learning_rate=0.001,
            epochs=100,
            split="random",
        )
    ),
)
