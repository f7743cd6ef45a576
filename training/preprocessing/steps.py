"""Running steps one after another."""

from collections.abc import Callable
from dataclasses import dataclass

from app.spectra.spectrum import Floats

Step = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Chain:
    steps: tuple[Step, ...]

    def __call__(self, x: Floats) -> Floats:
        for step in self.steps:
            x = step(x)
        return x


def chain(*steps: Step) -> Chain:
    """With no steps, spectra pass unchanged."""
    return Chain(steps)
