import pytest

from ripplecast import retraining
from ripplecast_seismic.learning import releases
from tests.cli.conftest import command  # noqa: F401


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(retraining, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(releases, "LOOK_EVERY", 0)
