"""Where `feed` sends events: a running service, or Kafka."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

import httpx
import msgspec

from ripplecast.errors import RipplecastError, Unavailable
from ripplecast.events import Event, Rejection
from ripplecast.packets import Packet
from ripplecast.settings import Settings
from ripplecast_cli.terminal import note
from ripplecast_ingest.publisher import Publisher

RETRY_DELAY = 1.0
# A destination that has never answered is more likely mistyped than down.
FIRST_CONTACT_ATTEMPTS = 3


class Receipt(msgspec.Struct):
    accepted: int = 0
    ignored: int = 0
    rejected: int = 0
    errors: list[Rejection] = []


class Destination(Protocol):
    @property
    def name(self) -> str:
        """Tells it from other destinations, and holds no secret."""

    async def send(self, events: list[Event]) -> Receipt:
        """Raises Unavailable where trying again may help."""

    async def settle(self) -> None:
        """Wait for what was sent to take effect, where that can be known."""


class _Busy(Unavailable):
    """The service answered, and asked for time."""


class _Service:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client
        self._host = client.base_url.netloc.decode()
        self.name = str(client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._late_before: int | None = None

    async def send(self, events: list[Event]) -> Receipt:
        if self._late_before is None:
            self._late_before = await self._too_late()
        response = await self._post(msgspec.json.Encoder().encode_lines(events), wait=False)
        try:
            return msgspec.json.decode(response.content, type=Receipt)
        except msgspec.MsgspecError:
            raise RipplecastError(f"{self._host} does not answer as Ripplecast does") from None

    async def settle(self) -> None:
        try:
            if (await self._post(b"", wait=True)).status_code == httpx.codes.OK:
                if (now := await self._too_late()) and (late := now - (self._late_before or 0)):
                    note(f"{late:,} events were older than the service's retention; see its clock in /status")
                return
        except Unavailable:
            pass
        note("the events are stored, but the workers have not got through them yet")

    async def _too_late(self) -> int | None:
        """How many events the service has ever found too old, if it will say."""
        try:
            counts = (await self._client.get("status")).json()["counts"]
            return int(max(counts["too_late"], counts["too_late_for_cascades"]))
        except (httpx.TransportError, ValueError, LookupError, TypeError):
            return None

    async def _post(self, body: bytes, wait: bool) -> httpx.Response:
        try:
            response = await self._client.post("events", content=body, params={"wait": wait})
        except httpx.TransportError as error:
            raise Unavailable(f"cannot reach {self._host}: {error or type(error).__name__}") from error
        if response.is_success:
            return response
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise RipplecastError(f"{self._host} wants its API token: set RIPPLECAST_TOKEN to it")
        problem = f"{self._host} answered {response.status_code}: {response.text[:200]}"
        raise (_Busy if response.status_code in (408, 429, 502, 503, 504) else RipplecastError)(problem)


class _Kafka:
    def __init__(self, publisher: Publisher, settings: Settings) -> None:
        self._publisher = publisher
        self.name = f"kafka://{settings.kafka}/{settings.events_topic or settings.namespace}"

    async def send(self, events: list[Event]) -> Receipt:
        await self._publisher.publish(Packet(events))
        return Receipt(accepted=len(events))

    async def settle(self) -> None:
        """Kafka does not know what the workers have done."""


class Patient:
    """Waits out outages. Sending an event twice is harmless, so a failed request is simply sent again."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.name = destination.name
        self._has_answered = False

    async def send(self, events: list[Event]) -> Receipt:
        attempts = 0
        while True:
            attempts += 1
            try:
                receipt = await self._destination.send(events)
            except Unavailable as fault:
                self._has_answered |= isinstance(fault, _Busy)
                if attempts == FIRST_CONTACT_ATTEMPTS:
                    if not self._has_answered:
                        raise
                    note(f"{fault}; still trying")
                await asyncio.sleep(RETRY_DELAY)
            else:
                self._has_answered = True
                return receipt

    async def settle(self) -> None:
        if not self._has_answered:  # with nothing to send, a wrong address would pass for success
            await self.send([])
        await self._destination.settle()


@asynccontextmanager
async def open_destination(settings: Settings, url: str | None) -> AsyncIterator[Patient]:
    if url is None and settings.kafka:
        from ripplecast.log.kafka import KafkaLog

        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
        log = KafkaLog(settings)
        try:
            yield Patient(_Kafka(Publisher(log), settings))
        finally:
            await log.close()
        return
    url = (url or f"http://127.0.0.1:{settings.port}").removesuffix("/events")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65_535:
        raise RipplecastError("--url: write it like http://127.0.0.1:8000")
    headers = {"Content-Type": "application/x-ndjson"}
    if settings.token:
        headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
    timeout = httpx.Timeout(2 * settings.wait_timeout, connect=5)
    async with httpx.AsyncClient(base_url=address, headers=headers, timeout=timeout) as client:
        yield Patient(_Service(client))
