"""Options that several commands share, and the flags that follow from a declared dataclass."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.data.table.reading import Reading
from harness.declaring import Declaration, declarations
from harness.runner.options import RunOptions


@dataclass(frozen=True)
class Flags:
    """Marks a command's parameter that stands for a dataclass's options. It gets a dict of those that were given."""

    of: type
    without: Collection[str] = ()
    only: Collection[str] = ()

    @property
    def declared(self) -> dict[str, Declaration]:
        found = declarations(self.of).items()
        return {name: each for name, each in found if name in (self.only or [name]) and name not in self.without}

    def parameters(self) -> Iterator[inspect.Parameter]:
        defaults = {each.name: each.default for each in fields(self.of)}
        for name, each in self.declared.items():
            if is_dataclass(each.typed_as):
                yield from Flags(each.typed_as).parameters()  # type: ignore[arg-type]
                continue
            sentences = [each.help, "Repeatable."] if each.typed_as == list[str] else [each.help]
            sentences += [f"[default: {defaults[name]}]"] if isinstance(defaults[name], str | Path) else []
            flag = Option(each.flag, help=" ".join(sentences), metavar=each.metavar or "|".join(each.choices) or None)
            annotation = Annotated[each.typed_as | None, flag]  # type: ignore[name-defined]
            yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    def take(self, typed: dict[str, Any]) -> dict[str, Any]:
        """Remove these options from all that was typed, and return them as Python would give them."""
        given = {}
        for name, each in self.declared.items():
            value = Flags(each.typed_as).take(typed) if is_dataclass(each.typed_as) else typed.pop(name)  # type: ignore[arg-type]
            if value not in (None, [], {}, ""):
                given[name] = each.checked(each.parse(value) if each.parse else value)
        return given


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each parameter that is annotated with `Flags` spelt out for typer."""
    groups: dict[str, Flags] = {}
    parameters: list[inspect.Parameter] = []
    for each in inspect.signature(command).parameters.values():
        flags = getattr(each.annotation, "__metadata__", [None])[0]
        if isinstance(flags, Flags):
            groups[each.name] = flags
            parameters += flags.parameters()
        else:
            parameters.append(each.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    def spelt_out(**typed: Any) -> None:
        given = {name: flags.take(typed) for name, flags in groups.items()}
        command(**typed, **given)

    spelt_out.__doc__, spelt_out.__signature__ = command.__doc__, inspect.Signature(parameters)  # type: ignore[attr-defined]
    spelt_out.__annotations__ = {each.name: each.annotation for each in parameters}
    return spelt_out


Given = dict[str, Any]
ReadingFlags = Annotated[Given, Flags(Reading)]
LoadingFlags = Annotated[Given, Flags(RunOptions, only=("limit", "metric", "reading"))]
ScoringFlags = Annotated[Given, Flags(RunOptions, only=("metric", "reading"))]
TaskFlag = Annotated[str, Option("--task", help="A built-in task, a suite's member, a task's TOML or a data file.")]
OutFlag = Annotated[Path, Option("--out", help=declarations(RunOptions)["out"].help)]
DeviceFlag = Annotated[str | None, Option("--device", help=declarations(RunOptions)["device"].help)]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON document.")]
PredictionsPath = Annotated[
    Path, Argument(help="A submission, a table of predictions or LeWiDi's files; or their zip.")
]
ItsTaskFlag = Annotated[str | None, Option("--task", help="The task. [default: a submission's own, if it is built in]")]
SplitFlag = Annotated[
    str | None, Option("--split", help="dev or test. [default: the one that the predictions are for]")
]
PhaseFlag = Annotated[str | None, Option("--phase", help="A competition's phase, by name.")]
ReceivedFlag = Annotated[str | None, Option("--received", help="When it came, as 2027-01-31T12:00Z. [default: now]")]


@contextmanager
def results_only() -> Iterator[None]:
    """Within this block, whatever a plugin or a process of its own prints goes to standard error."""
    sys.stdout.flush()
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if sys.__stdout__:
            sys.__stdout__.flush()
        os.dup2(results, 1)
        os.close(results)
