"""The server's settings, read from SPINSCAN_* variables."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from spinscan.schemas.problems import InputError

_DAY_S = 24 * 3600
_KEY = re.compile(r"[!-~]{16,}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _most_of_the_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 3 // 4


def _split(keys: SecretStr) -> list[str]:
    return keys.get_secret_value().replace(",", " ").split()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SPINSCAN_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    api_keys: SecretStr = SecretStr("")

    data_dir: Path = Field(default_factory=lambda: user_data_path("spinscan"))
    redis_url: str | None = Field(default=None, pattern=r"^(rediss?|unix)://", repr=False)
    store_url: str | None = Field(default=None, pattern=r"^s3://")
    stack_cache_bytes: PositiveInt = 4 * 2**30

    max_upload_bytes: PositiveInt = 8 * 2**30
    min_free_bytes: NonNegativeInt = 128 * 2**20
    max_queued: PositiveInt = 1000
    job_time_limit: PositiveFloat = 1800
    job_memory_bytes: PositiveInt = Field(default_factory=_most_of_the_memory)
    idle_memory_bytes: PositiveInt = 950 * 10**6
    result_retention: float = Field(default=7 * _DAY_S, ge=1, le=36500 * _DAY_S)
    upload_retention: float = Field(default=_DAY_S, ge=1, le=36500 * _DAY_S)

    lease_seconds: PositiveFloat = 8
    drain_seconds: NonNegativeFloat = 25
    heartbeat_file: Path | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: SecretStr) -> SecretStr:
        if keys.get_secret_value() and not all(_KEY.fullmatch(key) for key in _split(keys) or [""]):
            raise ValueError("each key needs 16 or more ASCII characters. Make one: openssl rand -hex 24")
        return keys

    @property
    def keys(self) -> list[str]:
        return _split(self.api_keys)

    @property
    def store_dir(self) -> Path:
        return self.data_dir.expanduser() / "store"

    @property
    def redis_dir(self) -> Path:
        return self.data_dir.expanduser() / "redis"

    def permitted_host(self) -> str:
        if not self.keys and not is_loopback(self.host):
            raise InputError(
                "keys-needed",
                f"Other machines could reach {self.host!r}, so it needs API keys. "
                "Set SPINSCAN_API_KEYS; `openssl rand -hex 24` makes one.",
            )
        return self.host

    def required_redis_url(self) -> str:
        if not self.redis_url:
            raise InputError(
                "no-redis", "Set SPINSCAN_REDIS_URL, or use `spinscan serve`, which runs its own Redis."
            )
        return self.redis_url
