"""Reads the cascades of files as examples to train on or to score."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ripplecast.errors import RipplecastError
from ripplecast.times import format_duration
from ripplecast_cli.reading import read_files
from ripplecast_cli.terminal import progress
from ripplecast_ingest.sources.tables import CascadeRows
from ripplecast_models.cascades.examples import Example, matured
from ripplecast_seismic.offline import event_examples


class FileExamples(NamedTuple):
    examples: list[Example]
    """Whole and matured, oldest first. There is at least one."""
    partial: int
    too_young: int

    @property
    def left_out(self) -> str:
        return f"{self.partial:,} partial, {self.too_young:,} too young to have a final size"


def read_examples(paths: Sequence[Path], horizon: float) -> FileExamples:
    """If no cascade can be used, the error says why."""
    contents = read_files(paths)
    with progress("Gathering cascades") as advance:
        from_events = list(event_examples(contents.parsed.events, horizon, advance))
    whole = [_table_example(place, rows, horizon) for place, rows in enumerate(contents.cascades.values())]
    whole += [each for each in from_events if each is not None]
    usable = matured(whole, horizon)
    found = FileExamples(usable, sum(each is None for each in from_events), len(whole) - len(usable))
    if not usable:
        raise RipplecastError(_why_none(found, whole, horizon))
    return found


def _table_example(place: int, rows: CascadeRows, horizon: float) -> Example:
    """A table has no dates: its cascades are taken to be complete, and listed in order of posting."""
    author = None if np.isnan(rows.followers[0]) else float(rows.followers[0])
    return Example(place, rows.seconds[1:], np.nan_to_num(rows.followers[1:], nan=-1.0), author, horizon)


def _why_none(found: FileExamples, whole: list[Example], horizon: float) -> str:
    if not (found.partial or whole):
        return "there are no cascades: they need posts with an `id`, or reposts with a `root`"
    if whole:
        oldest = format_duration(round(max(each.watched for each in whole)))
        advice = (
            f"the oldest whole one was watched for {oldest}, and the horizon is {format_duration(horizon)}: "
            "give a longer recording or a shorter --horizon"
        )
    else:
        advice = "a cascade must be recorded from its post on, with most of its reposts"
    return f"no cascade can be used ({found.left_out}); {advice}"
