"""What the search tries. The same list serves every data set."""

from dataclasses import dataclass

from training.search.treatments import Treatment


@dataclass(frozen=True)
class Candidate:
    """One preprocessing, and after which rounds of band weighting each family is fitted on it.

    `smoothing` is the SD, in points, over which band weights are pooled. With `refocus`, each
    Gaussian process is followed by one that measures distance along the first one's gradients.
    """

    treatment: Treatment
    smoothing: float = 8
    ridges: tuple[int, ...] = ()
    processes: tuple[int, ...] = ()
    discriminants: tuple[int, ...] = ()
    refocus: bool = False


# The most useful come first, as a time budget cuts the list from its end.
CANDIDATES = (
    Candidate(Treatment(1), 8, ridges=(0, 3), processes=(0, 3), discriminants=(0,)),
    Candidate(Treatment(snv_before=True), 8, (0, 4), (0,), (0,), refocus=True),
    Candidate(Treatment(), 2, ridges=(0, 4, 8, 16)),
    Candidate(Treatment(2, snv_after=True), processes=(0,), discriminants=(0,), refocus=True),
    Candidate(Treatment(1, 7, autoscale=True), 3, ridges=(2, 4, 8)),
    Candidate(Treatment(2), 8, ridges=(4,), processes=(4,)),
    Candidate(Treatment(1, snv_after=True, autoscale=True), 8, (3,), (0,), (0,)),
    Candidate(Treatment(1), 3, ridges=(4, 8)),
)
