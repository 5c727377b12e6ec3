"""Profiles: what trains, on which encoders, and with what budget."""

import tomllib
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from harness.cache import key
from harness.errors import HarnessError
from harness.names import match
from harness.nn.recipe import Recipe
from harness.plugin.parameters import Parameter, param

RECIPE_LIMITS: dict[str, dict[str, Any]] = {
    "epochs": {"least": 1, "most": 1000, "help": "The most passes over train; dev picks the best."},
    "batch_size": {"least": 1, "help": "Items in a step."},
    "learning_rate": {"least": 1e-12, "help": "AdamW's peak rate."},
    "weight_decay": {"least": 0, "help": "AdamW's decay."},
    "warmup": {"least": 0, "most": 1, "help": "The share of the steps over which the rate rises."},
    "dropout": {"least": 0, "most": 0.99, "help": "The head's dropout rate."},
}


@dataclass(frozen=True)
class Models:
    """The pretrained models for one language group."""

    encoders: list[str]
    masked_model: str
    generator: str | None = None
    by_system: dict[str, list[str]] | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    trials: int
    seeds: int
    english: Models
    multilingual: Models
    recipe: dict[str, Parameter]
    revisions: dict[str, str]
    trained_layers: int | None = None
    top: int | None = None

    def models(self, language: str) -> Models:
        return self.english if language == "en" else self.multilingual

    def default_recipe(self, overrides: dict[str, Any]) -> Recipe:
        return Recipe(
            **{each.name: overrides.get(each.name, self.recipe[each.name].default) for each in fields(Recipe)}
        )


@cache
def _built_in() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parents[1] / "profiles.toml").read_text("utf-8"))


def load_profile(name: str | Path) -> Profile:
    """A built-in profile, or a TOML file that changes the one it `extends`."""
    tables = {name: table for name, table in _built_in().items() if name != "revisions"}
    if not str(name).endswith(".toml"):
        found = match(str(name), tables, "profile")
        return _profile(found, tables[found])
    try:
        changes = tomllib.loads(Path(name).read_text("utf-8-sig"))
        table = _merged(tables[match(changes.pop("extends", "quick"), tables, "profile")], changes)
        return replace(_profile("", table), name=f"{Path(name).stem}-{key(table)[:6]}")
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise HarnessError(f"Could not read the profile {name}: {error}. docs/profiles.md lists its keys.") from error


def _merged(table: dict[str, Any], changes: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    nested = {name for name, value in changes.items() if depth > 1 and isinstance(value, dict)}
    return table | changes | {name: _merged(table.get(name, {}), changes[name], depth - 1) for name in nested}


def _profile(name: str, table: dict[str, Any]) -> Profile:
    parts = {
        "english": Models(**table["english"]),
        "multilingual": Models(**table["multilingual"]),
        "recipe": {name: param(**given, **RECIPE_LIMITS[name]) for name, given in table["recipe"].items()},
        "revisions": _built_in()["revisions"] | table.get("revisions", {}),
    }
    return Profile(name, **table | parts)
