"""Where a site keeps its models and its history unless it is told otherwise."""

from pathlib import Path

DEFAULT_STORE = Path("models_store")
DEFAULT_DATABASE = Path("overtone.db")
DEFAULT_DATABASE_URL = f"sqlite:///{DEFAULT_DATABASE}"
