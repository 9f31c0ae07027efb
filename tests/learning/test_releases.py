"""Publishing cascade models, going back, and models that cannot be used."""

from contextlib import closing

import pytest

from ripplecast.errors import RipplecastError
from ripplecast.store import Writes
from ripplecast.store.sqlite import SqliteStore
from ripplecast_models.cascades.forecaster import CascadeModel
from ripplecast_models.cascades.seismic import PAPER
from ripplecast_models.cascades.training import calibrated
from ripplecast_models.errors import ModelError
from ripplecast_seismic.learning.releases import Candidate, CascadeLedger, forecaster_of
from tests.harness import T0, passing
from tests.learning.streams import HORIZON, bursts, cascades, examples, learning, model_status


@pytest.fixture
def store():
    with closing(SqliteStore()) as opened:
        yield opened


def publish(store, floor):
    """A model that its floor tells from the others."""
    ledger = CascadeLedger(store)
    ledger.promote(Candidate(CascadeModel(HORIZON, constants=PAPER, floor=floor)), None)
    return ledger.state.current


def damage(store, release):
    writes = Writes()
    writes.puts["cascade-models"][release.file] = b"junk"
    store.commit(release.file.hex(), None, b"", writes)


def test_a_damaged_model_is_not_published_and_leaves_the_loaded_one_serving(store):
    with pytest.raises(ModelError):
        CascadeLedger(store).promote(Candidate(CascadeModel(HORIZON, onnx=b"junk")), None)
    publish(store, 5)
    assert forecaster_of(store, HORIZON).model.floor == 5
    damage(store, publish(store, 6))
    assert forecaster_of(store, HORIZON).model.floor == 5
    assert len(store.table("cascade-models")) == 2


async def test_at_start_up_a_damaged_model_gives_way_to_the_one_before(tmp_path):
    async with learning(data=tmp_path) as service:
        store = service.backend.store
        publish(store, 5)
        damage(store, publish(store, 6))
        await service.send(passing(T0))
        status = await model_status(service, lambda status: status["floor"] == 5)
        assert (status["version"], status["previous_version"]) == (1, None)
        assert forecaster_of(store, HORIZON).model.floor == 5


def test_when_both_models_are_damaged_seismic_takes_over(store):
    for floor in (5, 6):
        damage(store, publish(store, floor))
    assert CascadeLedger(store).repair(HORIZON).model == CascadeModel(HORIZON)
    assert not store.table("cascade-models")


def test_a_rollback_is_refused_if_the_earlier_model_cannot_be_served(store):
    earlier, later = publish(store, 5), publish(store, 6)
    with pytest.raises(RipplecastError, match="horizon"):
        CascadeLedger(store).roll_back(HORIZON / 2)
    damage(store, earlier)
    with pytest.raises(RipplecastError, match="damaged"):
        CascadeLedger(store).roll_back(HORIZON)
    assert CascadeLedger(store).state.current == later


def test_cascades_below_a_new_models_floor_keep_their_intervals(store):
    seismic = calibrated(CascadeModel(HORIZON), examples(cascades(bursts, T0, 100)))
    assert seismic.calibration
    CascadeLedger(store).refresh(Candidate(seismic))
    for floor in (5, 6):
        publish(store, floor)
        assert forecaster_of(store, HORIZON).model.calibration_below_floor == seismic.calibration
