import pytest

from ripplecast import retraining
from ripplecast_models.cascades import training
from ripplecast_seismic.learning import releases
from tests.cli.conftest import command  # noqa: F401


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(retraining, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(releases, "LOOK_EVERY", 0)


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    """In this process only: a retrainer's child trains with the defaults."""
    monkeypatch.setattr(training, "STEPS", 150)
    monkeypatch.setattr(training, "MOMENTS", 5_000)
