import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ripplecast.columns import AUTHOR, ID, TEXT, Columns
from ripplecast.errors import BadRecord
from ripplecast.events import MAX_ID_LENGTH, Event
from ripplecast.keys import key, partition_of, partitions_of, to_array, to_list
from ripplecast.log import Message
from ripplecast.packets import MAX_BYTES
from ripplecast.shares import Share, pack_share, unpack_share
from tests.harness import T0, post, repost

# Written by release 0.1.0: a post, reposts by a, b, c and d, the delete of a's, and the erasure of b.
RELEASED_SHARE = (
    b"\xc1\x01\x84\xa6events\x96"
    b"\x86\xa4time\xcbA\xd9U\x02\x80\x00\x00\x00\xa4user\xa6author\xa4kind\xa4post\xa2id\xa1p"
    b"\xa9followers\t\xa4text\xa2hi"
    b"\x85\xa4time\xcbA\xd9U\x02\x80@\x00\x00\xa4user\xa1a\xa4kind\xa6repost\xa2id\xa3p/a\xa4root\xa1p"
    b"\x85\xa4time\xcbA\xd9U\x02\x80\x80\x00\x00\xa4user\xa1b\xa4kind\xa6repost\xa2id\xa3p/b\xa4root\xa1p"
    b"\x85\xa4time\xcbA\xd9U\x02\x80\xc0\x00\x00\xa4user\xa1c\xa4kind\xa6repost\xa2id\xa3p/c\xa4root\xa1p"
    b"\x85\xa4time\xcbA\xd9U\x02\x81\x00\x00\x00\xa4user\xa1d\xa4kind\xa6repost\xa2id\xa3p/d\xa4root\xa1p"
    b"\x84\xa4time\xcbA\xd9U\x02\x82@\x00\x00\xa4user\xa7someone\xa4kind\xa6delete\xa2id\xa3p/a"
    b"\xa6erased\x91\xc4\x08WZ\x0b\x1cD\xd8\x84?\xa5clock\xcbA\xd9U\x02\x82@\x00\x00\xa6source\x92\x00\x00"
)
# And a repost by e.
RELEASED_PACKET = (
    b"\xc1\x01\x82\xa6events\x91"
    b"\x85\xa4time\xcbA\xd9U\x02\x85\x00\x00\x00\xa4user\xa1e\xa4kind\xa6repost\xa2id\xa3p/e\xa4root\xa1p"
    b"\xa7ignored\x01"
)


def columns(*events):
    return Columns.of(msgspec.convert(events, list[Event]))


def labels(events):
    return list(zip(*(events.labels_at(part, slice(None)) for part in (ID, AUTHOR, TEXT)), strict=True))


async def test_what_the_first_release_left_in_either_topic_is_read(service):
    await service.backend.log.append(
        [Message("reposts", 0, RELEASED_SHARE), Message("events", 0, RELEASED_PACKET)]
    )
    await service.send([repost("p", T0 + 30, "c", id="p/c2"), repost("p", T0 + 4, "d")])
    forecast = await service.forecast("p")
    assert (forecast["seen"], forecast["text"], forecast["author"]) == (3, "hi", "author")
    assert (await service.get("/dead-letters"))["dead_letters"] == []


def test_a_large_share_is_split_under_kafkas_limit_with_nothing_lost_or_doubled():
    names = [f"{number:😀>{MAX_ID_LENGTH}}" for number in range(4000)]
    events = columns(*(repost(name, T0, "u", id="r", target_user=name) for name in names + names))
    records = pack_share(Share(events, [key("gone")], 5.0, (1, 2)))
    parts = [unpack_share(record) for record in records]
    joined = Columns.joined([part.events for part in parts])

    assert max(map(len, records)) <= MAX_BYTES
    assert labels(joined) == [(name, name, None) for name in names + names]
    assert to_list(joined["root"]) == list(map(key, names + names))
    assert [user for part in parts for user in part.erased] == [key("gone")]
    assert {(part.clock, part.source) for part in parts} == {(5.0, (1, 2))}


def test_reposts_share_a_label_only_where_that_loses_nothing():
    events = columns(
        repost("p", T0, "a"),
        repost("p", T0, "b", target_user="author"),
        repost("p", T0, "c", target_user="author", text="hi"),
        post("p", T0, text="hello"),
        repost("p", T0, "d"),
    )
    bare = ("p", None, None)
    assert labels(events) == [
        bare,
        ("p", "author", None),
        ("p", "author", "hi"),
        ("p", "author", "hello"),
        bare,
    ]
    assert events.labels.shape[1] == 4


@pytest.mark.parametrize(
    "damage",
    [{"rows": b"short"}, {"labels": [[], [], []]}, {"labels": [["p"], [], []]}, {"labels": [[None]] * 3}],
)
def test_a_damaged_share_is_a_bad_record(damage):
    (record,) = pack_share(Share(columns(post("p", T0)), [], None, None))
    with pytest.raises(BadRecord, match="damaged"):
        unpack_share(record[:2] + msgspec.msgpack.encode(msgspec.msgpack.decode(record[2:]) | damage))


def test_writers_and_readers_agree_on_a_cascades_partition():
    keys = [key(str(number)) for number in range(100)]
    assert partitions_of(to_array(keys), 7).tolist() == [partition_of(each, 7) for each in keys]


@given(
    st.lists(
        st.builds(
            Event,
            time=st.just(T0),
            user=st.sampled_from("uv"),
            kind=st.sampled_from(["post", "repost", "delete"]),
            id=st.sampled_from("pq"),
            root=st.sampled_from([None, "p"]),
            target_user=st.sampled_from([None, "u"]),
            text=st.sampled_from([None, "hi"]),
        ),
        min_size=1,
        max_size=6,
    )
)
@example([Event(user="u", kind="repost", text="names no original"), Event(user="u", kind="delete", id="p")])
@example([Event(user="u", kind="post", id="p"), Event(user="u", kind="repost")])
def test_each_event_has_the_label_of_its_own_original(events):
    assert labels(Columns.of(events)) == [
        (each.cascade, each.target_user if each.kind == "repost" else each.user, each.text) for each in events
    ]
