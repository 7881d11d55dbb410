"""Every setting of the service. Each is also a `GAITID_*` environment variable."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import platformdirs
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

if TYPE_CHECKING:
    from gaitid_model.bundle import Bundle

DeviceChoice = Literal["auto", "cuda", "cpu"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GAITID_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("gaitid", False))
    """Holds the generated key, and the database unless `database_url` is set."""
    model: str = "base"
    device: DeviceChoice = "auto"
    cpu_precision: Literal["int8", "fp32"] = "int8"
    """The first is several times faster, and takes effect if the bundle has such a graph."""
    database_url: SecretStr | None = None
    api_key: SecretStr | None = None
    """An admin key. While it is set, the one that the first start generated is refused."""
    rate_limit: int | None = Field(None, ge=1)
    """Requests a minute for each key that has no limit of its own."""
    audit_days: float = Field(365, ge=0, le=36500)
    """How long audit entries are kept; 0 keeps them for good."""
    false_match_rate: float | None = Field(None, ge=1e-6, le=0.5)
    """The share of strangers' searches that may match, in place of the bundle's own. Lower, and
    more people go unrecognised."""
    verify_false_match_rate: float = Field(0.001, ge=1e-6, le=0.5)
    """The same for `/verify` and `/compare`, where a stranger has one chance."""
    queue_windows: int | None = Field(None, ge=1)
    """Windows that may wait for the model. More means fewer 503s and longer waits."""
    decoders: int | None = Field(None, ge=0, le=256)
    """Processes that decode uploads. With 0, the service's own threads do."""
    max_body_mb: int = Field(256, ge=1)
    max_requests: int = Field(128, ge=1)
    """Uploads in progress at once. Together they may hold four times `max_body_mb`."""
    upload_seconds: float = Field(120, gt=0)
    drain_seconds: int = Field(90, ge=0)
    """How long a stop waits for requests in progress. A CPU's full queue takes a minute."""
    log_format: Literal["json", "text"] = "json"

    @property
    def database(self) -> tuple[str | None, Path]:
        """The arguments of `Database`."""
        return self.database_url.get_secret_value() if self.database_url else None, self.data_dir

    def load_bundle(self) -> "Bundle":
        from gaitid_model.bundle import Bundle

        bundle = Bundle.load(self.model)
        return bundle if self.cpu_precision == "int8" else bundle.without_int8()

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not all("!" <= character <= "~" for character in key.get_secret_value()):
            raise ValueError("must be printable ASCII without spaces")
        return key
