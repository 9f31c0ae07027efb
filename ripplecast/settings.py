"""Every setting. Each is read from the environment variable `RIPPLECAST_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from ripplecast.errors import RipplecastError
from ripplecast.times import DAY, DEFAULT_HORIZON, HOUR, MINUTE, parse_duration

MAX_WEBHOOKS = 16
_WEBHOOK = re.compile(r"(?:([A-Za-z0-9_-]{1,40})=)?(https?://\S+)")


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def _fits_a_header(token: SecretStr) -> SecretStr:
    if not all("!" <= character <= "~" for character in token.get_secret_value()):
        raise ValueError("use only ASCII letters, digits and punctuation, with no spaces")
    return token


def _webhook_urls(webhooks: SecretStr) -> dict[str, SecretStr]:
    """No message may quote any part of the setting."""
    urls: dict[str, SecretStr] = {}
    for number, entry in enumerate(webhooks.get_secret_value().split(","), 1):
        match = _WEBHOOK.fullmatch(entry.strip())
        try:
            url = str(HttpUrl(match[2] if match else ""))
        except ValidationError:
            raise ValueError(f"write entry {number} as name=https://host/path, with commas between") from None
        name = (match and match[1]) or "default"
        if name in urls or name == "topic":
            raise ValueError(f"entry {number} needs a name of its own, other than `topic`")
        urls[name] = SecretStr(url)
    if len(urls) > MAX_WEBHOOKS:
        raise ValueError(f"give at most {MAX_WEBHOOKS}")
    return urls


def _names_webhooks(webhooks: SecretStr) -> SecretStr:
    _webhook_urls(webhooks)
    return webhooks


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=36_500 * DAY)]
Port = Annotated[int, Field(ge=0, le=65_535)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RIPPLECAST_", env_ignore_empty=True, use_attribute_docstrings=True, frozen=True
    )

    window: Duration = 12 * HOUR
    """The length of a prediction window, in whole hours."""
    step: Duration | None = None
    """The time between predictions, in whole hours up to the window; the window if unset."""
    horizon: Duration = DEFAULT_HORIZON
    """The age at which a cascade's size is final."""
    retrain: str = "habit,twcrn18,learned"
    """What the service trains by itself, or `none`: user models (networks need PyTorch) and `learned`."""
    retrain_every: Duration = DAY
    """The time between their trainings, by the stream's clock."""
    device: Literal["auto", "cuda", "cpu"] = "auto"
    """Where models run: `auto` takes CUDA where it works, and `cuda` fails at start-up where it does not."""
    webhooks: Annotated[SecretStr, AfterValidator(_names_webhooks)] | None = None
    """Slack-compatible webhooks for alerts, as `name=URL,name=URL`; one URL alone is named `default`."""

    data: Path = Path("ripplecast-data")
    """The folder of embedded storage."""
    kafka: str | None = None
    """Kafka's bootstrap servers, as `host:port,host:port`."""
    redis: SecretStr | None = None
    """Redis's URL: `redis://[:password@]host:port/db`, or `rediss://` for TLS."""
    namespace: Name = "ripplecast"
    """The prefix of Kafka topics, consumer groups and Redis keys."""
    events_topic: Name | None = None
    """The Kafka topic that events arrive on; `<namespace>.events` if unset."""
    partitions: Annotated[int, Field(ge=1, le=1024)] = 4
    """The partitions of a Kafka topic that Ripplecast creates, and so the most workers of a kind."""
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How to talk to Kafka."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """The SASL mechanism."""
    kafka_username: str | None = None
    """The SASL user."""
    kafka_password: SecretStr | None = None
    """The SASL password."""
    kafka_ca_file: FilePath | None = None
    """The certificates that vouch for the brokers; the system's if unset."""
    kafka_cert_file: FilePath | None = None
    """A PEM file with the client's certificate and key, for mutual TLS."""

    host: str = "127.0.0.1"
    """The address to listen on; the API needs a token for any but loopback."""
    port: Port = 8000
    """The API's port."""
    worker_port: Port = 0
    """The port of a separate worker's probes and metrics; 0 takes a free one."""
    token: Annotated[SecretStr, AfterValidator(_fits_a_header)] | None = None
    """The bearer token that the API asks for, and that `feed` sends."""
    published_host: str | None = None
    """In a container, the address that the API's port is published on; it decides the need for a token."""

    cascade_retention: Duration | None = None
    """How long a cascade is kept after its first event, by the stream's clock; twice the horizon if unset."""
    activity_retention: Duration = 42 * DAY
    """How much activity is kept and learned from, by the stream's clock."""
    prediction_retention: Duration = 2 * DAY
    """How long earlier user predictions are kept, by the stream's clock."""
    dead_letter_retention: Duration = 7 * DAY
    """How long bad records are kept, by the wall clock."""
    log_retention: Duration = 7 * DAY
    """How long the log keeps records, by the wall clock."""
    embedded_log_megabytes: Annotated[int, Field(ge=0)] = 64
    """The most that each topic of the embedded log keeps of records that are already processed."""

    wait_timeout: Duration = MINUTE
    """How long `wait=true` waits."""
    max_lag: Duration = 30
    """How far workers may fall behind before `POST /events` is slowed, then refused."""
    stall_timeout: Duration = 2 * MINUTE
    """How long a worker may make no progress before `/healthz` fails."""

    @property
    def prediction_step(self) -> float:
        return self.step or self.window

    @property
    def retrained(self) -> list[str]:
        return [] if self.retrain == "none" else [model.strip() for model in self.retrain.split(",")]

    @property
    def webhook_urls(self) -> dict[str, SecretStr]:
        return _webhook_urls(self.webhooks) if self.webhooks else {}

    @property
    def cascade_lifetime(self) -> float:
        return self.cascade_retention or 2 * self.horizon

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.window % HOUR:
            raise ValueError("window must be a whole number of hours")
        if self.prediction_step % HOUR or self.prediction_step > self.window:
            raise ValueError("step must be a whole number of hours, and no longer than the window")
        if self.activity_retention < 2 * self.window:
            raise ValueError("activity_retention must be at least two windows")
        if self.cascade_lifetime < self.horizon:
            raise ValueError("cascade_retention must be at least the horizon")
        if self.kafka_security_protocol.startswith("SASL"):
            if not (self.kafka_username and self.kafka_password):
                raise ValueError("SASL needs kafka_username and kafka_password")
        elif self.kafka_password:
            raise ValueError("kafka_password needs kafka_security_protocol to be SASL_SSL or SASL_PLAINTEXT")
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_security_protocol.endswith("SSL"):
            raise ValueError("Kafka's certificate files need kafka_security_protocol to be SSL or SASL_SSL")
        return self


def load_settings(**options: Any) -> Settings:
    """Settings from the environment, overridden by those `options` that are not None."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        # Not str(error), which repeats the values, and those may be secret.
        fault = error.errors()[0]
        name = "".join(str(part) for part in fault["loc"][:1])
        subject = f" --{name}" if name in given else f" RIPPLECAST_{name.upper()}" if name else ""
        raise RipplecastError(f"bad setting{subject}: {fault['msg'].removeprefix('Value error, ')}") from None
