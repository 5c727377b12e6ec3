import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from harness.cli.options import JsonFlag, OutFlag
from harness.declaring import comma_list
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.boards.leaderboard import Leaderboard

# --check exits with 1 when something is wrong, and with this when all that it could verify is right.
UNVERIFIED = 3

Format = Annotated[Literal["text", "latex", "bibtex"], Option("--format", help="Tables for a paper, or their sources.")]


def command(
    check: Annotated[bool, Option("--check", help="Write nothing; fail unless every board is verified.")] = False,
    task: Annotated[str | None, Option("--task", help="Only this task's boards, scored with its labels.")] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="The file of a metric of your own. Repeatable.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Rename edited pages to NAME.kept, and write them.")] = False,
    adopt: Annotated[
        list[Path] | None, Option("--adopt", help="Vouch for the runs that you copied into this folder. Repeatable.")
    ] = None,
    form: Format = "text",
    systems: Annotated[str | None, Option("--systems", metavar="A,B", help="The rows of a LaTeX table.")] = None,
    digits: Annotated[int | None, Option("--digits", help="Its decimal places. [default: 3]")] = None,
    control: Annotated[
        str | None, Option("--control", help="What its marks compare with. [default: each one's own]")
    ] = None,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Rebuild leaderboard/ from submissions/."""
    if (form == "text" or as_json) and (systems or control or digits is not None):
        raise HarnessError(
            "--systems, --digits and --control shape a paper's tables. Add --format latex, without --json."
        )

    from harness.boards.leaderboard import rank
    from harness.cli.terminal import terminal_board
    from harness.progress import note

    found = rank(out, task, metrics=metrics or (), write=not check, replace=replace, adopt=adopt or ())
    boards = found.boards.values()
    if as_json:
        lists = {name: getattr(found, name) for name in ("damaged", "unverified", "changed", "left")}
        print(json.dumps({"boards": [board.model_dump(mode="json") for board in boards], **lists}))
    elif form == "latex":
        print(found.latex(comma_list(systems or ""), 3 if digits is None else digits, control))
    elif form == "bibtex":
        print(found.bibtex(comma_list(systems or "")))
    elif not check:
        print("\n\n\n".join(map(terminal_board, boards)))
    for line in _summary(found, out, check):
        note(line)
    if found.damaged or (check and found.changed):
        raise Exit(1)
    if check and found.unverified:
        raise Exit(UNVERIFIED)


def _summary(found: Leaderboard, out: Path, check: bool) -> list[str]:
    from harness.boards.page_files import left_alone
    from harness.boards.render.tables import one_line

    lines = [f"Left off the board: {message}" for message in found.damaged]
    lines += [f"{name} stays as it was, unverified: {reason}" for name, reason in found.unverified.items()]
    if check and found.changed:
        lines.append(f"Stale: {', '.join(found.changed)}. Run `harness leaderboard`.")
    if found.left:
        lines.append(left_alone(out / "leaderboard", found.left))
    if not check:
        lines.append(f"The web page: {(out / 'leaderboard/index.html').resolve().as_uri()}")
    counts = f"Boards {'checked' if check else 'rebuilt'}: {len(found.boards)}. Unverified: {len(found.unverified)}."
    files = (
        f"Files stale: {len(found.changed)}." if check else f"Files changed: {len(found.changed) - len(found.left)}."
    )
    return [*map(one_line, lines), f"{counts} Damaged submissions: {len(found.damaged)}. {files}"]
