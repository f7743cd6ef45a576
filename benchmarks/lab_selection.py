"""Whether the samples that `overtone select` picks make a better model than random ones.

python -m benchmarks.lab_selection [--data ../shared/data]
"""

from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from training.data.dataset import Dataset
from training.data.loading import load_dataset
from training.data.splits import group_means
from training.estimators.partial_least_squares import fit_pls
from training.evaluation.figures_of_merit import rmse
from training.preprocessing import SavitzkyGolay, snv
from training.selection.lab_samples import spread_out

SETS = [
    ("corn-oil", "oil"),
    ("corn-starch", "starch"),
    ("diesel-bp50", "bp50"),
    ("tecator", "fat"),
    ("tablets-idrc2002", "assay"),
    ("nirsoil", "Nt"),
    ("nirsoil", "CEC"),
]
SPLITS, RANDOM_CHOICES, PICKED, COMPONENTS = 20, 10, 40, 8


def error_ratio(data: Dataset) -> float:
    """RMSEP with picked samples over that with random ones, on a quarter that neither could use."""
    shapes = group_means(snv(data.spectra), data.groups)
    x, y = SavitzkyGolay(11, 2, 1)(shapes), group_means(data.target.values, data.groups)
    random = np.random.default_rng(0)

    def log_error(chosen: np.ndarray, test: np.ndarray) -> float:
        return np.log(rmse(y[test], fit_pls(x[chosen], y[chosen], COMPONENTS).predict(x[test])))

    gains = []
    for _ in range(SPLITS):
        test, pool = np.split(random.permutation(len(y)), [len(y) // 4])
        count = min(PICKED, len(pool) // 2)
        chance = [log_error(random.permutation(pool)[:count], test) for _ in range(RANDOM_CHOICES)]
        gains.append(log_error(pool[spread_out(shapes[pool], count)], test) - np.mean(chance))
    return float(np.exp(np.mean(gains)))


def main(data: Path = Path("../shared/data")) -> None:
    ratios = {
        f"{folder}: {target}": error_ratio(
            load_dataset(data / folder / "train.csv", targets=[target])[0]
        )
        for folder, target in SETS
    }
    ratios["geometric mean"] = float(np.exp(np.log(list(ratios.values())).mean()))
    print_table(["Set", "Picked / random"], ([name, f"{x:.2f}"] for name, x in ratios.items()))


if __name__ == "__main__":
    typer.run(main)
