"""Events per CPU-second, where each is a v1.1 tweet."""

from statistics import mean

from benchmarks import peers
from benchmarks.bench import Bench, report, report_multiple, report_rate
from benchmarks.deployment import deployed
from benchmarks.tweets import as_tweet
from ripplecast_ingest.formats.twitter_v1 import Tweet, _User

SHARE_OF_THE_STREAM = 1 / 5


class TweetOrNotice(Tweet):
    user: _User | None = None


def run(bench: Bench) -> None:
    events = bench.events[: int(bench.size * SHARE_OF_THE_STREAM)]
    report(
        f"{len(events):,} tweets, on average", f"{mean(len(as_tweet(e)) for e in events[::50]):,.0f} bytes"
    )
    with deployed(bench) as deployment:
        rest = deployment.warm_up(events, as_tweet)
        ours = report_rate("Ripplecast", len(rest), deployment.read_backlog(rest, as_tweet))
    topic, count = deployment.topic, len(events)
    report_rate(
        "aiokafka and msgspec, only decoding", count, peers.bare_loop(bench, topic, count, TweetOrNotice)
    )
    quix = report_rate("Quix Streams, only counting", count, peers.quix(bench, topic, count))
    report_multiple("Against Quix Streams", ours / quix, 2)
