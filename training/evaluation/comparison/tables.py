"""A comparison as the papers' kind of table."""

from collections.abc import Mapping

from app.cli.terminal import plain, print_table
from training.evaluation.comparison.trial import Comparison
from training.evaluation.test_set import show_metric

CLASS_COLUMNS = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
VALUE_COLUMNS = {"r2": "R²", "r": "R", "rpd": "RPD", "mre": "MRE %"}

LEGEND = (
    "close: these samples cannot tell it from the best. behind: they can, with 95% confidence.\n"
    "The best of many rows is flattered by having been picked; confirm it on new samples."
)


def print_comparison(comparison: Comparison) -> None:
    tested = comparison.folds == 1
    name = f"{comparison.target} ({comparison.unit})" if comparison.unit else comparison.target
    how = "of the test file" if tested else f"held out in {comparison.folds} folds"
    print(plain(f"\n{name}: {comparison.scans} scans of {comparison.samples} samples {how}\n"))

    error = {"rmse": "RMSEP" if tested else "RMSECV"}
    columns = CLASS_COLUMNS if comparison.classes else error | VALUE_COLUMNS
    show = _show_share if comparison.classes else show_metric
    print_table(
        ["Method", "Bands", *columns.values(), "Size", "Training", "Standing"],
        (
            [
                row.method,
                row.bands,
                *(show(row.metrics, key) for key in columns),
                f"{row.bytes / 1000:,.0f} kB",
                f"{row.seconds:.1f} s",
                row.standing,
            ]
            for row in comparison.rows
        ),
    )
    if comparison.classes:
        print("\nPrecision by class\n")
        _print_precision(comparison)


def _print_precision(comparison: Comparison) -> None:
    """The longer of the two lists, methods or classes, runs down the page."""
    methods = [row.method for row in comparison.rows]
    grid = [["", *comparison.classes]]
    for row in comparison.rows:
        label = f"{row.method} {row.bands}" if methods.count(row.method) > 1 else row.method
        shares = (_show_share(row.class_precision, name) for name in comparison.classes)
        grid.append([label, *shares])
    if len(comparison.classes) > len(methods):
        grid = [list(column) for column in zip(*grid, strict=True)]
    print_table(grid[0], grid[1:])


def _show_share(shares: Mapping[str, float], key: str) -> str:
    return f"{shares[key]:.1%}" if key in shares else "-"
