"""A system's parameters: each default beside its search range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from harness.errors import HarnessError
from harness.names import match

YES_NO = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    default: Any
    """None where the profile's recipe supplies the default and the range."""
    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()
    tune: bool = True
    least: float = -math.inf
    most: float = math.inf
    help: str = ""

    @property
    def searched(self) -> bool:
        return self.tune and (self.low is not None or len(self.choices) > 1)

    @property
    def range(self) -> str:
        """The search range, in words."""
        if not self.searched:
            return ""
        return ", ".join(map(str, self.choices)) or f"{self.low:g} to {self.high:g}{' (log)' * self.log}"

    def suggest(self, trial: Any, name: str) -> Any:
        """The value that an Optuna trial picks."""
        if self.choices:
            return trial.suggest_categorical(name, self.choices)
        suggest = trial.suggest_int if isinstance(self.default, int) else trial.suggest_float
        return suggest(name, self.low, self.high, log=self.log)

    def parse(self, name: str, value: Any) -> Any:
        """A value given by the user. It may lie outside the search range."""
        text = str(value).strip()
        if isinstance(self.default, str):
            return match(text, self.choices, f"{name} value") if self.choices else text
        if isinstance(self.default, bool):
            if text.lower() not in YES_NO:
                raise HarnessError(f"--set {name}={text}: give true or false.")
            return YES_NO[text.lower()]
        whole = isinstance(self.default, int)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.least <= number <= self.most) or (whole and not number.is_integer()):
            bounds = [
                f", {word} {at:g}"
                for word, at in (("at least", self.least), ("at most", self.most))
                if math.isfinite(at)
            ]
            raise HarnessError(f"--set {name}={text}: give a {'whole ' * whole}number{''.join(bounds)}.")
        return int(number) if whole else number


def param[Value: (bool, int, float, str)](
    default: Value,
    low: float | None = None,
    high: float | None = None,
    *,
    log: bool = False,
    choices: Sequence[Value] = (),
    tune: bool = True,
    least: float = -math.inf,
    most: float = math.inf,
    help: str = "",
) -> Value:
    """Declare a parameter. It is tuned from `low` to `high`, or over `choices`; `least` and `most` bound `--set`."""
    numbers = [value for value in (default, low, high, *choices) if value is not None]
    value: Any = default
    if any(isinstance(number, float) for number in numbers):
        value, choices = float(default), cast(Any, [float(choice) for choice in choices])
    if not isinstance(value, bool | int | float | str):
        raise TypeError(f"A parameter's default is a bool, int, float or str, not {value!r}.")
    if (low is None) != (high is None) or (low is not None and not low <= cast(float, value) <= cast(float, high)):
        raise ValueError(f"The default {value} must lie between low and high, which are {low} and {high}.")
    if choices and value not in choices:
        raise ValueError(f"The default {value!r} must be one of the choices.")
    return cast(Value, Parameter(value, low, high, log, tuple(choices), tune, least, most, help))


def from_profile(*, tune: bool) -> Any:
    """Declare one of the recipe's parameters, whose default and range depend on the profile."""
    return Parameter(None, tune=tune)
