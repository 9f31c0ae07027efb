"""Many events in one log record: how the API and `feed` send them."""

from typing import TypeVar

import msgspec

from ripplecast.errors import BadRecord
from ripplecast.events import Event, Rejection
from ripplecast.keys import Key
from ripplecast.versions import FORMAT

# No JSON text begins with 0xC1, so packets and producers' own records can share a topic.
MARK = bytes([0xC1, FORMAT])
# Under the 1 MB that a Kafka broker takes by default.
MAX_BYTES = 900_000

T = TypeVar("T")


class Packet(msgspec.Struct, omit_defaults=True):
    events: list[Event] = []
    ignored: int = 0
    refused: int = 0
    """How many records the sender rejected. `rejected` may list only the first of them."""
    rejected: list[Rejection] = []
    erased: list[Key] = []
    clock: float | None = None
    source: tuple[int, int] | None = None
    """Release 0.1.0 wrote packets to the reposts topic too, with these two fields of a share."""


_decoder = msgspec.msgpack.Decoder(Packet)


def pack(packet: Packet) -> list[bytes]:
    """One record, or several where one would be too large."""
    record = MARK + msgspec.msgpack.encode(packet)
    if len(record) <= MAX_BYTES or len(packet.events) + len(packet.rejected) < 2:
        return [record]
    events, rejected = (len(packet.events) + 1) // 2, len(packet.rejected) // 2
    first = msgspec.structs.replace(
        packet, events=packet.events[:events], rejected=packet.rejected[:rejected]
    )
    second = Packet(packet.events[events:], rejected=packet.rejected[rejected:])
    return pack(first) + pack(second)


def unpack(record: bytes | None) -> Packet:
    if not record or not record.startswith(MARK):
        raise BadRecord(f"not a packet of format version {FORMAT}")
    return decoded(record, _decoder)


def decoded(record: bytes, decoder: msgspec.msgpack.Decoder[T]) -> T:
    """What follows a record's mark."""
    try:
        return decoder.decode(memoryview(record)[len(MARK) :])
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise BadRecord(f"damaged packet: {error}") from error
