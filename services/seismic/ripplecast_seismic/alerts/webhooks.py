"""Posts alerts to a webhook. Its URL is a secret, so no library's message or log line is passed on."""

import asyncio
import logging
import time
from collections import Counter

import httpx
from pydantic import SecretStr

from ripplecast.backend import Backend
from ripplecast.service import logger
from ripplecast.times import DAY
from ripplecast_seismic.alerts.courier import Courier, TryLater
from ripplecast_seismic.alerts.feed import Alert, Record
from ripplecast_seismic.alerts.rulebook import read_rules
from ripplecast_seismic.alerts.slack import slack_message

TIMEOUT = 10.0
GIVE_UP_AFTER = DAY
_PASSING_FAULTS = (408, 425, 429)


class WebhookCourier(Courier):
    batch = 1

    def __init__(self, backend: Backend, name: str, url: SecretStr) -> None:
        super().__init__(backend, name)
        self._url = url
        self._client = httpx.AsyncClient(follow_redirects=False, timeout=None)
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs the URL of every request

    async def run(self) -> None:
        async with self._client:
            await super().run()

    def choose(self, records: dict[int, Record], outcomes: Counter[str]) -> dict[int, Record]:
        chosen = {}
        for sequence, record in records.items():
            if self.destination not in (record.webhooks or ()):
                continue
            if time.time() - record.fired_at > GIVE_UP_AFTER:
                outcomes["expired"] += 1
            elif record.rule_id not in read_rules(self.backend.store):  # the way to stop a flood
                outcomes["withdrawn"] += 1
            else:
                chosen[sequence] = record
        return chosen

    async def send(self, alerts: list[Alert]) -> str:
        (alert,) = alerts
        response = await self._post(alert)
        if response.is_success:
            return "delivered"
        if response.is_server_error or response.status_code in _PASSING_FAULTS:
            asked = response.headers.get("retry-after", "")
            raise TryLater(f"status {response.status_code}", float(asked) if asked.isdecimal() else 0.0)
        logger.warning("%s refused alert %s with status %d", self.destination, alert.id, response.status_code)
        return "refused"

    async def _post(self, alert: Alert) -> httpx.Response:
        url, message = self._url.get_secret_value(), slack_message(alert)
        try:
            # As a stream, so that the answer's body is never read.
            async with (
                asyncio.timeout(TIMEOUT),
                self._client.stream(
                    "POST", url, json=message, headers={"Idempotency-Key": alert.id}
                ) as answer,
            ):
                return answer
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise TryLater(type(error).__name__) from None
