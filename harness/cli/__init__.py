"""The command line: one short file for each command. Heavy imports wait until a command runs."""

import sys
from importlib import import_module

import typer

from harness.errors import HarnessError

# Each is a module here with a function `command`.
COMMANDS = (
    "run",
    "sweep",
    "score",
    "submit",
    "export",
    "leaderboard",
    "compare",
    "list",
    "show",
    "fetch",
    "cache",
    "new",
    "check",
    "kit",
    "audit",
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
    app.command(_name)(import_module(f"harness.cli.{_name}").command)


def main() -> None:
    try:
        app()
    except (HarnessError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
