"""The `ripplecast` program."""

import importlib
import pkgutil
import sys

from ripplecast.errors import RipplecastError
from ripplecast_cli import commands
from ripplecast_cli.commands import app
from ripplecast_cli.terminal import printable

__all__ = ["app", "main"]

# Each module adds its commands to `app`.
for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    importlib.import_module(module.name)


def main() -> None:
    try:
        app()
    except (RipplecastError, OSError) as error:  # typer has already dealt with a closed pipe
        sys.exit(printable(f"ripplecast: {error}"))
