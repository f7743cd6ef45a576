"""What the search tries. The same list serves every data set."""

from dataclasses import dataclass

from training.preprocessing import Treatment

PREPARING_WORK = 3
PROCESS_WORK = 6


@dataclass(frozen=True)
class Candidate:
    """One preprocessing, and after which rounds of band weighting each family is fitted on it.

    `smoothing` is the SD, in points, over which band weights are pooled. With `refocus`, each
    Gaussian process is followed by one that measures distance along the first one's gradients.
    `regional` adds one with a length scale for each stretch of the spectrum, and `discriminants`
    adds quadratic discriminants where the target is a class; neither uses band weights.
    """

    treatment: Treatment
    autoscale: bool = False
    smoothing: float = 8
    ridges: tuple[int, ...] = ()
    processes: tuple[int, ...] = ()
    refocus: bool = False
    regional: bool = False
    discriminants: bool = False

    @property
    def rounds(self) -> int:
        return max((0, *self.ridges, *self.processes))

    @property
    def work(self) -> int:
        """Roughly how long it takes, in ridge fits."""
        processes = len(self.processes) * (1 + self.refocus) + self.regional
        return PREPARING_WORK + self.rounds + PROCESS_WORK * processes


# What is left when a time budget allows nothing else.
QUICKEST = Candidate(Treatment(1), ridges=(0,))

# The most useful come first, as a time budget skips those that no longer fit.
CANDIDATES = (
    Candidate(Treatment(1), ridges=(0, 3), processes=(0, 3), regional=True, discriminants=True),
    Candidate(Treatment(), smoothing=2, ridges=(0, 4, 8, 16)),
    Candidate(
        Treatment(2, snv="after"),
        processes=(0,),
        refocus=True,
        regional=True,
        discriminants=True,
    ),
    Candidate(
        Treatment(snv="before"),
        ridges=(0, 4),
        processes=(0,),
        refocus=True,
        regional=True,
        discriminants=True,
    ),
    Candidate(Treatment(1, window=7), autoscale=True, smoothing=3, ridges=(2, 4, 8)),
    Candidate(Treatment(2), ridges=(3,), processes=(3,), refocus=True, regional=True),
    Candidate(Treatment(1, snv="after"), autoscale=True, ridges=(3,), processes=(0,)),
    Candidate(Treatment(1), smoothing=3, ridges=(4, 8)),
)
