"""Times `habit`: python -m benchmarks.habit. Each part runs in a process of its own, for its peak memory."""

import argparse
import asyncio
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from ripplecast import activity
from ripplecast.backend import open_backend
from ripplecast.checkpoints import cell_name
from ripplecast.clock import IngestCheckpoint
from ripplecast.keys import key, to_array
from ripplecast.settings import Settings
from ripplecast.store import Writes
from ripplecast.store.sqlite import SqliteStore
from ripplecast.times import HOUR
from ripplecast_models.runtime import Session
from ripplecast_models.users import History, Hour, Training, export
from ripplecast_models.users.habit import fit_habit, predict_with
from ripplecast_predictor.published import read_state
from ripplecast_predictor.trained import Trained, UserLedger
from ripplecast_predictor.worker import Predictor

WINDOW_HOURS = 12
FIRST_HOUR = 40_000 * WINDOW_HOURS
RETAINED_WINDOWS = 84


def made_up(users: int, windows: int, hours_a_day: float) -> History:
    """Users with long-tailed rates and an hour of their own. Half of their active hours hold a reaction."""
    rng = np.random.default_rng(1)
    rate, peak = rng.lognormal(0, 1, users), rng.uniform(0, 24, users)
    rate *= hours_a_day / 24 / rate.mean()
    friend = rng.integers(users, size=users, dtype=np.int32)
    hours = [Hour()] * (windows * WINDOW_HOURS)
    for of_day in range(24):
        chance = (rate * (1 + np.cos((of_day - peak) * np.pi / 12))).astype(np.float32)
        for at in range(of_day, len(hours), 24):
            active = np.flatnonzero(rng.random(users, np.float32) < chance).astype(np.int32)
            reacted = active[rng.random(len(active)) < 0.5]
            targets = (friend[reacted] + rng.integers(8, size=len(reacted), dtype=np.int32)) % users
            hours[at] = Hour(active, reacted, np.column_stack([reacted, targets]))
    return History([f"{user:09}" for user in range(users)], hours, WINDOW_HOURS, np.ones(windows, np.bool_))


def size(history: History) -> str:
    active = sum(len(hour.active) for hour in history.hours)
    return f"{len(history.users):,} users, {history.windows} windows, {active:,} active hours"


@contextmanager
def measured(what: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(
        f"{what}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU-seconds,"
        f" peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MiB",
        flush=True,
    )


def train(users: int, hours_a_day: float) -> bytes:
    history = made_up(users, 120, hours_a_day)
    with measured(f"Train and export {size(history)}"):
        return export(fit_habit(history, Training()), "habit", history)


def predict(model: bytes, users: int, hours_a_day: float) -> None:
    history = made_up(users, 112, hours_a_day)
    with measured(f"Load and predict {size(history)}"):
        predict_with(Session(model, "cpu").run, history)


def fill_store(folder: Path, model: bytes, users: int, hours_a_day: float) -> None:
    """Write the slots that ingest would, for one window more than is retained, and publish the model."""
    history = made_up(users, RETAINED_WINDOWS + 1, hours_a_day)
    names, keys = np.array(history.users, object), to_array(map(key, history.users))
    store = SqliteStore(folder / "store.db")
    for at, hour in enumerate(history.hours, FIRST_HOUR):
        slot, writes = activity.Slot(0, at), Writes()
        posted = np.setdiff1d(hour.active, hour.reacted, assume_unique=True)
        stored = activity.Users(names[posted].tolist(), names[hour.reacted].tolist())
        writes.replace(slot.users, [msgspec.msgpack.encode(stored)])
        writes.replace(slot.edges, [keys[hour.edges].tobytes()])
        writes.puts[activity._INDEX][activity._SLOT.pack(*slot)] = msgspec.msgpack.encode(activity.Extent())
        store.commit(f"filled:{at}", None, b"", writes)
    UserLedger(store, "habit").publish(Trained(model, WINDOW_HOURS * HOUR), None)
    store.close()
    print(f"In the store: {size(history)}", flush=True)


async def close_windows(folder: Path) -> None:
    """All of the predictor's work: read, score, refit `mle` and `mle-smooth`, predict, and store."""
    async with open_backend(Settings(data=folder, device="cpu")) as backend:
        predictor, cell, before = Predictor(backend), cell_name("ingest", 0), None
        for windows, what in enumerate(("First close after a start", "Next close"), RETAINED_WINDOWS):
            checkpoint = IngestCheckpoint(newest=(FIRST_HOUR + windows * WINDOW_HOURS) * HOUR).dump()
            backend.store.commit(cell, before, checkpoint, Writes())
            before = checkpoint
            with measured(what):
                await predictor.turn()
        state = read_state(backend.store)
        print(f"Predicted {state.editions[-1].users:,} users; scored {', '.join(state.scores[-1].tallies)}")


def run_predictor(folder: Path) -> None:
    asyncio.run(close_windows(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train-users", type=int, default=10_000)
    parser.add_argument("--predict-users", type=int, default=1_000_000)
    parser.add_argument("--hours-a-day", type=float, default=1.0, help="a user's active hours, on average")
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        model = pool.apply(train, (options.train_users, options.hours_a_day))
        pool.apply(predict, (model, options.predict_users, options.hours_a_day))
        with tempfile.TemporaryDirectory() as scratch:
            pool.apply(fill_store, (Path(scratch), model, options.predict_users, options.hours_a_day))
            pool.apply(run_predictor, (Path(scratch),))


if __name__ == "__main__":
    main()
