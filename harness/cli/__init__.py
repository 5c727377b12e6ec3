"""The command line: one short file for each command. Heavy imports wait until a command runs."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from harness.cli.options import with_flags
from harness.errors import HarnessError

# Each is a module here with a function `command`.
COMMANDS = (
    "run",
    "sweep",
    "score",
    "submit",
    "accept",
    "screen",
    "export",
    "leaderboard",
    "compare",
    "curves",
    "reproduce",
    "list",
    "show",
    "fetch",
    "cache",
    "new",
    "check",
    "kit",
    "audit",
    "correct",
    "predict",
)

app = typer.Typer(
    help="Compare text classifiers on noisy labels and disagreeing annotators.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    app.command(_name)(with_flags(import_module(f"harness.cli.{_name}").command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"harness {version('harness-benchmark')}")
        raise typer.Exit


@app.callback()
def _before(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most characters; stderr escapes them too
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (HarnessError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: Out of memory. Use a part of the data, or close other programs.", file=sys.stderr)
        sys.exit(2)
