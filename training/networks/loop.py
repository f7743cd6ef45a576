"""The training loop of every network."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from app.errors import InvalidInputError
from training.networks.network_options import TrainingOptions
from training.recipe import Run

Loss = Callable[[Tensor, Tensor], Tensor]  # (the network's outputs, goals) -> a scalar

WARM_UP = 0.15
DECAY_AN_EPOCH = 0.9
# Rows a forward pass when nothing is learnt; it bounds memory.
CHUNK = 256


@dataclass(frozen=True)
class Examples:
    """`inputs` is [n, channels, points]. `goals` is [n, outputs]: values or class shares."""

    inputs: Tensor
    goals: Tensor

    def __len__(self) -> int:
        return len(self.inputs)

    def to(self, device: torch.device) -> "Examples":
        return Examples(self.inputs.to(device), self.goals.to(device))

    def take(self, rows: Tensor) -> "Examples":
        return Examples(self.inputs[rows], self.goals[rows])

    def augmented(self, rows: Tensor, *, mixing: float, noise: float) -> "Examples":
        """These rows, each blended with a random other, plus white noise on the spectrum.

        By Beer's law a blend of spectra is the spectrum of the blend, so goals blend alike.
        """
        batch, device = self.take(rows), self.inputs.device
        inputs, goals = batch.inputs, batch.goals
        if mixing:
            others = self.take(torch.randint(len(self), rows.shape, device=device))
            shares = mixing * torch.rand(len(rows), 1, device=device).square()
            inputs = inputs.lerp(others.inputs, shares[:, None])
            goals = goals.lerp(others.goals, shares)
        if noise:
            inputs[:, 0] += noise * torch.randn_like(inputs[:, 0])
        return Examples(inputs, goals)


@dataclass(frozen=True)
class Trained:
    """`network` is on the CPU and ready to predict. `loss` is its own, not the last epoch's.

    `steps_taken` is the share of its steps that a time budget left room for.
    """

    network: nn.Module
    loss: float
    curves: dict[str, list[float]]
    steps_taken: float


def train_network(
    build: Callable[[], nn.Module],
    loss: Loss,
    examples: Examples,
    options: TrainingOptions,
    run: Run,
    validation: Examples | None = None,
) -> Trained:
    """With `validation`, the weights of the epoch that did best on it are kept.

    A time budget shortens the schedule to fit, instead of cutting it off before the rate falls.
    """
    device = _device()
    with _reproducible(run.seed, device):
        network, examples = build().to(device), examples.to(device)
        curves: dict[str, list[float]] = {"training loss": []}
        best_weights = None
        steps_taken = 1.0
        epochs = _epochs(network, loss, examples, options, run)
        for epoch, (training_loss, steps_taken) in enumerate(epochs):  # noqa: B007
            curves["training loss"].append(training_loss)
            if validation is None:
                continue
            losses = curves.setdefault("validation loss", [])
            losses.append(_mean_loss(network, loss, validation.to(device)))
            best_epoch = losses.index(min(losses))
            if best_epoch == epoch:
                best_weights = deepcopy(network.state_dict())
            elif epoch - best_epoch == options.patience:
                break
        if best_weights is not None:
            network.load_state_dict(best_weights)
        final_loss = _finite(_mean_loss(network, loss, examples), options)
    return Trained(network.cpu(), final_loss, curves, steps_taken)


def outputs_of(network: nn.Module, inputs: Tensor) -> Tensor:
    network.eval()
    with torch.no_grad(), _one_thread():
        return torch.cat([network(chunk) for chunk in torch.split(inputs, CHUNK)])


def _epochs(
    network: nn.Module, loss: Loss, examples: Examples, options: TrainingOptions, run: Run
) -> Iterator[tuple[float, float]]:
    """Train. As each epoch ends, give its mean loss, and the share of due steps taken so far."""
    kind = torch.optim.Adam if options.optimiser == "adam" else torch.optim.SGD
    optimiser = kind(network.parameters(), weight_decay=options.l2, fused=True)
    batches = max(1, len(examples) // options.batch_size)
    steps = min(options.epochs * batches, options.max_steps or options.epochs * batches)
    started, step, share_done = time.monotonic(), 0, 0.0

    while share_done < 1:
        losses = []
        order = torch.randperm(len(examples), device=examples.inputs.device)
        for rows in order.tensor_split(batches):
            if network.training != (unsettled := share_done < 1 - options.settling):
                network.train(unsettled)
            optimiser.param_groups[0]["lr"] = _rate(options, share_done, step // batches)
            batch = examples.augmented(rows, mixing=options.mixing, noise=options.noise)
            error = loss(network(batch.inputs), batch.goals)
            optimiser.zero_grad()
            error.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            losses.append(error.detach())

            step += 1
            share_done = step / steps
            if run.time_budget is not None:
                elapsed = time.monotonic() - started
                share_done = max(share_done, elapsed / max(run.time_budget, elapsed, 1e-9))
            if step % 10 == 0 or share_done >= 1:
                run.progress("training", round(share_done * steps), steps)
            if share_done >= 1:
                break
        yield _finite(float(torch.stack(losses).mean()), options), step / steps / share_done


def _rate(options: TrainingOptions, share_done: float, epoch: int) -> float:
    if options.schedule == "constant":
        return options.learning_rate
    if options.schedule == "decay":
        return options.learning_rate * DECAY_AN_EPOCH**epoch
    rising = 0.05 + 0.95 * share_done / WARM_UP
    falling = (1 + math.cos(math.pi * max(share_done - WARM_UP, 0) / (1 - WARM_UP))) / 2
    return options.learning_rate * min(rising, falling)


def _mean_loss(network: nn.Module, loss: Loss, examples: Examples) -> float:
    return float(loss(outputs_of(network, examples.inputs), examples.goals))


def _finite(loss: float, options: TrainingOptions) -> float:
    if not math.isfinite(loss):
        raise InvalidInputError(
            f"Training diverged at a learning rate of {options.learning_rate:g}.",
            "Set a lower learning_rate.",
        )
    return loss


def _device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def _reproducible(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch, and leave the caller's random state as it was."""
    with (
        torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type),
        torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        _one_thread(),
    ):
        torch.manual_seed(seed)
        yield


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums split over threads round differently, so the model would depend on the core count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
