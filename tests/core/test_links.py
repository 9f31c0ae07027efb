import pytest

from ripplecast.links import post_link

POST = "at://did:plc:abc123/app.bsky.feed.post/3kq5xyzabcd2k"


def test_tweets_and_bluesky_posts_link_to_their_pages():
    assert post_link("1724567890123456789") == "https://x.com/i/status/1724567890123456789"
    assert post_link(POST) == "https://bsky.app/profile/did:plc:abc123/post/3kq5xyzabcd2k"


def test_a_simulated_post_has_no_link():
    assert post_link("1724567890123456789", simulated=True) is None


@pytest.mark.parametrize(
    "post_id",
    [
        None,
        "42",
        "1724567890123456789\n",
        "javascript:alert(1)",
        POST + "|click>",
        POST + "/../../x",
        "at://did:plc:abc123/app.bsky.feed.post/..",
        POST.replace("feed.post", "feed.like"),
    ],
)
def test_any_other_id_has_no_link(post_id):
    assert post_link(post_id) is None
