"""Simulated events, dressed as the v1.1 tweets of Twitter's streaming API: about 4 KB each on average."""

import time

import msgspec

from ripplecast.events import Event
from ripplecast.keys import key

_COLOURS = ("background", "link", "sidebar_border", "sidebar_fill", "text")
_FLAGS = ("protected", "verified", "geo_enabled", "contributors_enabled", "is_translator", "default_profile")
_EMPTY = ("geo", "coordinates", "place", "contributors", "in_reply_to_screen_name")


def as_tweet(event: Event) -> bytes:
    if event.kind == "delete":
        status = {**_id("id", event.id), **_id("user_id", event.user)}
        return msgspec.json.encode({"delete": {"status": status, "timestamp_ms": f"{event.time * 1000:.0f}"}})
    named = [] if event.kind == "quote" else [event.target_user, *event.mentions]
    tweet = _tweet(event.id, event.time, event.user, event.followers, filter(None, named))
    if event.kind == "repost":
        original = _tweet(event.root, event.root_time, event.target_user, event.root_followers, ())
        tweet["retweeted_status"] = original | {"retweet_count": event.root_reposts}
    elif event.kind == "reply":
        tweet |= _id("in_reply_to_user_id", event.target_user)
    elif event.kind == "quote":
        quoted = _tweet(f"before {event.id}", event.time, event.target_user, None, ())
        tweet |= {"is_quote_status": True, "quoted_status": quoted}
    return msgspec.json.encode(tweet | {"timestamp_ms": f"{event.time * 1000:.0f}"})


def _id(field: str, name: str | None) -> dict:
    number = name and int.from_bytes(key(name)) >> 4
    return {field: number, f"{field}_str": number and str(number)}


def _date(seconds: float) -> str:
    return time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(seconds))


def _tweet(name, seconds, user, followers, named) -> dict:
    mentions = [{"screen_name": each, "name": each, **_id("id", each), "indices": [3, 18]} for each in named]
    return {
        "created_at": _date(seconds),
        **_id("id", name),
        "text": f"Something worth passing on about {name}, at about the length that people used to write…",
        "source": '<a href="https://example.com/download/phone" rel="nofollow">A client for a phone</a>',
        "truncated": False,
        **_id("in_reply_to_status_id", None),
        **_id("in_reply_to_user_id", None),
        "user": _user(user, followers),
        **dict.fromkeys(_EMPTY),
        "is_quote_status": False,
        **dict.fromkeys(("quote_count", "reply_count", "retweet_count", "favorite_count"), 0),
        "entities": {"hashtags": [], "urls": [], "user_mentions": mentions, "symbols": []},
        **dict.fromkeys(("favorited", "retweeted"), False),
        "filter_level": "low",
        "lang": "en",
    }


def _user(name: str, followers: int | None) -> dict:
    picture = f"images.example.com/profile_images/{key(name).hex()}/{name}_normal.jpg"
    return {
        **_id("id", name),
        "name": name.title(),
        "screen_name": name,
        "location": "Somewhere, on Earth",
        "url": f"https://example.com/{name}",
        "description": f"{name} writes about this and that, and says that reposts are not endorsements. " * 2,
        **dict.fromkeys(_FLAGS, False),
        "followers_count": followers,
        **dict.fromkeys(("friends_count", "listed_count", "favourites_count", "statuses_count"), 1234),
        "created_at": _date(1_300_000_000),
        **dict.fromkeys(("utc_offset", "time_zone", "lang", "following", "notifications")),
        **{f"profile_{part}_color": "C0DEED" for part in _COLOURS},
        **{f"profile_{part}_url": f"http://{picture}" for part in ("background_image", "image", "banner")},
        **{f"profile_{part}_url_https": f"https://{picture}" for part in ("background_image", "image")},
    }
