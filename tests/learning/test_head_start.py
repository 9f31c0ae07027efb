"""Models from an archive, and models that cannot be used."""

import asyncio
import json
from contextlib import closing

import msgspec
import pytest

from ripplecast.retraining import Inbox
from ripplecast.store import Writes
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_models.errors import ModelError
from ripplecast_seismic.learning.releases import Candidate, CascadeLedger, forecaster_of
from ripplecast_seismic.learning.review import impose, review
from tests.harness import T0, passing, pipeline, post, repost
from tests.learning.streams import (
    HORIZON,
    bursts,
    cascades,
    learning,
    matured_stream,
    model_status,
    slow_burns,
)
from tests.shared_data import SHARED_DATA, needs_shared_data


def examples(made):
    return [Example(posted, ages, ages * 0 - 1, None, HORIZON) for _, posted, ages in made]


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


def test_a_floor_is_lifted_only_by_a_stream_that_has_none():
    model = impose("learned", examples(cascades(bursts, 0, 300)), HORIZON).serving
    floored = msgspec.structs.replace(model, model=msgspec.structs.replace(model.model, floor=200))
    assert review(floored, examples(cascades(bursts, T0, 400, seed=1))).serving.model.floor == 0
    assert review(floored, examples(cascades(bursts, T0, 200, seed=1, least=300))).serving.model.floor >= 200


def test_a_model_that_is_no_better_is_not_promoted_and_coverage_is_of_cascades_not_calibrated_on():
    made = list(cascades(bursts, T0, 400))
    first = review(Candidate(CascadeModel(HORIZON)), examples(made))
    assert first.promoted and first.serving.record.trained_until < first.serving.record.judged_until
    again = review(first.serving, examples(made))
    assert not again.promoted and again.serving.record == first.serving.record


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


def test_a_damaged_model_is_not_published_and_leaves_the_loaded_one_serving():
    with closing(SqliteStore()) as store:
        with pytest.raises(ModelError):
            CascadeLedger(store).promote(Candidate(CascadeModel(HORIZON, onnx=b"junk")), None)
        CascadeLedger(store).promote(Candidate(CascadeModel(HORIZON, floor=5)), None)
        assert forecaster_of(store, HORIZON).model.floor == 5
        ledger, damage = CascadeLedger(store), Writes()
        ledger.promote(Candidate(CascadeModel(HORIZON, floor=6)), None)
        damage.puts["cascade-models"][ledger.state.current.file] = b"junk"
        store.commit("elsewhere", None, b"", damage)
        assert forecaster_of(store, HORIZON).model.floor == 5
        assert len(store.table("cascade-models")) == 2
