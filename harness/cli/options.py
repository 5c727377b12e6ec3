"""Options that several commands share."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.errors import HarnessError

Task = Annotated[str, Option("--task", help="A built-in task, a suite's member, a task's TOML or a data file.")]
Out = Annotated[Path, Option("--out", help="The folder that holds submissions/ and leaderboard/.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Profile = Annotated[str, Option("--profile", help="quick, deep, paper, or a profile's TOML file.")]
Dev = Annotated[str, Option("--dev", help="noisy or clean: whether injected noise also goes on dev.")]
Trials = Annotated[int | None, Option("--trials", help="Tuning trials; 0 runs the defaults. [default: the profile's]")]
Seeds = Annotated[int | None, Option("--seeds", help="Fits of the best parameters. [default: the profile's]")]
Encoders = Annotated[list[str] | None, Option("--encoder", help="A Hub id or a folder, for the profile's. Repeatable.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Fix a parameter. Repeatable.")]
Device = Annotated[str | None, Option("--device", help="cpu, cuda, cuda:N or mps. [default: the best at hand]")]


def assignments(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise HarnessError(f"--set {pair}: write KEY=VALUE, such as epochs=3.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs or [])}


def results_only() -> AbstractContextManager[object]:
    """Within this block, whatever a plugin prints goes to standard error."""
    return redirect_stdout(sys.stderr)


def names(joined: str | None) -> list[str]:
    """The names in a list such as A,B."""
    return [name.strip() for name in (joined or "").split(",") if name.strip()]
