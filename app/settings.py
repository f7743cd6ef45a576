"""The server's options, each also an OVERTONE_* variable."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.defaults import DEFAULT_DATABASE_URL, DEFAULT_STORE


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OVERTONE_", frozen=True, env_ignore_empty=True)

    store: Path = DEFAULT_STORE
    database_url: str = Field(default=DEFAULT_DATABASE_URL, repr=False)
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    trainer: bool = Field(default=True, description="Start a trainer, where training is installed.")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    link_key: str | None = Field(default=None, repr=False, description="Made anew at each start.")
    max_body_mb: int = Field(default=32, ge=1)
    max_cube_mb: int = Field(default=2048, ge=1)
    max_requests: int = Field(default=2048, ge=1, description="In progress at once, in one worker.")
    client_timeout: float = Field(default=15, gt=0, description="Seconds that a caller may stall.")
