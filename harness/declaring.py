"""Declaring an option once, as a dataclass's field. Its flag, its checks and its place in a printed command follow."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.names import match


@dataclass(frozen=True)
class Declaration:
    """All about one option."""

    help: str
    typed_as: Any = str
    """What the command line takes: str, int, bool, Path, `list[str]` for a repeatable flag, or a declared dataclass."""
    flag: str = ""
    """By default, the field's name."""
    metavar: str | None = None
    parse: Callable[[Any], Any] | None = None
    """From what was typed to the value that Python would give."""
    choices: tuple[str, ...] = ()
    within: tuple[int, int] | None = None
    board: bool = False
    """Whether a run with this option has a board of its own."""

    def checked(self, value: Any) -> Any:
        """The value in its canonical form, wherever it came from."""
        if self.choices:
            return match(str(value), self.choices, self.flag)
        if self.typed_as is Path and isinstance(value, str | Path):
            return Path(value)
        if self.typed_as == list[str] and self.parse is None:
            return (value,) if isinstance(value, str | Path) else tuple(value)
        if self.within and not (type(value) is int and self.within[0] <= value <= self.within[1]):
            raise HarnessError(f"{self.flag} {value}: give a whole number from {self.within[0]} to {self.within[1]:,}.")
        if self.typed_as is bool and not isinstance(value, bool):
            raise HarnessError(f"{self.flag} {value}: give true or false.")
        return value

    def words(self, value: Any) -> list[str]:
        """What one would type to give this value."""
        if self.typed_as is bool:
            return [self.flag]
        if is_dataclass(self.typed_as):
            return words_for(self.typed_as(**value) if isinstance(value, Mapping) else value)  # type: ignore[operator]
        if isinstance(value, Mapping):
            values = [f"{key}={_joined(each)}" for key, each in value.items()]
        else:
            values = [*map(str, value)] if self.typed_as == list[str] else [_joined(value)]
        return [word for each in values for word in (self.flag, each)]


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def comma_list(joined: str) -> list[str]:
    """The names in a list such as A,B."""
    return [name.strip() for name in joined.split(",") if name.strip()]


def option(default: Any, help: str, typed_as: Any = str, **more: Any) -> Any:
    """A dataclass's field that is an option. `more` are the other fields of `Declaration`."""
    metadata = {"option": Declaration(help, typed_as, **more)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def declarations(options: Any) -> dict[str, Declaration]:
    """The options of a dataclass, by field."""
    found = {each.name: each.metadata["option"] for each in fields(options) if "option" in each.metadata}
    return {name: replace(each, flag=each.flag or f"--{name.replace('_', '-')}") for name, each in found.items()}


def changed(options: Any) -> dict[str, Any]:
    """The values that are not the defaults."""
    defaults: dict[str, Any] = {each.name: {} if each.default is MISSING else each.default for each in fields(options)}
    values = {name: getattr(options, name) for name in declarations(options)}
    return {name: value for name, value in values.items() if value not in (defaults[name], None, [])}


def words_for(options: Any, without: Collection[str] = ()) -> list[str]:
    """The command-line options that give these values."""
    declared = declarations(options)
    return [
        word for name, value in changed(options).items() if name not in without for word in declared[name].words(value)
    ]


def taking[**Arguments, Given, Returned](
    options: Callable[Arguments, Given],
) -> Callable[[Callable[[Given], Returned]], Callable[Arguments, Returned]]:
    """Let a function of one dataclass be called with that dataclass's arguments, and show them as its own."""

    def decorate(function: Callable[[Given], Returned]) -> Callable[Arguments, Returned]:
        def called(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            return function(options(*arguments, **keywords))

        returns = inspect.signature(function).return_annotation
        called.__signature__ = inspect.signature(options).replace(return_annotation=returns)  # type: ignore[attr-defined]
        called.__name__, called.__qualname__, called.__module__ = (
            function.__name__,
            function.__name__,
            function.__module__,
        )
        listed = [f"- `{name}`: {each.help}" for name, each in declarations(options).items()]
        called.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *listed])
        return called

    return decorate
