import pytest

from ripplecast.gathering import MOST_BYTES, MOST_BYTES_IN_PARTITION, MOST_RECORDS, Gathering
from ripplecast.log import Batch


def test_polls_join_in_order_and_reading_goes_on_from_the_last():
    gathering = Gathering({0: 5, 1: 0, 2: 9})
    gathering.add([Batch(0, [b"a", None], [5, 6], 7), Batch(1, [b"x"], [0], 1)])
    gathering.add([Batch(0, [b"b"], [8], 9), Batch(1, [], [], 4)])
    assert gathering.batches == {0: Batch(0, [b"a", None, b"b"], [5, 6, 8], 9), 1: Batch(1, [b"x"], [0], 4)}
    assert gathering.positions == {0: 9, 1: 4, 2: 9}


@pytest.mark.parametrize(
    ("partitions", "values"),
    [
        (1, [b""] * (MOST_RECORDS // 2)),
        (1, [bytes(MOST_BYTES_IN_PARTITION // 2)]),
        (64, [bytes(MOST_BYTES // 128)]),
    ],
)
def test_each_limit_ends_a_gathering(partitions, values):
    gathering = Gathering({})
    for full in (False, True):
        gathering.add([Batch(number, values, [0] * len(values), 1) for number in range(partitions)])
        assert gathering.full == full
