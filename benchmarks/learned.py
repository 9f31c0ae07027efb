"""A `learned` model for the services to serve. The stream is too short for them to train their own."""

from contextlib import closing
from functools import cache
from itertools import chain

from benchmarks.stream import START
from ripplecast.store import Store
from ripplecast.times import DAY, DEFAULT_HORIZON
from ripplecast_ingest.sources.simulator import simulate
from ripplecast_models.cascades.training import train
from ripplecast_seismic.learning.releases import Candidate, CascadeLedger
from ripplecast_seismic.offline import event_examples
from tests.harness import Process

USERS, DAYS = 1000, 10


@cache
def _trained(seed: int) -> Candidate:
    events = list(chain.from_iterable(simulate(seed + 1, START - DAYS * DAY, START, USERS)))
    examples = event_examples(events, DEFAULT_HORIZON, lambda done, total: None)
    return Candidate(train([each for each in examples if each], DEFAULT_HORIZON))


def publish(store: Store, seed: int) -> None:
    with closing(store):
        CascadeLedger(store).promote(_trained(seed), None)


def check_served(api: Process) -> None:
    models = {forecast["model"] for forecast in api.http.get("/cascades").json()["cascades"]}
    assert "learned" in models, f"the ranking's models are {models}"
