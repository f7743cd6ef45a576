"""The recipe auto on public test sets, through the exported graph, beside the published figures.

python -m benchmarks.accuracy [--data ../shared/data] [--store DIR] [--seed N] [--unpublished]
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from app.models.graph import Graph
from app.models.manifest import MODEL_FILE
from app.models.store import ModelStore
from training.data.loading import load_with_test
from training.data.table_layout import Layout
from training.export import run_graph
from training.recipe import Run
from training.train import train

RESAMPLES = 10_000


@dataclass(frozen=True)
class Case:
    """`pls` and `best` are published for the same split: RMSEP, or accuracy for classes."""

    folder: str
    target: str
    pls: float | None = None
    best: float | None = None
    group: str | None = None
    covariates: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.folder}, {self.target}"


PUBLISHED = (
    Case("corn-oil", "oil", 0.0235, 0.0174),
    Case("corn-starch", "starch", 0.0844, 0.0640),
    Case("diesel-bp50", "bp50", 2.96, 2.49),
    Case("tecator", "fat", 2.86, 0.36),
    Case("tablets-idrc2002", "assay", 5.03, 4.60),
    Case("nirsoil", "Ciso", 0.896, 0.451),
    Case("nirsoil", "CEC", None, 3.31),
    Case("forages", "forage_type", 0.870, 0.920),
)
UNPUBLISHED = (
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


@dataclass(frozen=True)
class Score:
    """`resampled` is the figure on each bootstrap draw of the test samples."""

    figure: float
    resampled: np.ndarray
    held_out: float
    is_accuracy: bool
    scans: str
    seconds: float


def score(case: Case, recipe: str, folder: Path, seed: int, store: Path | None = None) -> Score:
    layout = Layout([case.target], case.group, case.covariates)
    files = folder / case.folder
    data, test, _ = load_with_test(files / "train.csv", layout, test=files / "test.csv")
    started = time.perf_counter()
    calibration = train(data, recipe, run=Run(seed))
    seconds = time.perf_counter() - started
    if store is not None:
        ModelStore(store).publish(f"{case.folder}-{case.target}".lower(), calibration.files)

    # Every test scan counts, whether or not the service would reject it.
    predicted = run_graph(Graph(calibration.files[MODEL_FILE]), test)[case.target]
    is_accuracy = bool(test.target.classes)
    if is_accuracy:
        losses, power = predicted.argmax(axis=1) == test.target.labels, 1
    else:
        losses, power = np.square(predicted - test.target.values), 0.5
    samples = np.unique(test.groups, return_inverse=True)[1]
    sums, sizes = np.bincount(samples, losses), np.bincount(samples)
    random = np.random.default_rng(list(str(case).encode()))
    draws = random.integers(len(sums), size=(RESAMPLES, len(sums)))
    return Score(
        figure=losses.mean() ** power,
        resampled=(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1)) ** power,
        held_out=calibration.manifest.targets[0].metrics["accuracy" if is_accuracy else "rmse"],
        is_accuracy=is_accuracy,
        scans=f"{len(data)} / {len(test)}",
        seconds=seconds,
    )


def with_interval(figure: float, resampled: np.ndarray) -> str:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return f"{figure:#.3g} ({low:#.3g}-{high:#.3g})"


def compare_with_published(folder: Path, seed: int, store: Path | None) -> None:
    rows, logs, resampled_logs = [], [], []
    for case in PUBLISHED:
        ours = score(case, "auto", folder, seed, store)
        ratio = "-" if ours.is_accuracy else f"{ours.figure / case.best:.2f}"
        figures = [f"{case.pls or '-'}", f"{case.best}", with_interval(ours.figure, ours.resampled)]
        rows.append(
            [str(case), ours.scans, *figures, ratio, f"{ours.held_out:#.3g}", f"{ours.seconds:.0f}"]
        )
        if not ours.is_accuracy:
            logs.append(np.log(ours.figure / case.best))
            resampled_logs.append(np.log(ours.resampled / case.best))
    heads = ["Set", "Train / test", "PLS", "Best", "auto (95%)", "/ best", "Held out", "Seconds"]
    print_table(heads, rows)
    mean = with_interval(np.exp(np.mean(logs)), np.exp(np.mean(resampled_logs, axis=0)))
    print(f"RMSEP / best published: geometric mean {mean}, highest {np.exp(max(logs)):.2f}")


def compare_with_pls(folder: Path, seed: int, store: Path | None) -> None:
    rows = []
    for case in UNPUBLISHED:
        pls, ours = score(case, "pls", folder, seed), score(case, "auto", folder, seed, store)
        figures = [f"{pls.figure:#.3g}", with_interval(ours.figure, ours.resampled)]
        rows.append([str(case), ours.scans, *figures, f"{ours.held_out:#.3g}"])
    print_table(["Set", "Train / test", "pls", "auto (95%)", "Held out"], rows)


def main(
    data: Path = Path("../shared/data"),
    store: Path | None = None,
    seed: int = 0,
    unpublished: bool = False,
) -> None:
    """--store keeps the models. --unpublished scores targets without a record, beside `pls`."""
    (compare_with_pls if unpublished else compare_with_published)(data, seed, store)


if __name__ == "__main__":
    typer.run(main)
