"""How often a faulty band is `ok` and wrong, on public spectra cut to a filter instrument's few.

python -m benchmarks.trust_filter [--recipe pls] [--data ../shared/data]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from app.models.graph import Graph
from app.models.judgement import Judge
from app.models.manifest import MODEL_FILE
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.loading import load_dataset
from training.train import train

SETS = (
    ("corn-starch", "starch"),
    ("diesel-bp50", "bp50"),
    ("tecator", "fat"),
    ("tablets-idrc2002", "assay"),
    ("nirsoil", "CEC"),
    ("cassava-roots", "dry_matter"),
)
BAND_COUNTS = (5, 8, 12, 20)
SPIKES = (0.01, 0.05, 0.2, 1.0)
SCANS_A_SET = 400


def filtered(data: Dataset, count: int) -> Dataset:
    """Evenly spaced bands, away from the ends."""
    bands = np.linspace(0, len(data.axis) - 1, count + 2)[1:-1].round().astype(int)
    return replace(data, spectra=data.spectra[:, bands], axis=data.axis[bands])


def faults(spectra: Floats) -> dict[str, Floats]:
    """A spike is up or down at a random band, and sized by its spectrum's height."""
    random, (scans, bands) = np.random.default_rng(0), spectra.shape
    spike = np.eye(bands)[random.integers(bands, size=scans)] * random.choice([-1, 1], (scans, 1))
    height = np.ptp(spectra, axis=1, keepdims=True)
    return {
        "No fault": spectra,
        **{f"Spike of {size:.0%}": spectra + size * height * spike for size in SPIKES},
        "Top band clipped": np.minimum(spectra, np.sort(spectra, axis=1)[:, -2:-1]),
    }


def outcomes(calibration: Dataset, test: Dataset, recipe: str) -> dict[str, tuple[float, float]]:
    """For each fault, the shares of scans that are `ok`, and `ok` with an interval that misses."""
    trained = train(calibration, recipe)
    graph, judge = Graph(trained.files[MODEL_FILE]), Judge("bench", trained.manifest)
    test, name, shares = test.take(np.arange(SCANS_A_SET) % len(test)), test.target.name, {}
    for fault, spectra in faults(test.spectra).items():
        results = judge(graph(spectra.astype(np.float32)), test.covariates)
        intervals = [
            (*each.predictions[name].interval, lab)
            for each, lab in zip(results, test.target.values, strict=True)
            if each.status == "ok" and each.predictions
        ]
        misses = sum(not low <= lab <= high for low, high, lab in intervals)
        shares[fault] = len(intervals) / len(test), misses / len(test)
    return shares


def main(recipe: str = "pls", data: Path = Path("../shared/data")) -> None:
    pairs = [
        [
            load_dataset(data / folder / f"{part}.csv", targets=[target])[0]
            for part in ("train", "test")
        ]
        for folder, target in SETS
    ]
    columns = []
    for count in BAND_COUNTS:
        found = [
            outcomes(filtered(own, count), filtered(test, count), recipe) for own, test in pairs
        ]
        columns.append({fault: np.array([each[fault] for each in found]) for fault in found[0]})
    print_table(
        ["Ok and wrong, mean (worst set); ok", *(f"{count} bands" for count in BAND_COUNTS)],
        [
            [
                fault,
                *(
                    f"{wrong.mean():.1%} ({wrong.max():.1%}); {ok.mean():.0%}"
                    for ok, wrong in (column[fault].T for column in columns)
                ),
            ]
            for fault in columns[0]
        ],
    )


if __name__ == "__main__":
    typer.run(main)
