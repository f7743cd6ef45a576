"""Each paper's recipe on its measured stand-in, beside PLS and a plain CNN on the same split.

python -m benchmarks.methods [--data ../shared/data] [--seeds 3] [--recipe NAME]
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from training.data.dataset import Dataset, Target
from training.data.loading import load_dataset, load_with_test
from training.data.splits import grouped_folds
from training.data.table_layout import Layout
from training.evaluation.figures_of_merit import target_metrics
from training.recipe import Fit, Run, cross_predict
from training.recipes import camm_cnn, find_recipe
from training.train import train

Method = Callable[..., Fit]  # (data, run=) -> Fit
Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    """Without a `test` table, every method is scored on the same five grouped folds."""

    recipe: str
    name: str
    figures: tuple[str, ...]
    data: Dataset
    test: Dataset | None = None

    def score(self, method: Method, seed: int = 0) -> Figures:
        def fit(data: Dataset):
            return method(data, run=Run(seed, validate=False)).predict

        if self.test is None:
            held_out = cross_predict(fit, self.data, grouped_folds(self.data, 5, seed=0))
            return target_metrics(self.data.target, held_out)
        predicted = fit(self.data)(self.test.spectra, self.test.covariates)
        return target_metrics(self.test.target, predicted)


def cases(folder: Path) -> Iterator[Case]:
    def split(name: str, target: str, **layout) -> tuple[Dataset, Dataset | None]:
        training, test = folder / name / "train.csv", folder / name / "test.csv"
        return load_with_test(training, Layout([target], **layout), test=test)[:2]

    accuracy, error = ("accuracy",), ("r2", "rpd", "rmse")
    textiles = split("textile-fibres", "fibre", group="fabric")
    yield Case("attention-unet", "textile-fibres", accuracy, *textiles)
    powders = split("powders", "substance", group="operator")
    yield Case("camm-cnn", "powders", accuracy, *powders)
    leaves = split("leaf-powder", "reference", group="leaf")
    yield Case("cnnr", "leaf-powder", ("r", "mre", "rmse"), *leaves)
    mixtures = partial(split, "mixtures-temperature", "ethanol", group="mixture")
    yield Case("vtarnet", "ethanol, temperature", error, *mixtures(covariates=["temperature"]))
    yield Case("vtarnet", "ethanol, no temperature", error, *mixtures())
    yield Case("kpca-cnn", "powders", accuracy, *powders)
    yield Case("kpca-cnn", "forages", accuracy, *split("forages", "forage_type"))
    for name, wood in woods(folder):
        yield Case("kpca-cnn", name, accuracy if wood.target.classes else ("rmse",), wood)


def woods(folder: Path) -> Iterator[tuple[str, Dataset]]:
    aspen = folder / "wood-aspen-poplar"
    for name, column in (("species", "SpeciesID"), ("moisture", "MC")):
        layout = {"references": aspen / "refData.csv", "targets": [column], "group": "SampleID"}
        yield f"aspen-poplar, {name}", load_dataset(aspen / "PHAZIRspectra.csv", **layout)[0]

    paulownia = folder / "wood-paulownia"
    drying = load_dataset(
        paulownia / "spectra.csv", references=paulownia / "prop.csv", targets=["mc"]
    )[0]
    # One specimen of each species was scanned as it dried, so ten stages stand for samples.
    kiri = np.array([name.startswith("Kiri") for name in drying.sample_ids])
    scan = np.where(kiri, kiri.cumsum(), (~kiri).cumsum()) - 1
    drying = replace(drying, groups=10 * scan // (scan.max() + 1))
    species = Target("species", kiri.astype(float), ("Aga", "Kiri"))
    yield "paulownia, species", replace(drying, targets=(species,))
    yield "paulownia, moisture", drying


def method(name: str, *, published: bool = False) -> Method:
    recipe = find_recipe(name)
    return partial(recipe.fit, options=recipe.as_published if published else recipe.defaults)


def on_even_bands(data: Dataset, run: Run) -> Fit:
    options = camm_cnn.RECIPE.defaults
    bands = np.linspace(0, len(data.axis) - 1, options.bands).round().astype(np.intp)
    return camm_cnn.fit_on_bands(data, bands, options, run)


def rows(case: Case, seeds: int) -> Iterator[list[str]]:
    """The first figure of a case with a test table is that of the exported graph."""
    started = time.process_time()
    stored = train(case.data, case.recipe, test=case.test).manifest.targets[0]
    seconds = time.process_time() - started
    runs = [stored.test_metrics or case.score(method(case.recipe))]
    runs += [case.score(method(case.recipe), seed) for seed in range(1, seeds)]
    rivals = [method("pls"), method("cnn"), method(case.recipe, published=True)]
    others = [case.score(rival) for rival in rivals]
    for figure in case.figures:
        values = [run[figure] for run in runs]
        yield [
            case.recipe,
            case.name,
            figure,
            f"{values[0]:.4f}",
            f"{min(values):.4f}-{max(values):.4f}",
            *(f"{other.get(figure, np.nan):.4f}" for other in others),
            f"{seconds:.0f}",
        ]
    if case.recipe == "camm-cnn":
        even = case.score(on_even_bands)["accuracy"]
        yield ["its CNN on evenly spaced bands", case.name, "accuracy", f"{even:.4f}"]


def main(data: Path = Path("../shared/data"), seeds: int = 3, recipe: str | None = None) -> None:
    chosen = (case for case in cases(data) if recipe in (None, case.recipe))
    headers = ["Recipe", "Data", "Figure", "Seed 0", f"{seeds} seeds", "PLS", "Plain CNN"]
    table = [row for case in chosen for row in rows(case, seeds)]
    print_table([*headers, "As published", "CPU s"], table)


if __name__ == "__main__":
    typer.run(main)
