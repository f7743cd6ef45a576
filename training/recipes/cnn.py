"""A plain CNN, the baseline that the papers' networks have to beat."""

from dataclasses import replace

from training.data.dataset import Dataset
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network
from training.networks.network_options import TreatedNetworkOptions
from training.networks.small_cnns import plain_cnn
from training.recipe import Fit, Recipe, Run
from training.selection.treatment_search import search_treatments


def calibrate(data: Dataset, options: TreatedNetworkOptions, run: Run) -> Fit:
    pretreatment = search_treatments(data, options, run.seed)[0]
    fit = fit_network(data, pretreatment, plain_cnn, options, run)
    return replace(fit, summary=f"CNN of {fit.summary} on {pretreatment.describe(data)}")


RECIPE = Recipe(
    summary="A plain CNN of four convolutions, trained as the papers' networks are",
    fit=validated(calibrate),
    defaults=TreatedNetworkOptions(),
)
