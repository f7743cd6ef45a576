"""The recipe auto on public test sets, through the exported graph, beside the published figures.

python -m benchmarks.accuracy [--data ../shared/data] [--seeds 3] [--unpublished] [--only FOLDER]
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from app.models.graph import Graph
from app.models.manifest import MODEL_FILE
from training.data.dataset import Dataset
from training.data.loading import load_with_test
from training.data.table_layout import Layout
from training.export import run_graph
from training.recipe import Run
from training.recipes import find_recipe, fit_targets
from training.train import train

RESAMPLES = 10_000


@dataclass(frozen=True)
class Case:
    """`best` is published for the same split: RMSEP, or accuracy for classes.

    `peer` is the RMSEP of AOM-Ridge's blender (nirs4all-aom 0.10.4), where it was measured.
    """

    folder: str
    target: str
    best: float | None = None
    peer: float | None = None
    group: str | None = None
    covariates: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.folder}, {self.target}"

    def load(self, folder: Path) -> tuple[Dataset, Dataset]:
        layout, files = Layout([self.target], self.group, self.covariates), folder / self.folder
        return load_with_test(files / "train.csv", layout, test=files / "test.csv")[:2]


PUBLISHED = (
    Case("diesel-bp50", "bp50", 2.49),
    Case("tecator", "fat", 0.36),
    Case("tablets-idrc2002", "assay", 4.60),
    Case("nirsoil", "Ciso", 0.451),
    Case("nirsoil", "CEC", 3.31),
    Case("wheat-kernels", "protein", 0.425, peer=0.608),
    Case("forages", "forage_type", 0.920),
    Case("corn-oil", "oil", 0.0174),
    Case("corn-starch", "starch", 0.0640),
)
UNPUBLISHED = (
    Case("biscuit-dough", "fat", peer=0.356),
    Case("biscuit-dough", "sucrose", peer=1.153),
    Case("cassava-roots", "dry_matter", peer=1.467),
    Case("corn-oil", "moisture"),
    Case("corn-oil", "protein"),
    Case("tecator", "moisture"),
    Case("tecator", "protein"),
    Case("nirsoil", "Nt"),
    Case("forages", "dm"),
    Case("forages", "ndf"),
    Case("leaf-powder", "reference", group="leaf"),
    Case("mixtures-temperature", "ethanol", group="mixture", covariates=("temperature",)),
    Case("powders", "substance", group="operator"),
    Case("textile-fibres", "fibre", group="fabric"),
)


def losses(test: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Squared errors or, for classes, hits. Every scan counts, even one that would be rejected."""
    if test.target.classes:
        return predicted.argmax(axis=1) == test.target.labels
    return np.square(predicted - test.target.values)


def row(case: Case, folder: Path, seeds: int) -> tuple[list[str], float, np.ndarray]:
    """The table's cells, auto's mean figure over the seeds, and that on each bootstrap draw."""
    data, test = case.load(folder)
    power, measure = (1, "accuracy") if test.target.classes else (0.5, "rmse")
    samples = np.unique(test.groups, return_inverse=True)[1]
    random = np.random.default_rng(list(str(case).encode()))
    draws = random.integers(samples.max() + 1, size=(RESAMPLES, samples.max() + 1))
    sizes = np.bincount(samples)[draws].sum(axis=1)

    def predicted(name: str, seed: int) -> np.ndarray:
        """Without the nested validation and the export, which do not change the model."""
        recipe, run = find_recipe(name), Run(seed, validate=False)
        fit = fit_targets(recipe, data.as_served(), recipe.defaults, run)[case.target]
        return fit.predict(test.spectra, test.covariates)

    calibration = train(data, "auto")
    held_out = calibration.manifest.targets[0].metrics[measure]
    served = run_graph(Graph(calibration.files[MODEL_FILE]), test)[case.target]
    runs = [
        losses(test, each) for each in [served, *(predicted("auto", s) for s in range(1, seeds))]
    ]
    ours = float(np.mean([each.mean() ** power for each in runs]))
    drawn = np.mean([(np.bincount(samples, e)[draws].sum(1) / sizes) ** power for e in runs], 0)
    pls = losses(test, predicted("pls", 0)).mean() ** power
    cells = [str(case), f"{len(data)} / {len(test)}", f"{pls:#.3g}", f"{case.peer or ''}"]
    cells += [f"{case.best or ''}", with_interval(ours, drawn)]
    cells += [f"{ours / case.best:.2f}" if case.best else "", f"{held_out:#.3g}"]
    print(*cells, sep=" | ", file=sys.stderr, flush=True)
    return cells, ours, drawn


def with_interval(figure: float, resampled: np.ndarray) -> str:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return f"{figure:#.3g} ({low:#.3g}-{high:#.3g})"


def print_mean_ratio(name: str, ratios: Iterable[tuple[float, np.ndarray]]) -> None:
    if pairs := list(ratios):
        figures, drawn = (np.log(each) for each in zip(*pairs, strict=True))
        mean = with_interval(np.exp(figures.mean()), np.exp(drawn.mean(axis=0)))
        print(f"RMSEP / {name}: geometric mean {mean}, highest {np.exp(figures.max()):.2f}")


def main(
    data: Path = Path("../shared/data"), seeds: int = 3, unpublished: bool = False, only: str = ""
) -> None:
    """--unpublished scores the targets that have no published result."""
    cases = [case for case in (UNPUBLISHED if unpublished else PUBLISHED) if only in case.folder]
    rows = {case: row(case, data, seeds) for case in cases}
    heads = ["Set", "Train / test", "pls", "AOM-Ridge", "Best", "auto (95%)", "/ best", "Held out"]
    print_table(heads, [cells for cells, _, _ in rows.values()])
    # Corn's figures are an artefact of one instrument, and forages' are accuracies.
    print_mean_ratio(
        "best published, without corn",
        (
            (ours / case.best, drawn / case.best)
            for case, (_, ours, drawn) in rows.items()
            if case.best and not case.folder.startswith(("corn", "forages"))
        ),
    )


if __name__ == "__main__":
    typer.run(main)
