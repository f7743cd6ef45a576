"""Whether the advice after a real shift, from 20 lab values, picks a remedy that works.

    python -m benchmarks.recovery [DATA] [--recipe pls] [--draws 3]

The 20 samples are evenly spaced rows of the shifted file, and then random draws. The advice sees
only those. Each remedy is then applied, extending by a real training, and scored on the other rows.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError
from app.models.store import ModelStore
from app.models.targets import half_width_output
from app.quality.corrections.advice import advise_on
from app.quality.corrections.deriving import no_correction
from app.quality.corrections.slope_bias import LabSample, adjust_to_lab, pair_with_lab
from app.quality.corrections.transfer import rms
from app.spectra.spectrum import Spectrum
from training.data.loading import load_dataset
from training.extension import extend
from training.train import train

CASES = [
    ("cassava-roots", "dry_matter", "test_intact"),
    ("cassava-roots", "carotenoids", "test_intact"),
    ("cassava-roots", "dry_matter", "test_other_trial"),
    ("wheat-kernels", "protein", "test"),
    ("tablets-idrc2002", "assay", "test_instrument2"),
]
SAMPLES = 20


def score(model, target, data, correction):
    """The RMSEP of every row, whatever its status, and the intervals' coverage."""
    values = correction.before(data.spectra.astype(np.float32))
    outputs = correction.after(model.run(values, data.covariates))
    errors = outputs[target] - data.target.values
    return rms(errors), np.mean(np.abs(errors) <= outputs[half_width_output(target)])


def trial(store, model, base, shifted, rows, recipe):
    target, new = base.target.name, shifted.take(rows)
    rest = shifted.take(np.setdiff1d(np.arange(len(shifted)), rows))
    samples = [LabSample(n, None, target, value, [n]) for n, value in enumerate(new.target.values)]
    scans = [Spectrum(each) for each in new.spectra]
    evidence = pair_with_lab(model, no_correction(model), scans, samples)
    advice = advise_on(evidence.pairs[0], rejected_now=evidence.rejected_now)
    try:
        corrected = score(model, target, rest, adjust_to_lab(evidence))
    except InvalidInputError:
        corrected = (np.nan, np.nan)
    wider = store.load("wider", store.publish("wider", train(extend(base, new), recipe).files))
    true = (
        score(model, target, rest, no_correction(model))[0],
        corrected[0],
        score(wider, target, rest, no_correction(wider))[0],
    )
    estimates = " ".join(f"{each:7.3f}" for each in advice.rmsep.values())
    found = " ".join(f"{each:7.3f}" for each in true)
    print(f"  {estimates}  {advice.recommended:<15} {found} {corrected[1]:6.0%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--recipe", default="pls")
    parser.add_argument("--draws", type=int, default=0, help="Random draws after the even one.")
    options = parser.parse_args()
    print("  Cross-validated on the 20:                       On the other rows:")
    print("  nothing    bias   slope  extend  recommended     nothing    line  extend  cover")
    for folder, target, name in CASES:
        base, shifted = (
            load_dataset(options.data / folder / f"{part}.csv", targets=[target])[0]
            for part in ("train", name)
        )
        random, count = np.random.default_rng(0), len(shifted)
        draws = [np.linspace(0, count - 1, SAMPLES).round().astype(int)]
        draws += [random.choice(count, SAMPLES, replace=False) for _ in range(options.draws)]
        with tempfile.TemporaryDirectory() as scratch:
            store = ModelStore(Path(scratch))
            model = store.load("base", store.publish("base", train(base, options.recipe).files))
            print(
                f"{folder} {name} {target}: RMSECV {model.manifest.targets[0].validated_error:.3f}"
            )
            for rows in draws:
                trial(store, model, base, shifted, rows, options.recipe)


if __name__ == "__main__":
    main()
