"""Attention U-Net++, the classifier of the wool paper."""

from dataclasses import replace
from functools import partial

from pydantic import Field

from training.data.dataset import Dataset
from training.networks.cross_validation import validated
from training.networks.fitting import fit_network, without
from training.networks.nested_unet import AttentionUnet
from training.networks.network_options import TreatedNetworkOptions, unaided
from training.recipe import Fit, Recipe, Run
from training.selection.class_outliers import mahalanobis_outliers
from training.selection.treatment_search import search_treatments

# With its fifteen nodes, this network takes twice as long as the others to build and export.
EXPORT_SECONDS = 6.0


class AttentionUnetOptions(TreatedNetworkOptions):
    screen: bool = True
    levels: int = Field(default=5, ge=2, le=7)
    nested: bool = True
    attention: bool = True


def calibrate(data: Dataset, options: AttentionUnetOptions, run: Run) -> Fit:
    outliers = mahalanobis_outliers(data) if options.screen else {}
    kept = without(data, outliers)
    pretreatment = search_treatments(kept, options, run.seed)[0]
    network = partial(
        AttentionUnet, levels=options.levels, nested=options.nested, attention=options.attention
    )
    fit = fit_network(kept, pretreatment, network, options, run)
    name = "Attention " * options.attention + "U-Net" + "++" * options.nested
    summary = f"{name} of {fit.summary} on {pretreatment.describe(data)}"
    return replace(fit, summary=summary, removed=outliers)


RECIPE = Recipe(
    summary="Mahalanobis screening, then a one-dimensional Attention U-Net++",
    fit=validated(calibrate, EXPORT_SECONDS),
    defaults=AttentionUnetOptions(batch_size=16, max_steps=300, folds=4),
    as_published=AttentionUnetOptions(
        **unaided(
            derivatives=(0,),
            snv=(False,),
            max_points=256,
            learning_rate=0.001,
            batch_size=10,
            epochs=100,
            folds=10,
            early_stopping=1 / 9,
        )
    ),
)
