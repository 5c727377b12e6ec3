from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli import reading


def command(
    what: Annotated[str, Argument(metavar="system|task")],
    name: Annotated[str, Argument(help="The new name; for a task, a data file will do.")],
    data: Annotated[Path | None, Option("--from", help="The new task's data file.")] = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    language: reading.Language = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    out: Annotated[Path, Option("--out", help="The folder to write in.")] = Path(),
) -> None:
    """Write a working plugin, or a task's definition, to edit."""
    import shlex

    from harness.names import match

    if match(what, ("system", "task"), "kind of thing") == "system":
        from harness.plugin.new_system import write_plugin

        path = shlex.quote(str(write_plugin(name, out)))
        print(f"Wrote {path}. Next:\n  harness check {path}\n  harness run --system {path} --task demo")
        return
    from harness.data.new_task import write_template

    if data is None and Path(name).is_file() and Path(name).suffix != ".toml":
        data = Path(name)
    stem = Path(name).stem if data == Path(name) else name.removesuffix(".toml")
    write_template(
        stem, out / f"{stem}.toml", data, reading.reading_of(column, kind, classes, language, encoding, sheet)
    )
    path = shlex.quote(str(out / f"{stem}.toml"))
    print(f"Wrote {path}. Edit it, then:\n  harness show {path}")
