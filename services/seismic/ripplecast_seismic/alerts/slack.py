"""An alert as a Slack message.

Slack shows the blocks, where users' words are plain text. Notifications, and services that take
Slack's format but not its blocks, show `text`, where those words are code.
"""

import html
import time

from ripplecast.clock import LIVE_WITHIN
from ripplecast.events import MAX_TEXT_LENGTH
from ripplecast.times import format_duration
from ripplecast_seismic.alerts.feed import Alert
from ripplecast_seismic.alerts.rules import describe

# A zero-width space breaks a mention or an address, and leaves it readable.
_BREAK = "\u200b"
_DEFUSED = str.maketrans({"`": "'", "@": f"@{_BREAK}"})


def slack_message(alert: Alert) -> dict[str, object]:
    forecast = alert.forecast
    labelled = {
        "Text": forecast.text,
        "Author": forecast.author,
        "Post": forecast.id,
        "Rule": alert.rule_name,
    }
    words = {label: _inert(value) for label, value in labelled.items() if value}
    summary, footer = _summary(alert), f"Alert {alert.id}"
    plain = "\n".join([*(f"{label}: {value}" for label, value in words.items()), footer])
    return {
        "text": "\n".join([summary, *(f"{label}: `{value}`" for label, value in words.items()), footer]),
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": summary, "verbatim": True}},
            {"type": "section", "text": {"type": "plain_text", "text": plain, "emoji": False}},
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _summary(alert: Alert) -> str:
    """Only our own words, so it may hold markup."""
    forecast = alert.forecast
    expected = f"{forecast.final_size:,.0f}"
    if forecast.low is not None and forecast.high is not None:
        expected += f" ({forecast.low:,.0f} to {forecast.high:,.0f})"
    age = "so far" if forecast.partial else f"after {format_duration(forecast.age)}"
    delay = time.time() - forecast.as_of.timestamp() if forecast.as_of else 0.0
    parts = [
        delay > LIVE_WITHIN and f"*Not live: this is {format_duration(delay)} old.*",
        f"*{describe(alert.kind, alert.size).capitalize()}*:",
        f"{forecast.observed:,} reposts {age}, heading for {expected}.",
        forecast.as_of and f"As of {forecast.as_of:%Y-%m-%d %H:%M} UTC.",
        forecast.partial and "Only part of this cascade was seen.",
        forecast.simulated and "Simulated.",
        alert.link and f"<{alert.link}|Open the post>",
    ]
    return " ".join(part for part in parts if part)


def _inert(words: str) -> str:
    line = "".join(character if character.isprintable() else " " for character in words[:MAX_TEXT_LENGTH])
    return html.escape(line.translate(_DEFUSED).replace("://", f":{_BREAK}//"), quote=False)
