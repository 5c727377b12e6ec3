import json
from typing import Annotated

from typer import Argument, Exit

from harness.cli.options import (
    JsonFlag,
    results_only,
)


def command(
    system: Annotated[str, Argument(help="A system's name, or a plugin's file.")], as_json: JsonFlag = False
) -> None:
    """Check a system offline, on tiny tasks. Exits with 1 if a check fails."""
    from dataclasses import asdict

    from harness.plugin.conformance import check

    with results_only():
        verdicts = check(system)
    if as_json:
        print(json.dumps({"checks": [asdict(verdict) for verdict in verdicts]}, indent=2))
    else:
        print("\n".join(f"{each.state:9}{each.check}: {each.reason}".removesuffix(": ") for each in verdicts))
    raise Exit(int(any(verdict.state == "failed" for verdict in verdicts)))
