"""The machine's own Chromium, driven by Playwright."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tests.servers.base import MissingServerError, find_program

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_NAMES = ("chromium", "chromium-browser", "google-chrome")
# Without these it calls home at every start.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


class Chromium:
    hint = "Chromium is missing: install chromium, or put it on PATH"

    @classmethod
    def available(cls) -> bool:
        return find_program(*_NAMES) is not None

    @classmethod
    @contextlib.contextmanager
    def launch(cls) -> Iterator["Browser"]:
        """Playwright holds this thread's event loop meanwhile, so no async test can run."""
        from playwright.sync_api import sync_playwright

        if not cls.available():
            raise MissingServerError(cls.hint)
        with (
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=find_program(*_NAMES), args=_FLAGS) as browser,
        ):
            yield browser
