"""The command line. Heavy imports wait until a command runs, so that `--help` is quick."""

from jaxphase.cli.arguments import app, main

__all__ = ["app", "main"]
