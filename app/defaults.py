"""Where a site keeps its models and its history unless it is told otherwise."""

from pathlib import Path

DEFAULT_STORE = Path("models_store")
DEFAULT_DATABASE_URL = "sqlite:///overtone.db"
