"""Extending a calibration with twenty samples after a real shift, against appending them.

python -m benchmarks.extension [--data ../shared/data]
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from training.data.dataset import Dataset
from training.data.loading import load_with_test
from training.data.table_layout import Layout
from training.evaluation.figures_of_merit import rmse
from training.extension import extend
from training.recipe import Run
from training.recipes import find_recipe, fit_targets

NEW_SAMPLES = 20


def shifts(folder: Path) -> Iterator[tuple[str, Dataset, Dataset]]:
    """(what changed, the calibration, the later scans)."""

    def files(name: str, later: str, target: str) -> tuple[Dataset, Dataset]:
        old, new = folder / name / "train.csv", folder / name / f"{later}.csv"
        return load_with_test(old, Layout([target]), test=new)[:2]

    for target in ("dry_matter", "carotenoids"):
        yield f"cassava, whole roots, {target}", *files("cassava-roots", "test_intact", target)
    yield "wheat, two months later", *files("wheat-kernels", "test", "protein")
    yield "tablets, second instrument", *files("tablets-idrc2002", "test_instrument2", "assay")
    yield "biscuit dough, later batch", *files("biscuit-dough", "test", "fat")


def main(data: Path = Path("../shared/data")) -> None:
    auto, rows, logs = find_recipe("auto"), [], []
    for name, old, later in shifts(data):
        chosen = np.linspace(0, len(later) - 1, NEW_SAMPLES).round().astype(np.intp)
        joined = extend(old, later.take(chosen))
        rest = later.take(np.delete(np.arange(len(later)), chosen))
        errors = []
        for each in (replace(joined, added=None), joined):
            run = Run(validate=each.added is not None)
            (fit,) = fit_targets(auto, each, auto.defaults, run).values()
            errors.append(rmse(fit.predict(rest.spectra, rest.covariates), rest.target.values))
        logs.append(np.log(errors[1] / errors[0]))
        rows.append([name, len(rest), *(f"{e:#.3g}" for e in errors), f"{np.exp(logs[-1]):.2f}"])
    print_table(["Shift", "Scored scans", "Appended", "Extended", "Ratio"], rows)
    print(f"Geometric mean: {np.exp(np.mean(logs)):.3f}")


if __name__ == "__main__":
    typer.run(main)
