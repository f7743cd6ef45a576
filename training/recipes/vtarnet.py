"""VTARNet, the indigo paper's regression under varying temperature.

Any covariate takes the place of temperature. With none, the network reads the spectrum alone.
"""

from dataclasses import replace
from functools import partial

from training.data.dataset import Dataset
from training.networks.attention_resnet import vtarnet
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network
from training.networks.network_options import TreatedNetworkOptions, unaided
from training.recipe import Fit, Recipe, Run
from training.selection.treatment_search import search_treatments


class VtarnetOptions(TreatedNetworkOptions):
    attention: bool = True


def calibrate(data: Dataset, options: VtarnetOptions, run: Run) -> Fit:
    derivative = search_treatments(data, options, run.seed)[0]
    fit = fit_network(data, derivative, partial(vtarnet, attention=options.attention), options, run)
    name = "VTARNet" if options.attention else "VTRNet"
    return replace(fit, summary=f"{name} of {fit.summary} on {derivative.describe(data)}")


RECIPE = Recipe(
    summary="An attention residual network that reads temperature beside the spectrum",
    fit=validated(calibrate),
    defaults=VtarnetOptions(learning_rate=1e-3),
    as_published=VtarnetOptions(
        **unaided(
            derivatives=(1,),
            windows=(5,),
            snv=(False,),
            max_points=512,
            learning_rate=0.001,
            batch_size=128,
            epochs=500,
            split="random",
        )
    ),
)
