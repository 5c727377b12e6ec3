"""Write docs/reference.md from the signatures and docstrings of the names in `harness`."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import harness

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "runner": "Running",
    "results": "Predictions and kits",
    "boards": "Results",
    "auditing": "The audit",
    "saving": "Saved models",
    "plugin": "Writing a system",
    "data": "Data",
    "nn": "Networks and losses",
    "crowd": "Votes",
    "errors": "Errors",
}
HEAD = """# Reference

These are all the public names of the package `harness`.
Targets, logits and probabilities are arrays of items x heads x classes.
`python docs/make_reference.py` writes this page from the docstrings."""


def definition(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def call(node: ast.FunctionDef) -> str:
    """A function's signature as it is written, without `self`."""
    if any("property" in ast.unparse(each) for each in node.decorator_list):
        return f"{node.name}: {ast.unparse(node.returns)}" if node.returns else node.name
    node.args.args = [each for each in node.args.args if each.arg not in ("self", "cls")]
    return f"{node.name}({ast.unparse(node.args)})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")


def members(value: type) -> Iterator[str]:
    """The fields and methods that have a docstring, with those of any base class that is not public itself."""
    hidden = [
        base
        for base in value.__bases__
        if base.__module__.startswith("harness.") and base.__name__ not in harness.__all__
    ]
    body = [node for each in (value, *hidden) for node in definition(each).body]
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef):
            written, text = call(node), ast.get_docstring(node)
        elif isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr):
            written, text = (
                f"{ast.unparse(node.target)}: {ast.unparse(node.annotation)}",
                ast.literal_eval(following.value),
            )
        else:
            continue
        if text and not written.startswith("_"):
            yield f"- `{written}`. {' '.join(text.split())}"


def entry(name: str) -> str:
    value = getattr(harness, name)
    if isinstance(value, type):
        parts = [ast.get_docstring(definition(value)), "\n".join(members(value))]
    elif "__signature__" in vars(value):  # its arguments are declared options, which its docstring lists
        shown = [
            each.replace(annotation=each.empty, default=each.empty) for each in value.__signature__.parameters.values()
        ]
        parts = [f"`{name}{inspect.Signature(shown)}`", inspect.getdoc(value)]
    else:
        parts = [f"`{call(definition(value))}`", inspect.getdoc(value)]
    return "\n\n".join(filter(None, [f"### {name}", *parts]))


def page() -> str:
    def section(name: str) -> int:
        return list(SECTIONS).index(getattr(harness, name).__module__.split(".")[1])

    blocks = [HEAD]
    for place, names in groupby(sorted(harness.__all__, key=lambda name: (section(name), name.lower())), section):
        blocks += [f"## {list(SECTIONS.values())[place]}", *map(entry, names)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
