from app.quality.corrections.decisions import add_adjustment, add_transfer, register
from app.quality.corrections.deriving import recorded_pairs

__all__ = ["add_adjustment", "add_transfer", "recorded_pairs", "register"]
