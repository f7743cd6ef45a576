from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.functional import mse_loss

from app.errors import InvalidInputError
from training.networks.loop import Examples, outputs_of, train_network
from training.networks.network_options import TrainingOptions
from training.recipe import Run

INPUTS = torch.randn(40, 1, 3, generator=torch.Generator().manual_seed(0))
SUMS = Examples(INPUTS, INPUTS.sum(dim=2))


def line():
    return nn.Sequential(nn.Flatten(), nn.Linear(3, 1))


def trained(run=None, validation=None, **options):
    settings = TrainingOptions(**{"batch_size": 10, "learning_rate": 0.05, "noise": 0} | options)
    return train_network(line, mse_loss, SUMS, settings, run or Run(), validation)


@pytest.mark.parametrize("schedule", ["one-cycle", "constant", "decay"])
@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_it_finds_a_linear_law(schedule, optimiser):
    result = trained(epochs=30, schedule=schedule, optimiser=optimiser, learning_rate=0.1)

    assert result.network[1].weight[0].tolist() == pytest.approx([1, 1, 1], abs=0.02)
    assert len(result.curves["training loss"]) == 30


def test_max_steps_ends_training_before_the_epochs_do():
    assert len(trained(epochs=30, max_steps=9).curves["training loss"]) == 3


def test_early_stopping_returns_the_best_epoch_and_not_the_last():
    halves = Examples(INPUTS, SUMS.goals / 2)
    result = trained(validation=halves, epochs=50, patience=3, schedule="constant")

    losses = result.curves["validation loss"]
    assert losses.index(min(losses)) == len(losses) - 4
    assert float(mse_loss(outputs_of(result.network, INPUTS), halves.goals)) == min(losses)


def test_a_time_budget_ends_a_training_that_would_never_finish():
    reports = []
    run = Run(time_budget=0.05, progress=lambda *report: reports.append(report))
    trained(run, epochs=10**9, max_steps=None)

    _, done, total = reports[-1]
    assert done == total


def test_divergence_names_the_learning_rate():
    with pytest.raises(InvalidInputError, match="diverged at a learning rate of 1000"):
        trained(optimiser="sgd", learning_rate=1000)


def test_dropout_is_off_for_the_settling_steps_alone():
    modes = []

    def watched():
        network = line()
        network.register_forward_hook(lambda module, *_: modes.append(module.training))
        return network

    options = TrainingOptions(max_steps=8, batch_size=10, settling=0.25)
    train_network(watched, mse_loss, SUMS, options, Run(), SUMS)

    # Each epoch is four steps and a validation; the loss is measured once more at the end.
    assert modes == [*[True] * 4, False, True, True, *[False] * 4]


def test_the_callers_random_state_is_left_alone():
    before = torch.get_rng_state()
    trained(max_steps=2)

    assert torch.equal(torch.get_rng_state(), before)


def test_mixing_keeps_a_linear_law_true_and_the_originals_intact():
    original = INPUTS.clone()
    augment = partial(SUMS.augmented, torch.arange(40))
    mixed = augment(mixing=0.5, noise=0)
    augment(mixing=0, noise=1)

    assert not torch.equal(mixed.inputs, original)
    torch.testing.assert_close(mixed.inputs.sum(dim=2), mixed.goals)
    assert torch.equal(SUMS.inputs, original)
