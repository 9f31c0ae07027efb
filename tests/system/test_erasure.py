from ripplecast.keys import key
from tests.harness import T0, delete, passing, pipeline, post, repost
from tests.stored import stored_bytes

WINDOW = 12 * 3600
GONE = "erase/me"
EVENTS = [
    post("theirs", T0, GONE, text="their own words"),
    repost("theirs", T0 + 1, "fan", target_user=GONE, text="their own words"),
    repost("unseen", T0 + 2, "fan", target_user=GONE, text="their own words"),
    repost("unseen", T0 + 2, "fan", text="their own words"),
    post("shared", T0, "author"),
    *(repost("shared", T0 + number, f"u{number}") for number in range(50)),
    repost("shared", T0 + 7, GONE, id="r"),
    {"time": T0 + 9, "user": "fan", "kind": "mention", "mentions": [GONE]},
    {"time": T0 + WINDOW, "user": GONE, "kind": "reply", "target_user": "author"},
]


async def assert_no_trace(service):
    assert (await service.http.get("/cascades/theirs/forecast")).status_code == 404
    assert (await service.forecast("shared"))["observed"] == 50
    assert (await service.forecast("shared", at=10))["observed"] == 11
    assert (await service.forecast("unseen"))["observed"] == 1
    assert (await service.get("/predict/users", user=GONE))["users"] == []
    stored = stored_bytes(service.backend)
    assert not [part for part in stored if GONE.encode() in part or b"their own words" in part]
    assert [part for part in stored if key(GONE) in part] == [key(GONE)], "only the tombstone is left"


async def test_an_erased_user_leaves_no_trace_and_no_replay_revives_them(storage):
    async with pipeline(**storage) as service:
        for event in (EVENTS[:3], EVENTS[3:-1], EVENTS[-1:], passing(T0 + 2 * WINDOW)):
            await service.send(event)
        assert len((await service.get("/predict/users", user=GONE, window_start=T0 + WINDOW))["users"]) == 1
        assert (await service.http.delete(f"/users/{GONE}")).status_code == 200
        await assert_no_trace(service)
    async with pipeline(**storage) as service:
        await service.send(EVENTS)
        await assert_no_trace(service)


async def test_what_an_erasure_rewrites_may_be_larger_than_one_value(tmp_path, monkeypatch):
    monkeypatch.setattr("ripplecast.store.LARGEST_PIECE", 100)
    async with pipeline(data=tmp_path) as service:
        await service.send(EVENTS + passing(T0 + 2 * WINDOW))
        await service.http.delete(f"/users/{GONE}")
        await assert_no_trace(service)
        (journal,) = service.backend.store.lists([f"journal:0:{T0 // 86_400}"])
        assert max(map(len, journal)) == 100
    async with pipeline(data=tmp_path) as service:
        await service.send(EVENTS)
        await assert_no_trace(service)


async def test_an_erasure_may_come_before_the_events(service):
    await service.http.delete(f"/users/{GONE}")
    await service.send(EVENTS + passing(T0 + 2 * WINDOW))
    await assert_no_trace(service)


async def test_a_deleted_posts_text_leaves_the_store(storage):
    async with pipeline(**storage) as service:
        await service.send(EVENTS[:2])
        assert any(b"their own words" in part for part in stored_bytes(service.backend))
        await service.send([delete("theirs", T0 + 60), EVENTS[1]])
        assert not any(b"their own words" in part for part in stored_bytes(service.backend))
