import json
from typing import Annotated

from typer import Argument

from harness.cli.options import (
    JsonFlag,
)


def command(what: Annotated[str | None, Argument(metavar="[systems|tasks]")] = None, as_json: JsonFlag = False) -> None:
    """List the systems and the tasks."""
    from harness.data.catalog import builtin_tasks
    from harness.names import match
    from harness.plugin.registry import summaries

    sources = {"systems": summaries, "tasks": builtin_tasks}
    found = {kind: sources[kind]() for kind in ([match(what, sources, "list")] if what else sources)}
    if as_json:
        print(json.dumps(found, indent=2))
        return
    width = max(len(name) for names in found.values() for name in names)
    lines = {kind: [f"  {name:{width}}  {text}" for name, text in names.items()] for kind, names in found.items()}
    print("\n\n".join("\n".join([kind.capitalize(), *rows]) for kind, rows in lines.items()))
