import random

import pytest

from ripplecast.checkpoints import Gap
from ripplecast.store import Writes
from ripplecast_predictor.history import read_retained
from ripplecast_predictor.published import model_name
from tests import oracle
from tests.harness import T0, passing, pipeline

HOUR = 3600
WINDOW = 12 * HOUR


def act(user, time, kind="reply"):
    return {"time": time, "user": user, "kind": kind}


def chatter(windows, seed=0):
    rng = random.Random(seed)
    return [
        act(
            f"u{int(30 * rng.random() ** 2)}",
            T0 + rng.random() * windows * WINDOW,
            rng.choice(["post", "reply"]),
        )
        for _ in range(25 * windows)
    ]


def chances(answer):
    return {entry["user"]: entry["probability"] for entry in answer["users"]}


async def test_before_a_window_has_closed_the_answer_says_when_to_ask_again(service):
    empty = await service.get("/predict/users")
    assert (empty["users"], empty["windows"], empty["ready_at"]) == ([], 0, None)
    await service.send([act("a", T0 + HOUR)])
    waiting = await service.get("/predict/users")
    assert (waiting["users"], waiting["windows"], waiting["ready_at"]) == ([], 0, "2023-11-15T12:00:00Z")
    await service.send([act("b", T0 + WINDOW)])
    first = await service.get("/predict/users")
    assert (first["model"], first["windows"], list(chances(first))) == ("mle-smooth", 1, ["a"])
    assert (first["window_start"], first["window_end"]) == ("2023-11-15T12:00:00Z", "2023-11-16T00:00:00Z")


async def test_mle_is_the_count_over_closed_windows_and_late_events_are_taken_in(storage):
    events = chatter(10)
    async with pipeline(**storage) as service:
        sent = passing(T0 + 10 * WINDOW + HOUR)
        for part in (events[:100], events[100:]):
            sent += part
            await service.send(sent)
            answer = await service.get("/predict/users", model="mle")
            assert chances(answer) == pytest.approx(oracle.mle(sent, T0 + 10 * WINDOW), abs=1e-6)
        assert answer["windows"] == 10
        assert list(chances(answer).values()) == sorted(chances(answer).values(), reverse=True)
        assert all(entry["will_react"] == (entry["probability"] >= 0.5) for entry in answer["users"])


async def test_a_shorter_step_predicts_from_the_rolling_vector(tmp_path):
    events = chatter(6)
    async with pipeline(data=tmp_path, window="6h", step="1h") as service:
        for hour in (73, 74):
            await service.send(events + passing(T0 + hour * HOUR + 5))
            answer = await service.get("/predict/users", model="mle")
            assert answer["window_start"] == f"2023-11-18T0{hour - 72}:00:00Z"
            expected = oracle.mle(events + passing(T0 + 73 * HOUR + 5), T0 + hour * HOUR, hours=6)
            assert chances(answer) == pytest.approx(expected, abs=1e-6)


async def test_a_what_if_runs_the_same_model_on_other_input(service):
    alternating = [act("echo", T0 + window * WINDOW) for window in range(0, 8, 2)]
    await service.send([*alternating, act("other", T0 + 8 * WINDOW)])

    async def what_if(active):
        return (await service.http.post("/predict/users?model=mle", json={"active": active})).json()

    assert (
        chances(await what_if([])) == chances(await service.get("/predict/users", model="mle")) == {"echo": 1}
    )
    answer = await what_if(["echo", "stranger"])
    assert (chances(answer), answer["unknown_users"]) == ({"echo": 0}, ["stranger"])


async def test_the_old_model_goes_on_serving_when_the_new_file_is_corrupt(service):
    await service.send(chatter(4) + passing(T0 + 4 * WINDOW))
    before = await service.http.post("/predict/users", json={"active": ["u1"]})
    await service.send(passing(T0 + 5 * WINDOW))
    store = service.backend.store
    (chunk,) = store.lists([model_name("mle-smooth")])[0]
    for number, corrupt in enumerate(
        [chunk[:-50], b"\x80\x04not a model", store.lists([model_name("mle")])[0][0]]
    ):
        writes = Writes()
        writes.replace(model_name("mle-smooth"), [corrupt])
        store.commit(f"test-{number}", None, b"", writes)
        after = await service.http.post("/predict/users", json={"active": ["u1"]})
        assert after.json()["users"] == before.json()["users"] != []


async def test_users_leave_with_their_activity_and_predictions_with_their_retention(tmp_path):
    async with pipeline(data=tmp_path, activity_retention="2d", prediction_retention="12h") as service:
        await service.send([act("leaver", T0)])
        for window in range(1, 7):
            await service.send([act("stayer", T0 + window * WINDOW)])
            answer = await service.get("/predict/users")
            assert ("leaver" in chances(answer), answer["windows"]) == (window <= 4, min(window, 4))
        kept = [
            (await service.http.get("/predict/users", params={"window_start": T0 + n * WINDOW})).status_code
            for n in (4, 5, 6)
        ]
        assert kept == [404, 200, 200]
        await service.send([act("leaver", T0)])
        assert (await service.get("/status"))["counts"]["too_late"] == 1


async def test_a_window_with_a_gap_is_no_label(service):
    await service.send(chatter(4))
    store, gap = service.backend.store, Gap("lost", T0 + WINDOW + 5, T0 + 2 * WINDOW)
    history = read_retained(store, service.backend.settings, T0 + 4 * WINDOW, [gap])
    assert history.complete.tolist() == [True, False, True, True]


async def test_a_feed_that_was_down_teaches_nothing(service):
    regular = [act("echo", T0 + window * WINDOW) for window in (*range(0, 20, 2), *range(60, 70, 2))]
    await service.send(regular + passing(T0 + 60 * WINDOW) + passing(T0 + 70 * WINDOW))
    answer = await service.get("/predict/users", model="mle", user="echo")
    assert (chances(answer), answer["windows"]) == ({"echo": 1}, 29)


async def test_activity_is_the_last_twelve_hours(service):
    await service.send(
        [act("old", T0 + HOUR - 1), act("poster", T0 + HOUR, "post"), act("replier", T0 + WINDOW)]
    )
    assert (await service.get("/activity"))["users"] == [
        {"user": "poster", "reacted": False},
        {"user": "replier", "reacted": True},
    ]
