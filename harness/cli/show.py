import json
from typing import Annotated

from typer import Argument

from harness.cli import options, reading


def command(
    name: Annotated[str, Argument(help="A system, a plugin's file, a task or a data file.")],
    profile: options.Profile = "quick",
    limit: reading.Limit = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    language: reading.Language = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Describe a system's parameters, or a task's sizes, balance and agreement."""
    from harness.plugin.registry import names_system

    if names_system(name):
        from harness.runner.describe_system import describe_system, render_system

        with options.results_only():
            facts = describe_system(name, profile)
        text = render_system(facts)
    else:
        from harness.crowd.describe_task import describe_task, render_task

        how = reading.reading_of(column, kind, classes, language, encoding, sheet)
        facts = describe_task(name, limit=limit, reading=how)
        text = render_task(facts)
    print(json.dumps(facts, indent=2) if as_json else text)
