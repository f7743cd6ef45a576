"""What `overtone train` says when it is done."""

from collections.abc import Iterator, Mapping

from app.cli.terminal import plain, print_table
from app.models.manifest import REPORT_FILE
from app.models.store import ModelStore
from training.calibration import Calibration
from training.evaluation.test_set import show_metric
from training.wording import Text

LISTED_REMOVALS = 10


def print_summary(calibration: Calibration) -> None:
    for line in _describe_fits(calibration):
        print(plain(line))
    print()
    rows = []
    for target in calibration.manifest.targets:
        name = f"{target.name} ({target.unit})" if target.unit else target.name
        rows.append([name, "held-out", *_figures(target.metrics, "RMSECV")])
        if target.test_metrics:
            rows.append([name, "test", *_figures(target.test_metrics, "RMSEP")])
    print_table(["Target", "Samples", "Scans", "Figures"], rows)
    if calibration.manifest.recipe == "imported":
        print(Text("imported_method"))
    else:
        print("Held-out figures are of training samples that neither the fit nor its search saw.")
    if evaluation := calibration.evaluation:
        counts = ", ".join(f"{count} {status}" for status, count in evaluation.statuses.items())
        print(f"Test figures count every scan; the service would answer {counts}.")
    print(f"\n{plain(calibration.manifest.fitness)}")


def print_version(store: ModelStore, task: str, version: int, promote: str) -> None:
    serving = store.pointer(task).version
    if serving == version:
        print(f"Stored {task} version {version}, which is now serving.")
    else:
        print(f"Stored {task} version {version}. Version {serving} keeps serving until you run:")
        print(f"  {plain(promote)}")
    print(plain(f"Report: {store.folder(task, version) / REPORT_FILE}"))


def _describe_fits(calibration: Calibration) -> Iterator[str]:
    trained = set(calibration.data.sample_ids)
    for name, why in calibration.report.left_out:
        if name not in trained:
            yield f"Left out {name}. {why}"
    scores = calibration.evaluation.targets if calibration.evaluation else {}
    for target in calibration.targets:
        fit, names = target.fit, target.data.sample_ids
        yield f"{target.name}: {fit.summary}."
        yield from (f"  {each}" for each in (*fit.notes, *target.remarks(scores.get(target.name))))
        if blank := len(calibration.data) - len(names):
            yield f"  {blank} scans have no value for it."
        if removed := sorted(set(fit.removed) - set(fit.outliers)):
            yield f"  Removed {len(removed)} scans from the fit:"
        for row in removed[:LISTED_REMOVALS]:
            yield f"    {names[row]}: {fit.removed[row]}"
        if len(removed) > LISTED_REMOVALS:
            yield "    The report lists the others."


def _figures(metrics: Mapping[str, float], error: str) -> tuple[str, str]:
    labels = {
        "rmse": error,
        "bias": "bias",
        "r2": "R²",
        "rpd": "RPD",
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced",
        "sensitivity": "sensitivity",
        "specificity": "specificity",
    }
    shown = (
        f"{label} {show_metric(metrics, key)}" for key, label in labels.items() if key in metrics
    )
    return show_metric(metrics, "n"), ", ".join(shown)
