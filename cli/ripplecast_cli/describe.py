"""`ripplecast describe`."""

import json
from collections.abc import Sequence
from pathlib import Path

from ripplecast.event_history import prominent_users
from ripplecast_cli.activity_log import read_activity


def print_description(paths: Sequence[Path], min_posts: int, min_reactions: int, as_json: bool) -> None:
    events = read_activity(paths)
    prominent = prominent_users(events, min_posts, min_reactions)
    counts = {
        "events": len(events),
        "users": len({event.user for event in events}),
        "active": len(prominent.active),
        "popular": len(prominent.popular),
        "both": len(prominent.active & prominent.popular),
    }
    broadcasticity = prominent.broadcasticity
    if as_json:
        print(json.dumps({**counts, "broadcasticity": broadcasticity}), flush=True)
        return
    for name, count in counts.items():
        print(f"{name:<16}{count:>12,}")
    print(
        f"{'broadcasticity':<16}{'none' if broadcasticity is None else f'{broadcasticity:.3f}':>12}",
        flush=True,
    )
