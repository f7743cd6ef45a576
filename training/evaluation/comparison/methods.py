"""What can be compared: every recipe, the papers' ablations of theirs, and the baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.evaluation.comparison.baselines import fit_forest, fit_svm
from training.evaluation.comparison.fitted_method import FittedMethod, Fold, on_bands
from training.recipe import IDENTITY
from training.recipe_options import recipe_options
from training.recipes import find_recipe, recipe_names
from training.selection.boss import boss_bands
from training.selection.cars import cars_bands

# A name -> the recipe, and the options that take a part of it away.
ABLATIONS: dict[str, tuple[str, Mapping[str, Any]]] = {
    "unet": ("attention-unet", {"nested": False, "attention": False}),
    "unet-attention": ("attention-unet", {"nested": False}),
    "unet-nested": ("attention-unet", {"attention": False}),
    "vtrnet": ("vtarnet", {"attention": False}),
    "spa-cnn": ("kpca-cnn", {"compression": "spa"}),
    "pca-cnn": ("kpca-cnn", {"compression": "pca"}),
}
SELECTORS: dict[str, Callable[[Dataset, int], Indices]] = {
    "pls-cars": cars_bands,
    "pls-boss": boss_bands,
}
ON_CAMM_BANDS = ("camm-cnn", "pls-camm", "svm-camm")
WITHOUT_COVARIATES = "vtarnet-no-covariates"
BASELINES = ("pls", "svm", "random-forest", "cnn")
SWEEP = (3, 5, 8, 12, 16, 20, 25, 30, 35, 40, 45, 50)


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[[Fold], FittedMethod]


@dataclass(frozen=True)
class MethodSettings:
    """`band_counts` are tried for each method on CAMM's bands, in place of the recipe's own."""

    options_file: Path | None = None
    as_published: bool = False
    band_counts: Sequence[int] = ()

    def options(self, recipe: str) -> Any:
        published = self.as_published and find_recipe(recipe).as_published is not None
        return recipe_options(recipe, self.options_file, as_published=published)


def method_names() -> list[str]:
    named = {*ABLATIONS, *SELECTORS, *ON_CAMM_BANDS, WITHOUT_COVARIATES, *BASELINES}
    return sorted({*recipe_names(), *named} - {IDENTITY})


def usual_methods(recipe: str, data: Dataset) -> list[str]:
    """The recipe or its two parts, the rows of its paper's table, and the baselines."""
    *beside, recipe = ("auto" if recipe == IDENTITY else recipe).split("+")
    rivals = [name for name, (ablated, _) in ABLATIONS.items() if ablated == recipe]
    if recipe == "camm-cnn":
        rivals += [*ON_CAMM_BANDS, *SELECTORS]
    if recipe == "vtarnet" and data.covariate_names:
        rivals.append(WITHOUT_COVARIATES)
    return list(dict.fromkeys([recipe, *beside, *rivals, *BASELINES]))


def find_methods(names: Sequence[str], settings: MethodSettings) -> list[Method]:
    """Every name and option is checked here, before any training starts."""
    if settings.band_counts and not set(names) & set(ON_CAMM_BANDS):
        raise InvalidInputError(
            "None of these methods takes a count of bands.",
            f"Add one of {', '.join(ON_CAMM_BANDS)}, or leave out --sweep and --bands.",
        )
    methods = []
    for name in dict.fromkeys(names):
        if name not in method_names():
            raise InvalidInputError(
                f"There is no method {excerpt(name)}.",
                f"The methods are: {', '.join(method_names())}.",
            )
        if name in ON_CAMM_BANDS:
            counts = settings.band_counts or [settings.options("camm-cnn").bands]
            methods += [Method(name, _on_camm_bands(name, count, settings)) for count in counts]
        else:
            methods.append(Method(name, _on_whole_spectra(name, settings)))
    return methods


def _on_whole_spectra(name: str, settings: MethodSettings) -> Callable[[Fold], FittedMethod]:
    if name == "svm":
        return lambda fold: fit_svm(fold.data, fold.run.seed)
    if name == "random-forest":
        return lambda fold: fit_forest(fold.data, fold.run.seed)
    if name in SELECTORS:
        pls, select = _recipe("pls", settings, derivatives=(0,), band="whole"), SELECTORS[name]
        return lambda fold: on_bands(
            partial(pls, fold), fold.data, select(fold.data, fold.run.seed)
        )
    if name == WITHOUT_COVARIATES:
        return partial(_without_covariates, _recipe("vtarnet", settings))
    recipe, changes = ABLATIONS.get(name, (name, {}))
    fit = _recipe(recipe, settings, **changes)
    return lambda fold: fit(fold, fold.data)


def _on_camm_bands(
    name: str, count: int, settings: MethodSettings
) -> Callable[[Fold], FittedMethod]:
    from training.recipes import camm_cnn  # Only a comparison with a network waits for torch.

    options = settings.options("camm-cnn")
    pls = _recipe("pls", settings, derivatives=(0,), band="whole") if name == "pls-camm" else None

    def fit(fold: Fold) -> FittedMethod:
        kept, _, ranking = fold.shared(
            "camm", lambda: camm_cnn.screen_and_rank(fold.data, options, fold.run)
        )
        bands = np.sort(ranking[:count])
        if name == "camm-cnn":
            return FittedMethod.of(camm_cnn.fit_on_bands(kept, bands, options, fold.run), kept)
        if pls:
            return on_bands(partial(pls, fold), kept, bands)
        return on_bands(partial(fit_svm, seed=fold.run.seed, derivatives=False), kept, bands)

    return fit


def _recipe(
    name: str, settings: MethodSettings, **changes: Any
) -> Callable[[Fold, Dataset], FittedMethod]:
    recipe, options = find_recipe(name), settings.options(name).model_copy(update=changes)
    return lambda fold, data: FittedMethod.of(recipe.fit(data, options, fold.run), data)


def _without_covariates(fit: Callable[[Fold, Dataset], FittedMethod], fold: Fold) -> FittedMethod:
    data = fold.data
    blind = fit(fold, replace(data, covariates=data.covariates[:, :0], covariate_names=()))

    def predict(spectra: Floats, covariates: Floats) -> Floats:
        return blind.predict(spectra, covariates[:, :0])

    return replace(blind, predict=predict)
