"""`train users`."""

import asyncio
from contextlib import closing

import pytest

from ripplecast.retraining import Inbox
from ripplecast.store.redis import RedisStore
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.runtime import Session
from ripplecast_predictor.trained import Trained, UserLedger, read_trained
from tests.harness import json_lines, on_servers, pipeline
from tests.predictor.test_habit_service import USERS, habit_answer, named, shifts


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(json_lines(shifts(0, 20)))
    return "log.jsonl"


@pytest.mark.parametrize("from_file", [True, False])
def test_a_model_from_a_file_or_the_stored_stream_is_served(command, log, tmp_path, from_file):
    async def fill():
        async with pipeline(data=tmp_path / "data") as service:
            await service.send(shifts(0, 13))

    async def ask():
        async with pipeline(data=tmp_path / "data") as service:
            return await habit_answer(service)

    asyncio.run(fill())
    outcome = command("train", "users", *[log] * from_file, "--data", "data")
    assert outcome.status == 0 and f"24 users and {20 if from_file else 12} windows" in outcome.err
    assert "service's window is 12h" in command("train", "users", log, "--data", "data", "--window", "6h").err
    assert named(asyncio.run(ask())) == USERS[0::3]


def test_with_servers_it_publishes_to_redis(command, log, kafka, redis_server):
    settings = on_servers(kafka, redis_server)
    assert command("train", "users", log, "--window", "6h", **settings).status == 0
    with closing(RedisStore(settings["redis"], settings["namespace"])) as store:
        assert (
            Session(read_trained(store, UserLedger(store, "habit").state.file).onnx, "cpu").window_hours == 6
        )
        assert UserLedger(store, "habit").state.file_windows == 40


def test_a_folder_in_use_is_reached_through_its_inbox(command, log, tmp_path):
    inbox = Inbox(tmp_path / "ripplecast-data", "habit")
    with closing(SqliteStore(tmp_path / "ripplecast-data" / "store.db")):
        assert "handed to the running service" in command("train", "users", log).err
        assert "asked to train" in command("train", "users").err
    assert Session(inbox.read(Trained).onnx, "cpu").name == "habit" and inbox.request.exists()


def test_what_cannot_be_trained_is_refused_in_one_line(command, log, tmp_path):
    (tmp_path / "short.jsonl").write_bytes(json_lines(shifts(0, 2)))
    assert "needs a complete window" in command("train", "users", "short.jsonl").complaint
    assert "need no training" in command("train", "users", log, "--model", "mle").complaint
    assert "--graph is only" in command("train", "users", log, "--graph", log).complaint
    assert "no stored stream" in command("train", "users").complaint
    assert "holds no events" in command("train", "users", "--data", ".").complaint
