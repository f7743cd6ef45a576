"""A prediction in a few words."""

from app.models.targets import Prediction


def prediction_cell(prediction: Prediction | None) -> str:
    return prediction.text() if prediction else "-"
