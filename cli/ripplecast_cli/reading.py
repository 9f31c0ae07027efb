"""Reads the files that a command was given."""

import functools
import io
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ripplecast.errors import BadFile, RipplecastError
from ripplecast_cli.terminal import progress, report_rejections, tune_for_batches
from ripplecast_ingest.sources import files

STDIN = "-"


@functools.cache
def stdin() -> io.BufferedReader:
    """Not sys.stdin, which aborts the interpreter at exit if a thread is still reading it."""
    return open(0, "rb", closefd=False)


def read_files(paths: Sequence[Path]) -> files.Contents:
    """Bad records are reported. Input with nothing but bad records is an error."""
    tune_for_batches()
    with tempfile.TemporaryDirectory() as folder, progress("Reading") as advance:
        piped = Path(folder, "stdin")
        if Path(STDIN) in paths:
            with piped.open("wb") as copy:
                shutil.copyfileobj(stdin(), copy)
        try:
            contents = files.read(
                [piped if path == Path(STDIN) else path for path in paths], time.time(), advance
            )
        except BadFile as fault:
            raise BadFile(str(fault).replace(str(piped), piped.name)) from None
    parsed = contents.parsed
    if parsed.rejected and not (parsed.events or parsed.ignored or contents.cascades):
        first = parsed.rejected[0]
        raise RipplecastError(f"no record can be read; {first.source} line {first.line}: {first.reason}")
    report_rejections(parsed.rejected)
    return contents
