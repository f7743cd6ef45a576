"""Agreement with the lab, as tables."""

from collections.abc import Sequence

from app.cli.context import figure, share
from app.cli.terminal import print_table, say
from app.quality.monitoring.agreement import Agreement, ClassAgreement, Significance, ValueAgreement


def print_agreements(label: str, rows: Sequence[tuple[str, str, Agreement]]) -> None:
    """Each row is a target, what `label` heads, and their figures."""
    values = [
        (
            *(target, name, found.n),
            _tested(found.bias, found.bias_test),
            _tested(found.sep, found.sep_test),
            figure(found.rmsep),
            _tested(found.slope, found.slope_test),
            *(share(found.coverage), figure(found.expected_error)),
        )
        for target, name, found in rows
        if isinstance(found, ValueAgreement)
    ]
    if values:
        figures = ["n", "Bias", "SEP", "RMSEP", "Slope", "Coverage", "Expected SEP"]
        print_table(["Target", label, *figures], values)
        say("Bias is predicted - lab. * is significant at 5%.")
    for target, name, found in rows:
        if isinstance(found, ClassAgreement):
            say(
                f"{target}, {label.lower()} {name}: n {found.n}, "
                f"accuracy {share(found.accuracy)}, coverage {share(found.coverage)}"
            )
            labels = next(iter(found.confusion.values()), {})
            counts = [(truth, *row.values()) for truth, row in found.confusion.items()]
            print_table(["Lab \\ predicted", *labels], counts)


def _tested(value: float | None, test: Significance | None) -> str:
    return figure(value) + (" *" if test and test.significant else "")
