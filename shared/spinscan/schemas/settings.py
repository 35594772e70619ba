"""The server's settings, read from SPINSCAN_* variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from spinscan.schemas.problems import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPINSCAN_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("spinscan"))
    port: int = Field(default=8000, ge=0, le=65535)
    redis_url: str | None = Field(default=None, pattern=r"^(rediss?|unix)://")
    max_upload_bytes: PositiveInt = 8 * 2**30
    job_time_limit: PositiveFloat = 1800
    lease_seconds: PositiveFloat = 8
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"

    @property
    def store_dir(self) -> Path:
        return self.data_dir.expanduser() / "store"

    @property
    def redis_dir(self) -> Path:
        return self.data_dir.expanduser() / "redis"

    def required_redis_url(self) -> str:
        if not self.redis_url:
            raise InputError(
                "no-redis", "Set SPINSCAN_REDIS_URL, or use `spinscan serve`, which runs its own Redis."
            )
        return self.redis_url
