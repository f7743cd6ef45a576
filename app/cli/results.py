"""A prediction in a few words."""

from app.models.result import ClassPrediction, Prediction


def prediction_cell(prediction: Prediction | None) -> str:
    if prediction is None:
        return "-"
    if isinstance(prediction, ClassPrediction):
        others = [name for name in prediction.plausible if name != prediction.label]
        doubt = f", or {', '.join(others)}" if others else ""
        return f"{prediction.label} ({prediction.probabilities[prediction.label]:.0%}){doubt}"
    low, high = prediction.interval
    value = f"{prediction.value:.5g} {prediction.unit or ''}".strip()
    return f"{value} ({low:.5g} to {high:.5g})"
