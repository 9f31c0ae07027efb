"""Cascades like a live stream's: most get a repost or none. Their timing is unlike SEISMIC's."""

import numpy as np

from ripplecast_models.cascades.bins import NO_BINS, with_reposts
from ripplecast_models.cascades.examples import Example
from ripplecast_models.cascades.moments import Moment

HOUR, DAY = 3600.0, 86_400.0
WEEK = 7 * DAY


def live_like(count, seed, horizon=WEEK, appeal=0.0, spread=2.0, delay=1500.0):
    """`appeal` is the log of the median expected size, and `delay` the median repost's age."""
    rng = np.random.default_rng(seed)
    examples = []
    for place in range(count):
        expected = rng.lognormal(appeal, spread)
        seconds = np.sort(rng.lognormal(np.log(delay) + rng.normal(0, 0.3), 1.5, rng.poisson(expected)))
        seconds = seconds[seconds <= horizon]
        followers = np.round(rng.lognormal(5, 1.5, len(seconds)))
        author = round(3000 * expected * rng.lognormal(0, 0.7))
        examples.append(Example(60.0 * place, seconds, followers, author, horizon))
    return examples


def moment(example, age):
    size = example.size(age)
    bins = with_reposts(NO_BINS, example.seconds[:size], example.followers[:size])
    return Moment(bins, size, 0.0, age, example.author_followers)


def without_followers(example):
    return example._replace(followers=np.full(len(example.seconds), -1.0), author_followers=None)
