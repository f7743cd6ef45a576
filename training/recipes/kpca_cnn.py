"""Kernel PCA and a multi-kernel CNN, the wood grader of the guzheng paper."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from training.data.dataset import Dataset
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network
from training.networks.network_options import TreatedNetworkOptions, unaided
from training.networks.small_cnns import multi_kernel_cnn
from training.preprocessing import Step
from training.recipe import Fit, Recipe, Run
from training.selection.kernel_pca import KernelPca
from training.selection.pca import Pca
from training.selection.spa import spa_bands
from training.selection.treatment_search import search_treatments


class KpcaCnnOptions(TreatedNetworkOptions):
    compression: Literal["kernel-pca", "pca", "spa"] = "kernel-pca"
    components: int = Field(default=30, ge=1)
    # Left out, it is one over the mean squared distance between spectra.
    gamma: float | None = Field(default=None, gt=0)


def calibrate(data: Dataset, options: KpcaCnnOptions, run: Run) -> Fit:
    derivative = search_treatments(data, options, run.seed)[0]
    treated = replace(data, spectra=derivative(data.spectra))
    compress, features = _compression(treated, options, run.seed)
    fit = fit_network(data, lambda x: compress(derivative(x)), multi_kernel_cnn, options, run)
    summary = f"Multi-kernel CNN of {fit.summary} on {features} of {derivative.describe(data)}"
    return replace(fit, summary=summary)


def _compression(data: Dataset, options: KpcaCnnOptions, seed: int) -> tuple[Step, str]:
    if options.compression == "spa":
        bands = spa_bands(data, seed)
        return (lambda spectra: spectra[:, bands]), f"{len(bands)} SPA bands"
    if options.compression == "pca":
        return Pca.fit(data.spectra, options.components), "principal components"
    kernel_pca = KernelPca.fit(data.spectra, options.components, options.gamma, seed=seed)
    # A fixed gamma may not suit the spectra's scale, and float32 then loses the last components.
    step = (lambda x: kernel_pca(x.astype(np.float64))) if options.gamma else kernel_pca
    return step, "kernel principal components"


RECIPE = Recipe(
    summary="A derivative, kernel PCA, then a CNN with kernels of several widths",
    fit=validated(calibrate),
    defaults=KpcaCnnOptions(max_points=256, learning_rate=1e-3, declutter=False),
    as_published=KpcaCnnOptions(
        **unaided(
            derivatives=(1,),
            windows=(11,),
            snv=(False,),
            max_points=512,
            gamma=10,
            learning_rate=0.01,
            schedule="decay",
            l2=1e-4,
            epochs=50,
            early_stopping=0.2,
            patience=10,
            split="random",
        )
    ),
)
