"""Where a post can be read, from its id alone."""

import re

# Smaller numbers are from before 2010, or far more likely a data set's own serial numbers.
_TWEET = re.compile(r"[1-9][0-9]{14,18}")
_BLUESKY_POST = re.compile(
    r"at://(did:[a-z]+:[A-Za-z0-9._:%-]+)/app\.bsky\.feed\.post/([A-Za-z0-9_~:-][A-Za-z0-9._~:-]*)"
)


def post_link(post_id: str | None, simulated: bool = False) -> str | None:
    """The post's page on Twitter or Bluesky. No id can lead it to another site, or put markup in it."""
    if post_id is None or simulated:
        return None
    if _TWEET.fullmatch(post_id):
        return f"https://x.com/i/status/{post_id}"
    if post := _BLUESKY_POST.fullmatch(post_id):
        return f"https://bsky.app/profile/{post[1]}/post/{post[2]}"
    return None
