"""Profiles: what trains, on which encoders, and with what budget."""

# ruff: noqa: RUF012  (pydantic copies defaults)

from dataclasses import fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from harness.cache import key
from harness.data.definition import Strict
from harness.names import match
from harness.nn.checkpoint import Checkpoint
from harness.nn.recipe import Recipe
from harness.plugin.parameters import Parameter, param
from harness.runner.options import MOST_SEEDS, MOST_TRIALS
from harness.toml_files import naming_faults, read_toml

RECIPE_LIMITS: dict[str, dict[str, Any]] = {
    "epochs": {"least": 1, "most": 1000, "help": "The most passes over train; dev picks the best."},
    "batch_size": {"least": 1, "help": "Items in a step."},
    "learning_rate": {"least": 1e-12, "help": "AdamW's peak rate."},
    "weight_decay": {"least": 0, "help": "AdamW's decay."},
    "warmup": {"least": 0, "most": 1, "help": "The share of the steps over which the rate rises."},
    "dropout": {"least": 0, "most": 0.99, "help": "The head's dropout rate."},
}
WHOLE_NUMBERS = ("epochs", "batch_size")


class Models(Strict):
    """The pretrained models for one language group."""

    encoders: list[str] = Field(min_length=1)
    masked_model: str
    generator: str | None = None
    papers_encoders: bool = Field(False, description="Whether a system that lists its paper's encoders gets those.")
    by_system: dict[str, list[str]] = Field({}, description="Other encoders for the systems named.")

    @property
    def names(self) -> list[str]:
        others = [name for names in self.by_system.values() for name in names]
        return [*self.encoders, self.masked_model, *filter(None, [self.generator]), *others]


class Range(Strict):
    """One of the recipe's parameters."""

    default: float
    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: list[float] = []
    tune: bool = True

    def parameter(self, name: str) -> Parameter:
        limits, number = RECIPE_LIMITS[name], int if name in WHOLE_NUMBERS else float
        for value in (self.default, self.low, self.high, *self.choices):
            if value is not None and not (
                limits["least"] <= value <= limits.get("most", 1e9) and value == number(value)
            ):
                raise ValueError(f"{name} cannot be {value:g}")
        if self.log and not self.low:
            raise ValueError(f"a logarithmic range of {name} must begin above 0")
        low, high = (None if end is None else number(end) for end in (self.low, self.high))
        choices = [number(choice) for choice in self.choices]
        made: Any = param(number(self.default), low, high, log=self.log, choices=choices, tune=self.tune, **limits)
        return made


class Profile(Strict):
    format: Literal[1] = 1
    name: str
    version: int = Field(1, ge=1, description="Raised when a built-in profile changes, which starts new boards.")
    trials: int = Field(ge=0, le=MOST_TRIALS)
    seeds: int = Field(ge=1, le=MOST_SEEDS)
    trained_layers: int | None = Field(None, ge=0)
    top: int | None = Field(None, ge=1)
    pooling: Literal["attention", "plain"] = "attention"
    english: Models
    multilingual: Models
    recipe: dict[Literal[*RECIPE_LIMITS], Range]  # type: ignore[valid-type]
    revisions: dict[str, str]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: each.parameter(name) for name, each in self.recipe.items()}

    @model_validator(mode="after")
    def _has_sound_ranges(self) -> Self:
        assert self.parameters
        return self

    def models(self, language: str) -> Models:
        return self.english if language == "en" else self.multilingual

    def checkpoint(self, name: str) -> Checkpoint:
        return Checkpoint.find(name, self.revisions.get(name))

    def default_recipe(self, overrides: dict[str, Any]) -> Recipe:
        return Recipe(
            **{each.name: overrides.get(each.name, self.parameters[each.name].default) for each in fields(Recipe)}
        )


@cache
def _built_in() -> dict[str, Any]:
    return read_toml(Path(__file__).parents[1] / "profiles.toml", "profile")


def load_profile(name: str | Path) -> Profile:
    """A built-in profile, or a TOML file that changes the one it `extends`."""
    tables = {name: table for name, table in _built_in().items() if name != "revisions"}
    if not str(name).endswith(".toml"):
        found = match(str(name), tables, "profile")
        return _checked(tables[found], found, found)
    changes = read_toml(Path(name), "profile")
    table = _merged(tables[match(str(changes.pop("extends", "quick")), tables, "profile")], changes)
    profile = _checked(table, Path(name).stem, name)
    # A folder's content can change under one path, so it is part of the name that the boards go by.
    folders = {
        model for model in profile.english.names + profile.multilingual.names if Path(model).expanduser().is_dir()
    }
    digest = key(table, [profile.checkpoint(folder) for folder in sorted(folders)])
    return profile.model_copy(update={"name": f"{profile.name}-{digest[:6]}"})


def _merged(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = table | changes
    for name, section in changes.items():
        if isinstance(section, dict) and isinstance(table.get(name), dict):
            own_encoders = {"papers_encoders": False} if "encoders" in section else {}
            merged[name] = table[name] | own_encoders | section
    return merged


def _checked(table: dict[str, Any], name: str, where: object) -> Profile:
    pinned = table.get("revisions", {})
    revisions = _built_in()["revisions"] | pinned if isinstance(pinned, dict) else pinned
    with naming_faults(where, [*Profile.model_fields, *Models.model_fields, *Range.model_fields]):
        return Profile.model_validate(table | {"name": name, "revisions": revisions})
