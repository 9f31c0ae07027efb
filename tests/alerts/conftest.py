import pytest

from tests.alerts.support import alerting


@pytest.fixture
async def service(tmp_path):
    async with alerting(data=tmp_path / "data") as running:
        yield running
