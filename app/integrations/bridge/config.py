"""The bridge's TOML file. Paths in it are relative to the file."""

import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from app.errors import InvalidInputError, invalid_input
from app.text.names import MAX_NAME_LENGTH, name_key

LOOPBACK = "127.0.0.1"
STALE_STREAM_SECONDS, STALE_INSTRUMENT_SECONDS = 10, 600


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return folder / path


File = Annotated[Path, AfterValidator(_beside_config)]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=10**7)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00]+$")]
# A value's unit, or a class target's classes, whose places from 1 on are their numbers in Modbus.
UnitOrClasses = str | list[str]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Channel(Section):
    """A stream or an instrument. Its targets are stated, so no new model can move a register."""

    name: Name
    task: Name
    stream: Name | None = None
    instrument_id: str | None = None
    targets: dict[Name, UnitOrClasses] = Field(min_length=1, max_length=200)
    stale_seconds: Seconds | None = None
    address: int | None = Field(default=None, ge=0, le=65535)

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_source(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        if ("stream" in given) == ("instrument_id" in given):
            raise ValueError("give either stream or instrument_id")
        return {"name": given.get("stream") or given.get("instrument_id"), **given}

    @model_validator(mode="after")
    def _fits_in_a_topic(self) -> Self:
        if set(self.name) & set("/+#"):
            raise ValueError("give the channel a name without /, + or #")
        return self

    @property
    def lifetime(self) -> float:
        """The seconds after its measurement at which a value goes bad."""
        default = STALE_STREAM_SECONDS if self.stream else STALE_INSTRUMENT_SECONDS
        return self.stale_seconds or default

    @property
    def source(self) -> tuple[str, str, str]:
        return source_of(self.task, self.stream, self.instrument_id)


class Listener(Section):
    host: str = LOOPBACK

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


class OpcUa(Listener):
    """`clients` is a folder with the certificate of each client that may connect."""

    port: Port = 4840
    certificate: File | None = None
    private_key: File | None = None
    clients: File | None = None

    @model_validator(mode="after")
    def _secure_off_loopback(self) -> Self:
        given = [self.certificate, self.private_key, self.clients]
        if not all(given) and (any(given) or not self.is_loopback):
            raise ValueError("give certificate, private_key and clients; only loopback needs none")
        return self


class Modbus(Listener):
    port: Port = 5020
    low_word_first: bool = False


class Mqtt(Listener):
    """`host` is the broker's. `tasks` limits whose results are published."""

    port: Port | None = None
    tls: bool | None = None
    ca_file: File | None = None
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    topic: str = Field(default="overtone", pattern=r"^[^+#\x00]+$", max_length=MAX_NAME_LENGTH)
    tasks: list[str] | None = None
    state: File | None = None

    @property
    def uses_tls(self) -> bool:
        return bool(self.ca_file or not self.is_loopback) if self.tls is None else self.tls


class BridgeConfig(Section):
    url: str | None = None
    key: str | None = Field(default=None, repr=False)
    ca_file: File | None = None
    service_timeout: Annotated[Seconds, Field(ge=0.5)] = 5
    channel: list[Channel] = []
    opcua: OpcUa | None = None
    modbus: Modbus | None = None
    mqtt: Mqtt | None = None

    @model_validator(mode="after")
    def _serves_something(self) -> Self:
        if not (self.opcua or self.modbus or self.mqtt):
            raise ValueError("add a section [opcua], [modbus] or [mqtt]")
        if (self.opcua or self.modbus) and not self.channel:
            raise ValueError("add a [[channel]] for each stream or instrument to serve")
        if len({name_key(each.name) for each in self.channel}) < len(self.channel):
            raise ValueError("give each channel a name of its own")
        return self


def source_of(task: str, stream: str | None, instrument_id: str | None) -> tuple[str, str, str]:
    """Equal for a channel and for the records that it shows."""
    key = name_key(stream or "")
    return task, key, "" if key else name_key(instrument_id or "")


def read_config(path: Path) -> BridgeConfig:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return BridgeConfig.model_validate(given, context=path.parent)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidInputError(
            "{file} is not TOML in UTF-8: {problem}.", code="bad_toml", file=path, problem=error
        ) from error
    except ValidationError as error:
        raise invalid_input(error.errors()).within("{file}: {cause}", file=path) from error


def cannot_listen(protocol: str, host: str, port: int) -> InvalidInputError:
    return InvalidInputError(
        "{protocol} cannot listen on {host}, port {port}.",
        "Check that the address is this machine's, and that the port is free and allowed.",
        code="cannot_listen",
        protocol=protocol,
        host=host,
        port=port,
    )
