"""What a test does when its server is not installed."""

import os

import pytest

from tests.servers.base import Server
from tests.servers.chromium import Chromium


def require(*servers: type[Server | Chromium]) -> None:
    """Skip the calling test unless these servers are installed. In CI, fail it."""
    for server in servers:
        if server.available():
            continue
        if os.environ.get("CI") == "true":
            pytest.fail(server.hint, pytrace=False)
        pytest.skip(server.hint, allow_module_level=True)
