import pytest

from ripplecast.clock import IngestCheckpoint, stream_from
from ripplecast.columns import Columns
from ripplecast.events import Event
from ripplecast.log import Span
from tests.harness import T0

DAY = 86_400
YEAR = 365 * DAY
WALL = T0 + 20 * YEAR


class Topic:
    """Ingest's view of a topic, with the wall clock passed in."""

    def __init__(self, partitions=2):
        self.checkpoints = [IngestCheckpoint(topic_id="t") for _ in range(partitions)]

    def read(self, partition, *sightings):
        events = Columns.of([Event(time=time, user=user, kind="post") for time, user in sightings])
        self.checkpoints[partition].observe(events["time"], events["user"])

    def look(self, behind=(), wall=WALL):
        spans = [Span("t", 0, int(number in behind)) for number in range(len(self.checkpoints))]
        stream = stream_from(self.checkpoints, spans, wall)
        for checkpoint in self.checkpoints:
            checkpoint.advance_clock([stream.clock])
            checkpoint.live = stream.live
        return stream


def test_the_first_event_sets_the_clock_and_a_week_is_taken_at_once():
    topic = Topic()
    assert topic.look().clock is None
    topic.read(0, (T0, "a"))
    assert topic.look().clock == T0
    topic.read(1, (T0 + 7 * DAY, "a"), (T0 + 14 * DAY, "a"))
    assert topic.look().clock == T0 + 14 * DAY


@pytest.mark.parametrize("stray", [T0 + 10 * YEAR, T0 - 10 * YEAR])
@pytest.mark.parametrize("partition", [0, 1])
@pytest.mark.parametrize("first", [True, False])
def test_a_stray_date_does_not_move_the_clock(stray, partition, first):
    topic = Topic()
    good = [(T0 + number, f"u{number}") for number in range(5)]
    if not first:
        topic.read(0, *good)
        topic.look()
    topic.read(partition, (stray, "stray"))
    topic.read(0, *good)
    assert topic.look().clock == T0 + 4


def test_a_long_step_needs_three_users_wherever_they_are():
    topic = Topic(3)
    topic.read(0, (T0, "a"))
    topic.look()
    topic.read(0, *[(T0 + YEAR + number, "a") for number in range(100)])
    topic.read(1, (T0 + YEAR, "b"), (T0 + 3 * YEAR, "far"))
    assert topic.look().clock == T0
    topic.read(2, (T0 + YEAR, "c"))
    assert topic.look().clock == T0 + YEAR + 99


def test_the_clock_waits_for_a_partition_with_a_backlog_and_never_goes_back():
    topic = Topic()
    topic.read(0, *[(T0 + 5 * DAY, user) for user in "abc"])
    assert topic.look(behind=[1]).clock is None
    topic.read(1, *[(T0, user) for user in "abc"])
    assert topic.look(behind=[1]).clock == T0
    assert topic.look().clock == T0 + 5 * DAY
    assert topic.look(behind=[1]).clock == T0 + 5 * DAY


def test_only_a_live_stream_follows_the_wall_clock_and_only_at_zero_lag():
    archive, live = Topic(), Topic()
    for topic in (archive, live):
        topic.read(0, (T0, "a"))
    assert archive.look(wall=T0 + 301).clock == archive.look(wall=T0 + DAY).clock == T0
    assert live.look(wall=T0 + 299).live
    assert live.look(behind=[0], wall=T0 + DAY).clock == T0 + 299
    assert live.look(wall=T0 + DAY).clock == T0 + DAY


def test_a_live_feed_that_has_stopped_is_a_silence_before_it_resumes():
    topic = Topic()
    topic.read(0, (T0, "a"))
    assert topic.look(wall=T0).silences == topic.look(wall=T0 + DAY).silences == [(0, T0)]
    assert topic.look(wall=T0 + 2 * DAY).silences == [(0, T0), (T0, T0 + 2 * DAY)]


def test_the_clock_never_passes_the_wall_clock():
    topic = Topic()
    topic.read(0, (T0 - 5, "a"), (T0 + 590, "hasty"))
    assert topic.look(wall=T0).clock == T0


@pytest.mark.parametrize("partitions", [1, 4])
@pytest.mark.parametrize("newest_first", [False, True])
def test_one_users_timeline_sets_the_same_clock_in_any_order(partitions, newest_first):
    topic, times = Topic(partitions), sorted(range(T0, T0 + 200 * DAY, 3600), reverse=newest_first)
    for partition in range(partitions):
        share = len(times) // partitions
        topic.read(partition, *((time, "only") for time in times[partition * share :][:share]))
    assert topic.look().clock == max(times)


def test_a_busy_user_does_not_crowd_out_a_witness():
    topic = Topic(1)
    for batch in (
        [(T0, "a")],
        [(T0 + YEAR, "c"), *((T0 + YEAR + n, "a") for n in range(5000))],
        [(T0 + YEAR, "b")],
    ):
        topic.read(0, *batch)
        clock = topic.look().clock
    assert clock == T0 + YEAR + 4999


def test_silences_are_the_time_before_the_stream_and_days_without_an_event():
    topic = Topic()
    topic.read(0, (T0 + 5, "a"), (T0 + DAY + 9, "a"), (T0 + 3 * DAY, "a"))
    assert len(topic.look().silences) == 3
    topic.read(1, (T0 + 9, "b"), (T0, "b"))
    assert topic.look().silences == [(0, T0), (T0 + DAY + 9, T0 + 3 * DAY)]
