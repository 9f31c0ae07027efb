"""Models from an archive."""

import asyncio
import json

from ripplecast.retraining import Inbox
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_seismic.learning.releases import Candidate
from ripplecast_seismic.learning.review import impose
from tests.harness import T0, passing, pipeline, post, repost
from tests.learning.streams import (
    HORIZON,
    bursts,
    cascades,
    examples,
    learning,
    matured_stream,
    model_status,
    slow_burns,
)
from tests.shared_data import SHARED_DATA, needs_shared_data


def young(name, reposts):
    shares = [repost(name, T0 + 300 * (n + 1) / reposts, f"u{n}", followers=200) for n in range(reposts)]
    return [post(name, T0, followers=5_000), *shares]


def forecasts(folder, horizon):
    async def run():
        async with pipeline(data=folder, horizon=horizon) as service:
            await service.send(young("small", 3) + young("large", 2_500) + passing(T0 + 600))
            return await service.forecast("small"), await service.forecast("large")

    return asyncio.run(run())


@needs_shared_data
def test_after_training_on_twitter2011_three_reposts_are_not_forecast_in_the_thousands(command, tmp_path):
    trained = command("train", "cascades", SHARED_DATA / "cascades/twitter2011-train.csv.gz", data=tmp_path)
    assert trained.status == 0 and "chosen for reaching" in trained.err
    small, large = forecasts(tmp_path, "7d")
    assert (small["model"], large["model"]) == ("seismic", "learned")
    assert small["final_size"] < 100 and small["low"] is None


def test_an_archive_of_hits_serves_only_hits_and_can_be_rolled_back(command, tmp_path):
    archive = tmp_path / "hits.jsonl"
    archive.write_text("\n".join(map(json.dumps, matured_stream(cascades(slow_burns, 1e9, 80, least=200)))))
    assert "there is no stored stream" in command("rollback").complaint
    assert "too young" in command("train", "cascades", archive).complaint
    assert command("train", "cascades", archive, "--horizon", "12h", data=tmp_path).status == 0
    assert [each["model"] for each in forecasts(tmp_path, HORIZON)] == ["seismic", "learned"]
    assert "training needs 50" in command("train", "cascades", data=tmp_path).complaint
    assert "horizon is 12h" in command("train", "cascades", archive, "--horizon", "6h", data=tmp_path).err
    assert "version 0, seismic, is back" in command("rollback", data=tmp_path).err
    assert [each["model"] for each in forecasts(tmp_path, HORIZON)] == ["seismic", "seismic"]


async def test_the_running_service_takes_a_model_from_its_folder_unless_its_horizon_differs(tmp_path, caplog):
    inbox = Inbox(tmp_path, "learned")
    fitted = impose("seismic-fitted", examples(cascades(bursts, 0, 200)), HORIZON).serving
    async with learning(data=tmp_path, retrain="none") as service:
        await service.send(young("p", 50) + passing(T0 + 600))
        before = await service.forecast("p")
        inbox.leave(Candidate(CascadeModel(HORIZON / 2)))
        await model_status(service, lambda _: not inbox.model.exists())
        assert "the service's horizon is 12h" in caplog.text
        inbox.leave(fitted)
        await model_status(
            service, lambda status: (status["model"], status["version"]) == ("seismic-fitted", 1)
        )
        assert (await service.forecast("p"))["final_size"] < before["final_size"]
