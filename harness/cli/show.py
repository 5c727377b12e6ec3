import json
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli.options import (
    Flags,
    Given,
    JsonFlag,
    results_only,
)
from harness.runner.options import RunOptions


def command(
    *,
    name: Annotated[str, Argument(help="A system, a plugin's file, a task or a data file.")],
    profile: Annotated[str, Option("--profile", help="Whose defaults and ranges to show.")] = "quick",
    loading: Annotated[Given, Flags(RunOptions, only=("limit", "reading"))],
    as_json: JsonFlag = False,
) -> None:
    """Describe a system's parameters, or a task's sizes, balance and agreement."""
    from harness.runner.describe import describe

    with results_only():
        facts = describe(name, profile=profile, **loading)
    print(json.dumps(facts, indent=2) if as_json else render_task(facts) if "sets" in facts else render_system(facts))


def render_system(facts: dict[str, Any]) -> str:
    from tabulate import tabulate

    lines = [f"{facts['name']}: {facts['summary']}"]
    if facts["uses"]:
        lines.append(f"Beyond train and dev it uses: {', '.join(facts['uses'])}")
    if rows := [[name, *each.values()] for name, each in facts["parameters"].items()]:
        headers = ["Parameter", f"Default ({facts['profile']})", "Tuned over", ""]
        lines += ["", tabulate(rows, headers, disable_numparse=True)]
    return "\n".join(lines)


def _render_set(name: str, facts: dict[str, Any]) -> str:
    from tabulate import tabulate

    splits = facts["splits"].values()
    measures = {
        "items": ("items", ",d"),
        "votes per item": ("votes_per_item", ".2f"),
        "annotators": ("annotators", ",d"),
        "agreement": ("agreement", ".3f"),
        "Krippendorff's alpha": ("alpha", ".3f"),
    }
    rows = [
        [title, *("-" if split.get(key) is None else format(split[key], form) for split in splits)]
        for title, (key, form) in measures.items()
    ]
    rows += [
        [f"class {label}", *(f"{split['balance'][label]:.1%}" if "balance" in split else "-" for split in splits)]
        for label in facts["classes"]
    ]
    truth = ", true labels known" if facts["true_labels"] else ""
    table = tabulate(rows, ["", *facts["splits"]], disable_numparse=True, colalign=("left", "right", "right", "right"))
    return f"{name}: {facts['kind']} labels, language {facts['language']}, ranked by {facts['metric']}{truth}\n{table}"


def render_task(description: dict[str, Any]) -> str:
    """The result of `describe_task` as text for a terminal."""
    head = [f"{description['name']} (version {description['version']}): {description['title']}".rstrip(": ")]
    head += [f"{key.title()}: {description[key]}" for key in ("citation", "licence") if description[key]]
    sets = [_render_set(name, facts) for name, facts in description["sets"].items()]
    return "\n\n".join(filter(None, ["\n".join(head), *sets, "\n".join(description["notes"])]))
