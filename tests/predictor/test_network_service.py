"""The service trains, publishes and runs the paper's networks."""

import json
import sys
from contextlib import closing
from functools import partial

import onnx
import pytest

from ripplecast.store.redis import RedisStore
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.runtime import Session
from ripplecast_models.users import Training
from ripplecast_predictor import retrainer
from ripplecast_predictor.published import read_state
from ripplecast_predictor.trained import Trained, UserLedger, read_trained
from ripplecast_predictor.training import train
from tests.harness import T0, json_lines, on_servers, pipeline, run_command, separate_services
from tests.predictor.test_habit_service import USERS, WINDOW, chances, history, shifts, until
from tests.stored import stored_bytes


def quickly_trained(model, users=24, epochs=5):
    past = history(12)
    return train(
        model, past.only(past.first_active.argsort().argsort() < users), Training(max_epochs=epochs)
    )[0]


def test_a_running_predictor_answers_with_twcrn18_afresh_across_a_close(tmp_path, kafka, redis_server):
    settings = on_servers(kafka, redis_server) | {"retrain": "none"}
    with separate_services(tmp_path, settings) as api:
        with closing(RedisStore(settings["redis"], settings["namespace"])) as store:
            UserLedger(store, "twcrn18").publish(quickly_trained("twcrn18", epochs=30), None)
        answers = []
        for events in (shifts(0, 16), shifts(16, 17)):
            api.http.post("/events?wait=true", content=json_lines(events))
            answers.append(api.http.get("/predict/users?model=twcrn18").json())
        what_if = api.http.post("/predict/users?model=twcrn18", json={"active": USERS[2::3]}).json()

    before, after = answers
    assert after["window_start"] == before["window_end"]
    assert len(before["users"]) == len(after["users"]) == 24
    assert chances(after) != pytest.approx(chances(before), abs=1e-4)
    assert chances(what_if) == pytest.approx(chances(before), abs=1e-5)


async def test_the_service_trains_the_networks_on_its_schedule(tmp_path):
    async with pipeline(data=tmp_path, retrain="twpn") as service:
        await service.send(shifts(0, 16))

        async def served():
            return (await service.get("/status"))["models"]["users"][2:]

        assert await until(served) == ["twpn"]


@pytest.mark.parametrize("installed", [True, False])
async def test_twcrn18_is_trained_by_default_wherever_pytorch_is_installed(tmp_path, monkeypatch, installed):
    monkeypatch.delenv("RIPPLECAST_RETRAIN")
    monkeypatch.setattr(retrainer, "torch_installed", lambda: installed)
    monkeypatch.setattr(retrainer, "COMMAND", [sys.executable, "-c", "raise SystemExit('not now')"])
    async with pipeline(data=tmp_path) as service:
        await service.send(shifts(0, 16))
        await retrainer.Retrainer(service.backend, "twcrn18").turn()
        assert UserLedger(service.backend.store, "twcrn18").leased == installed


async def test_a_network_says_whom_it_leaves_out_and_is_scored_on_everyone(service):
    UserLedger(service.backend.store, "twmn").publish(quickly_trained("twmn", users=6), None)
    await service.send(shifts(0, 5))
    answer = await service.get("/predict/users", model="twmn")
    assert (len(answer["users"]), "covers 6 of the 24 users" in answer["detail"]) == (6, True)
    await service.send(shifts(5, 6))
    assert read_state(service.backend.store).scores[-1].tallies["twmn"].reacted == 8


async def test_an_erased_user_leaves_a_networks_answers_and_no_id_is_stored(service):
    UserLedger(service.backend.store, "twpn").publish(quickly_trained("twpn"), None)
    await service.send(shifts(0, 5))
    await service.http.delete(f"/users/{USERS[0]}")
    assert sorted(chances(await service.get("/predict/users", model="twpn"))) == USERS[1:]
    assert not any(USERS[0].encode() in part for part in stored_bytes(service.backend))


@pytest.mark.parametrize("fault", ["cut short", "another model", "another user list"])
async def test_the_old_model_keeps_serving_when_a_bad_one_is_published(service, fault):
    good = quickly_trained("twpn")
    bad = {
        "cut short": Trained(good.onnx[:-9], WINDOW, users=good.users),
        "another model": quickly_trained("twmn"),
        "another user list": Trained(good.onnx, WINDOW, users=good.users[8:]),
    }[fault]
    UserLedger(service.backend.store, "twpn").publish(good, None)
    await service.send(shifts(0, 5))
    before = await service.get("/predict/users", model="twpn")
    UserLedger(service.backend.store, "twpn").publish(bad, None)
    await service.send(shifts(5, 8))
    after = await service.get("/predict/users", model="twpn")
    assert after["users"] == before["users"] and after["window_start"] > before["window_start"]


def test_the_pointer_switches_last_and_no_chunk_is_left_behind(monkeypatch):
    monkeypatch.setattr("ripplecast.store.LARGEST_PIECE", 100)
    store, old, new = SqliteStore(), Trained(b"old" * 90, WINDOW), Trained(b"new" * 200, WINDOW)
    UserLedger(store, "twpn").publish(old, T0)

    def commit_until(left, *arguments):
        next(left)
        SqliteStore.commit(store, *arguments)

    for commits in range(8):
        store.commit = partial(commit_until, iter(range(commits)))
        with pytest.raises(StopIteration):
            UserLedger(store, "twpn").publish(new, T0)
        assert read_trained(store, UserLedger(store, "twpn").state.file) == old
    del store.commit
    UserLedger(store, "twpn").publish(new, T0)
    file = UserLedger(store, "twpn").state.file
    assert (read_trained(store, file), set(store.table("trained"))) == (new, set(file.fields))


def test_a_model_can_be_written_to_a_file_with_its_users(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(json_lines(shifts(0, 12)))
    run_command(
        "train", "users", "log.jsonl", "--model", "twpn", "--output", "m.onnx", cwd=tmp_path, check=True
    )
    model = (tmp_path / "m.onnx").read_bytes()
    metadata = {entry.key: entry.value for entry in onnx.load_from_string(model).metadata_props}
    assert (json.loads(metadata["users"]), Session(model, "cpu").width) == (USERS, 24)
    assert not (tmp_path / "ripplecast-data").exists()
