"""The service trains `habit`, serves it, scores every model, and prefers the best."""

import asyncio
import functools
import sys

import pytest
from onnx.helper import make_node
from prometheus_client.parser import text_string_to_metric_families

from ripplecast import retraining
from ripplecast.checkpoints import Gap
from ripplecast.errors import Stale
from ripplecast.event_history import history_of
from ripplecast.events import Event
from ripplecast.keys import key
from ripplecast.retraining import Inbox
from ripplecast.settings import Settings
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.runtime import FEATURES, OUTPUT, Graph, Session, pack
from ripplecast_models.users import Training, export
from ripplecast_models.users.habit import fit_habit, predict_with
from ripplecast_models.users.scores import Tally
from ripplecast_predictor import retrainer
from ripplecast_predictor.history import retained_slots
from ripplecast_predictor.published import Edition, FilePointer, Scored, read_state
from ripplecast_predictor.retrainer import Retrainer, is_due
from ripplecast_predictor.scoring import best_model, score_closed
from ripplecast_predictor.trained import Trained, TrainingState, UserLedger
from tests.harness import T0, json_lines, pipeline
from tests.models.histories import RELEASED
from tests.stored import stored_bytes

HOUR, WINDOW, DAY = 3600, 12 * 3600, 86_400
USERS = [f"user-{number:02}" for number in range(24)]


def shifts(first, last):
    """Each user replies in one window of three, which the last window alone cannot tell."""
    return [
        {
            "time": T0 + window * WINDOW + number % 12 * HOUR,
            "user": user,
            "kind": "reply",
            "target_user": target,
        }
        for window in range(first, last)
        for number, (user, target) in enumerate(zip(USERS, reversed(USERS), strict=True))
        if number % 3 == window % 3
    ]


def history(windows):
    return history_of([Event(**event) for event in shifts(0, windows)], WINDOW)


@functools.cache
def fitted():
    return fit_habit(history(12), Training())


def trained():
    return Trained(export(fitted(), "habit", history(12)), WINDOW, 12)


def chances(answer):
    return {entry["user"]: entry["probability"] for entry in answer["users"]}


def named(answer):
    return sorted(entry["user"] for entry in answer["users"] if entry["will_react"])


async def until(check):
    async with asyncio.timeout(120):
        while not (result := await check()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return result


async def habit_answer(service):
    async def answer():
        found = await service.get("/predict/users", model="habit")
        return found if found["users"] else None

    return await until(answer)


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(retraining, "POLL_SECONDS", 0.05)


async def test_a_new_install_trains_habit_and_prefers_it_once_it_has_done_best(storage):
    async with pipeline(**storage, retrain_every="30d") as service:
        await service.send(shifts(0, 5))
        waiting = await service.get("/predict/users", model="habit")
        assert waiting["users"] == [] and "not trained yet" in waiting["detail"]
        assert (await service.get("/status"))["models"]["users"] == ["mle", "mle-smooth"]

        await service.send(shifts(5, 16))
        assert named(await habit_answer(service)) == USERS[0::3]
        for window in range(16, 20):
            assert (await service.get("/predict/users"))["model"] != "habit"
            await service.send(shifts(window, window + 1))
        answer = await service.get("/predict/users")
        assert (answer["model"], named(answer)) == ("habit", USERS[1::3])

        models = (await service.get("/status"))["models"]
        assert models["scores"]["habit"] == {"precision": 1, "recall": 1, "f1": 1, "windows": 4}
        families = text_string_to_metric_families((await service.http.get("/metrics")).text)
        samples = {(s.name, s.labels.get("model")): s.value for family in families for s in family.samples}
        assert samples["ripplecast_users_f1", "mle"] == models["scores"]["mle"]["f1"] < 1
        assert samples["ripplecast_users_default", "habit"] == 1


async def test_the_stored_stream_gives_the_answers_of_the_file_and_what_ifs_change_them(storage):
    async with pipeline(**storage) as service:
        UserLedger(service.backend.store, "habit").publish(trained(), None)
        await service.send(shifts(0, 10))
        answer = await habit_answer(service)
        assert chances(answer) == pytest.approx(
            dict(zip(USERS, fitted().predict(history(9)), strict=True)), abs=1e-5
        )

        async def what_if(active):
            return (await service.http.post("/predict/users?model=habit", json={"active": active})).json()

        assert await what_if([*USERS[2::3], "stranger"]) == answer | {"unknown_users": ["stranger"]}
        early = await what_if([*USERS[2::3], USERS[0]])
        assert chances(early)[USERS[0]] < chances(answer)[USERS[0]]


async def test_a_file_that_the_first_release_published_is_still_served(service):
    onnx = (RELEASED / "habit.onnx").read_bytes()
    UserLedger(service.backend.store, "habit").publish(Trained(onnx, WINDOW), None)
    await service.send(shifts(0, 10))
    session = Session(onnx, "cpu")
    expected = dict(zip(USERS, predict_with(session.run, history(9), session.width), strict=True))
    assert chances(await habit_answer(service)) == pytest.approx(expected, abs=1e-5)
    what_if = await service.http.post("/predict/users?model=habit", json={"active": USERS[2::3]})
    assert chances(what_if.json()) == pytest.approx(expected, abs=1e-5)


async def test_an_erased_user_leaves_no_trace_in_habit(service):
    UserLedger(service.backend.store, "habit").publish(trained(), None)
    for window in range(5):
        await service.send(shifts(window, window + 1))
    gone = USERS[0]
    assert gone in chances(await habit_answer(service))
    await service.http.post("/predict/users?model=habit", json={"active": [gone]})
    await service.http.delete(f"/users/{gone}")
    what_if = (await service.http.post("/predict/users?model=habit", json={"active": [gone]})).json()
    assert what_if["unknown_users"] == [gone] and len(what_if["users"]) == 23
    stored = stored_bytes(service.backend)
    assert [part for part in stored if gone.encode() in part or key(gone) in part] == [key(gone)]


async def test_scores_and_predictions_stay_bounded(tmp_path):
    async with pipeline(data=tmp_path, prediction_retention="1h", retrain_every="99d") as service:
        UserLedger(service.backend.store, "habit").publish(trained(), T0)
        for window in (0, 1, 2, 3, 15, 27, 28):
            await service.send(shifts(window, window + 1))
        state = read_state(service.backend.store)
        assert [(each.window_start - T0) / WINDOW for each in state.scores] == [15, 27]
        names = {part for part in stored_bytes(service.backend) if part.startswith(b"prediction:habit")}
        assert names == {f"prediction:habit:{T0 + 28 * WINDOW}".encode()}


@pytest.mark.parametrize(
    ("gaps", "scores"), [([], 1), ([Gap("lost", T0 + 3 * WINDOW + 5, T0 + 9 * WINDOW)], 0)]
)
async def test_a_prediction_is_scored_once_and_not_across_a_gap(service, gaps, scores):
    await service.send(shifts(0, 4))
    store, close = service.backend.store, T0 + 4 * WINDOW
    state, slots = read_state(store), retained_slots(store, service.backend.settings, close)
    state.scores = []
    for _ in range(2):
        score_closed(store, state, slots, close, gaps)
    assert [each.tallies["mle"].reacted for each in state.scores] == [8] * scores


@pytest.mark.parametrize("fault", ["corrupt", "another window"])
async def test_a_model_that_cannot_be_used_is_left_out(tmp_path, fault):
    onnx = trained().onnx[:-99] if fault == "corrupt" else trained().onnx
    async with pipeline(data=tmp_path, window="12h" if fault == "corrupt" else "6h") as service:
        UserLedger(service.backend.store, "habit").publish(Trained(onnx, WINDOW), None)
        await service.send(shifts(0, 4))
        assert (await service.get("/status"))["models"]["users"] == ["mle", "mle-smooth"]
        assert (await service.get("/predict/users"))["users"]


async def test_the_running_service_takes_in_a_model_or_a_request_from_its_folder(service):
    inbox, store = Inbox(service.backend.settings.data, "habit"), service.backend.store
    await service.send(shifts(0, 6))
    inbox.leave(trained())
    await habit_answer(service)
    assert UserLedger(store, "habit").state.file_windows == 12
    inbox.request.touch()
    await until(lambda: asyncio.to_thread(lambda: UserLedger(store, "habit").state.file_windows == 0))
    assert not inbox.model.exists() and not inbox.request.exists()


async def test_after_a_failure_the_lease_holds_every_replica_back(service, monkeypatch, tmp_path, caplog):
    runs = tmp_path / "runs"
    failing = f"open({str(runs)!r}, 'a').write('x'); raise SystemExit('no memory')"
    monkeypatch.setattr(retrainer, "COMMAND", [sys.executable, "-c", failing])
    await service.send(shifts(0, 16))
    await until(lambda: asyncio.to_thread(lambda: "no memory" in caplog.text))
    await Retrainer(service.backend, "habit").turn()
    assert runs.read_text() == "x"
    assert (await service.get("/predict/users"))["users"]


async def test_serving_goes_on_during_a_training_and_stopping_ends_it(tmp_path, monkeypatch):
    began = tmp_path / "began"
    endless = f"import time; open({str(began)!r}, 'w'); time.sleep(999)"
    monkeypatch.setattr(retrainer, "COMMAND", [sys.executable, "-c", endless])
    async with pipeline(data=tmp_path) as service:
        await service.send(shifts(0, 16))
        await until(lambda: asyncio.to_thread(began.exists))
        await service.send(shifts(16, 17))
        assert (await service.get("/predict/users"))["windows"] == 16
        assert UserLedger(service.backend.store, "habit").leased
    async with pipeline(workers=(), data=tmp_path) as stopped:
        assert not UserLedger(stopped.backend.store, "habit").leased


async def test_an_archive_that_has_outrun_the_predictor_costs_no_lease(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(retrainer, "is_due", lambda *_: False)
        async with pipeline(data=tmp_path) as service:
            await service.send(shifts(0, 16))
    async with pipeline(workers=("ingest",), data=tmp_path) as service:
        await service.http.post("/events", content=json_lines(shifts(16, 140)))

        async def read_to_the_end():
            return (await service.get("/status"))["lag"]["ingest"] == 0

        await until(read_to_the_end)
        await Retrainer(service.backend, "habit").turn()
        assert UserLedger(service.backend.store, "habit").state == TrainingState()


def test_a_trainer_that_lost_its_lease_cannot_publish():
    store = SqliteStore()
    slow = UserLedger(store, "habit")
    slow.lease(0)
    UserLedger(store, "habit").lease(60)
    with pytest.raises(Stale):
        slow.publish(Trained(b"late", WINDOW), None)


@pytest.mark.parametrize(
    ("state", "windows", "due"),
    [
        ({"file": None}, 13, False),
        ({"file": None}, 14, True),
        ({"published_at": T0 - WINDOW}, 50, False),
        ({"published_at": T0 - DAY}, 50, True),
        ({"published_at": T0, "window": HOUR}, 50, True),
        ({"file_windows": 700}, 83, False),
        ({"file_windows": 700}, 84, True),
    ],
)
def test_when_a_training_is_due(state, windows, due):
    state = TrainingState(**{"file": FilePointer(b"1", 1), "window": WINDOW} | state)
    assert is_due(state, Edition(T0, T0 + WINDOW, windows, b"", spanned=windows), Settings()) == due


def test_quiet_weekends_do_not_put_off_a_training_for_ever():
    state = TrainingState(file=FilePointer(b"1", 1), window=WINDOW, file_windows=700)
    assert is_due(state, Edition(T0, T0 + WINDOW, 60, b"", spanned=84), Settings())


async def test_a_file_that_loads_but_cannot_run_is_left_out(service):
    narrow = pack(
        Graph(
            FEATURES,
            1,
            [make_node("Flatten", [FEATURES], ["flat"], axis=0), make_node("Squeeze", ["flat"], [OUTPUT])],
        ),
        name="habit",
        threshold=0.5,
        window_hours=12,
    )
    assert Session(narrow, "cpu").width == 1
    UserLedger(service.backend.store, "habit").publish(Trained(narrow, WINDOW), None)
    await service.send(shifts(0, 4))
    assert (await service.get("/status"))["models"]["users"] == ["mle", "mle-smooth"]


async def test_scores_do_not_outlive_a_change_of_window(tmp_path):
    async with pipeline(data=tmp_path) as service:
        for window in range(4):
            await service.send(shifts(window, window + 1))
        assert read_state(service.backend.store).scores
    async with pipeline(data=tmp_path, window="6h") as service:
        await service.send(shifts(4, 5))
        state = read_state(service.backend.store)
        assert {each.window_end - each.window_start for each in state.editions} == {6 * HOUR}
        assert all(each.window_start >= T0 + 3 * WINDOW + 6 * HOUR for each in state.scores)


def test_the_default_needs_four_scores_and_is_compared_on_shared_windows():
    def scored(**hits):
        return Scored(0, {model: Tally(count, 10, 10) for model, count in hits.items()})

    easy, hard = [scored(old=9)] * 9, [scored(old=2, new=3)] * 4
    assert best_model(easy + hard[:3], ["old", "new"], "old") == "old"
    assert best_model(easy + hard, ["old", "new"], "old") == "new"
    assert best_model([scored(old=2, new=2)] * 4, ["old", "new"], "new") == "new"
    assert best_model([], ["mle", "mle-smooth"], "habit") == "mle-smooth"
