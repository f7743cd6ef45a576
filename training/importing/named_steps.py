"""Preprocessing that is given by name, such as "snv, savgol(11, 2, 1), autoscale"."""

import re
from collections.abc import Mapping

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats
from app.text.names import name_key
from training.preprocessing import SavitzkyGolay, Standardise, Step, snv
from training.preprocessing.scatter import TINY

# The columns of a table of coefficients that the steps read, each with a number for every point.
MEAN, SCALE, MSC_REFERENCE = STEP_COLUMNS = ("mean", "scale", "msc_reference")
KNOWN = "none, snv, snv-sample, msc, savgol(WINDOW, ORDER, DERIVATIVE), centre, autoscale"
# A word, and any arguments in brackets.
STEP = re.compile(r"[^\s,;+()]+(?: ?\([^()]*\))?|[()]")
SAVGOL = re.compile(r"(?:savgol|sg)\((\d{1,4})[,;](\d{1,2})[,;](\d)\)")


def named_steps(text: str, columns: Mapping[str, Floats]) -> list[Step]:
    """The steps in order. Raises if they leave any of `columns` unused, or need one it lacks."""
    unused = set(columns)

    def column(step: str, name: str) -> Floats:
        if name not in columns:
            raise InvalidInputError(
                f"The step {step} needs a column {name} beside the coefficients.",
                "It holds the original calibration's own figure for each point.",
            )
        unused.discard(name)
        return columns[name]

    steps: list[Step] = []
    for word in (each.replace(" ", "") for each in STEP.findall(name_key(text))):
        if found := SAVGOL.fullmatch(word):
            steps.append(SavitzkyGolay(*map(int, found.groups())))
        elif word in ("snv", "snv-sample"):
            steps.append(snv if word == "snv" else _snv_by_sample_deviation)
        elif word == "msc":
            steps.append(_msc(column(word, MSC_REFERENCE)))
        elif word in ("centre", "center", "autoscale"):
            mean = column(word, MEAN)
            scale = column(word, SCALE) if word == "autoscale" else np.ones_like(mean)
            if not (scale > 0).all():
                raise InvalidInputError(f"The column {SCALE} has a number that is not above zero.")
            steps.append(Standardise(mean, scale))
        elif word != "none":
            raise InvalidInputError(
                "There is no preprocessing step {step!r}.",
                "The steps are: {known}.",
                step=word,
                known=KNOWN,
            )
    if unused:
        raise InvalidInputError(
            f"The table has a column {min(unused)}, but no step of the preprocessing uses it.",
            f"Name the steps in order, from: {KNOWN}.",
        )
    return steps


def _snv_by_sample_deviation(spectra: Floats) -> Floats:
    """SNV as R and most chemometric programs have it, with n - 1 under the root."""
    scaled: Floats = snv(spectra) * (1 - 1 / spectra.shape[1]) ** 0.5
    return scaled


def _msc(reference: Floats) -> Step:
    """Multiplicative scatter correction: undoes each spectrum's best line on `reference`."""
    level = reference.mean()
    shape = reference - level
    weights = (shape / max(shape @ shape, TINY**2))[:, None]

    def corrected(spectra: Floats) -> Floats:
        centred = spectra - spectra.mean(axis=1, keepdims=True)
        gain = centred @ weights
        result: Floats = centred / np.where(np.abs(gain) > TINY, gain, 1) + level
        return result

    return corrected
