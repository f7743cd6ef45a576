"""CNNR, the regression CNN of the tobacco paper."""

from dataclasses import replace
from functools import partial

from training.data.dataset import Dataset
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network
from training.networks.network_options import TreatedNetworkOptions, unaided
from training.networks.small_cnns import cnnr
from training.recipe import Fit, Recipe, Run
from training.selection.treatment_search import search_treatments


class CnnrOptions(TreatedNetworkOptions):
    centred: bool = True


def calibrate(data: Dataset, options: CnnrOptions, run: Run) -> Fit:
    pretreatment = search_treatments(data, options, run.seed)[0]
    fit = fit_network(data, pretreatment, partial(cnnr, centred=options.centred), options, run)
    return replace(fit, summary=f"CNNR of {fit.summary} on {pretreatment.describe(data)}")


RECIPE = Recipe(
    summary="A regression CNN without pooling, on a band and derivative chosen for each target",
    fit=validated(calibrate),
    defaults=CnnrOptions(band="loadings", learning_rate=1e-3),
    as_published=CnnrOptions(
        **unaided(
            band="loadings",
            derivatives=(1, 2),
            windows=(5, 9, 15, 21),
            snv=(True,),
            centred=False,
            optimiser="sgd",
            learning_rate=1.0,
            batch_size=10,
            epochs=5000,
            max_steps=5000,
            runs=3,
            split="kennard-stone",
            test_share=96 / 396,
        )
    ),
)
