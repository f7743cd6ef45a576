"""A plain CNN, the baseline that the papers' networks have to beat."""

from dataclasses import replace

from training.data.dataset import Dataset
from training.networks.fitting import fit_network
from training.networks.plain_cnn import plain_cnn
from training.networks.pretreatment import PretreatmentOptions, choose_pretreatment
from training.networks.validation import validated
from training.recipe import Fit, Recipe, Run


def calibrate(data: Dataset, options: PretreatmentOptions, run: Run) -> Fit:
    pretreatment = choose_pretreatment(data, options, run.seed)
    fit = fit_network(data, pretreatment, plain_cnn, options, run)
    return replace(fit, summary=f"CNN of {fit.summary} on {pretreatment.describe(data)}")


RECIPE = Recipe(
    summary="A plain CNN of four convolutions, trained as the papers' networks are",
    fit=validated(calibrate),
    defaults=PretreatmentOptions(),
)
