"""How well a calibration carries over to a second instrument, from 15 transfer samples.

    python -m benchmarks.transfer [DATA] [--recipe pls] [--recipe auto] [--store DIR]

The transfer samples are training rows: those that Kennard-Stone picks, and then random draws.
The test rows are only scored, and every one counts in the RMSEP, whatever its status.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from app.models.store import ModelStore
from app.models.targets import half_width_output
from app.quality.corrections.deriving import no_correction
from app.quality.corrections.slope_bias import LabSample, adjust_to_lab, pair_with_lab
from app.quality.corrections.transfer import pair_up, standardise
from app.spectra.readers import read_file
from training.data.loading import load_dataset
from training.data.splits import kennard_stone
from training.train import train

SETS = [("corn-oil", "oil", ["mp5", "mp6"]), ("tablets-idrc2002", "assay", ["instrument2"])]
SAMPLES = 15
DRAWS = 20
# The foreign band's height, as a share of the spectrum's own standard deviation.
FOREIGN_BAND = 0.1


def calibrate(store, folder, target, recipe):
    task = f"{folder.name}-{recipe}"
    if task not in store.tasks():
        data, _ = load_dataset(folder / "train.csv", targets=[target])
        store.publish(task, train(data, recipe).files)
    return store.load(task)


def derive(model, reference, instrument, rows):
    pairs = pair_up(model, [reference[row] for row in rows], [instrument[row] for row in rows])
    return no_correction(model).model_copy(update={"transfer": standardise(model, pairs)})


def derive_from_lab(model, target, scans):
    samples = [
        LabSample(row, scan.sample_id, target, float(scan.columns[target]), [row])
        for row, scan in enumerate(scans)
    ]
    return adjust_to_lab(pair_with_lab(model, no_correction(model), scans, samples))


def score(model, target, spectra, correction=None):
    """RMSEP, the share `ok`, interval coverage, and the share `ok` with a foreign band added."""

    def run(values):
        if correction is None:
            outputs = model.run(values, covariates)
        else:
            outputs = correction.after(model.run(correction.before(values), covariates))
        return outputs, np.mean([each.status == "ok" for each in model.judge(outputs, covariates)])

    values, covariates = model.aligner(spectra)
    outputs, ok = run(values)
    errors = outputs[target] - [float(each.columns[target]) for each in spectra]
    covered = np.mean(np.abs(errors) <= outputs[half_width_output(target)])
    position = np.linspace(0, 1, values.shape[1], dtype=np.float32)
    band = np.exp(-0.5 * ((position - 0.45) / 0.01) ** 2)
    _, foreign_ok = run(values + FOREIGN_BAND * values.std(axis=1, keepdims=True) * band)
    return np.sqrt(np.mean(errors**2)), ok, covered, foreign_ok


def report(name, figures):
    rmsep, *shares = figures
    print(f"  {name:<44}{rmsep:>8.3f}" + "".join(f"{share:>12.0%}" for share in shares))


def benchmark(model, folder, target, instruments):
    print(f"{model.identity.task:<46}   RMSEP          ok    coverage  foreign ok")
    report("the calibration's instrument", score(model, target, read_file(folder / "test.csv")))
    reference = read_file(folder / "train.csv")
    spanning = kennard_stone(np.array([each.values for each in reference]), SAMPLES)
    for name in instruments:
        scans, test = (read_file(folder / f"{part}_{name}.csv") for part in ("train", "test"))
        report(f"{name}, uncorrected", score(model, target, test))
        started = time.process_time()
        correction = derive(model, reference, scans, spanning)
        seconds = time.process_time() - started
        report(
            f"{name}, Kennard-Stone ({seconds:.2f} CPU s)", score(model, target, test, correction)
        )
        from_lab = derive_from_lab(model, target, [scans[row] for row in spanning])
        report(f"{name}, the same from lab values alone", score(model, target, test, from_lab))
        random = np.random.default_rng(0)
        draws = [random.choice(len(scans), SAMPLES, replace=False) for _ in range(DRAWS)]
        drawn = [score(model, target, test, derive(model, reference, scans, d)) for d in draws]
        report(f"{name}, median of {DRAWS} random draws", np.median(drawn, axis=0))
        worst = np.where([True, False, False, True], np.max(drawn, 0), np.min(drawn, 0))
        report(f"{name}, worst of each column", worst)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--recipe", action="append", help="The default is pls and auto.")
    parser.add_argument("--store", type=Path, help="Keep the models here, for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = ModelStore(options.store or Path(scratch))
        for recipe in options.recipe or ["pls", "auto"]:
            for name, target, instruments in SETS:
                folder = options.data / name
                benchmark(calibrate(store, folder, target, recipe), folder, target, instruments)


if __name__ == "__main__":
    main()
