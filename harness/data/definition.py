"""A task's TOML file."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from harness.data.catalog import builtin_paths
from harness.data.labels import Schema
from harness.data.table.reading import Kind, Reading
from harness.errors import HarnessError
from harness.names import fold, match
from harness.toml_files import naming_faults, read_toml

FORMAT = 1
SafeName = Annotated[str, Field(pattern=r"^[\w][\w.-]{0,63}$")]
Moment = Annotated[AwareDatetime, AfterValidator(lambda moment: moment.astimezone(UTC))]
Counts = Literal["all", "last", "best"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class File(Strict):
    path: str = Field(description="Relative to the definition; with a `url`, to HARNESS_DATA and the cache.")
    url: str | None = Field(None, pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")
    md5: str | None = Field(None, pattern=r"^[0-9a-f]{32}$", description="Only where no SHA-256 is published.")


def _as_files(value: Any) -> Any:
    entries = value if isinstance(value, list) else [value]
    return [{"path": entry} if isinstance(entry, str) else entry for entry in entries]


class SetDefinition(Strict):
    """One set. In a suite, these keys at the top of the file are defaults for every member."""

    reader: Literal["table", "items", "lewidi", "sst", "goemotions", "headlines", "reviews", "review-subset"] = "table"
    files: dict[
        Literal["all", "found", "train", "dev", "test", "practice", "ratings", "truth"],
        Annotated[tuple[File, ...], BeforeValidator(_as_files)],
    ] = {}
    hub: str | None = Field(None, description="A Hugging Face data set to read instead of files.")
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{40}$", description="A commit; a branch could move.")
    subset: str | None = Field(None, description="The Hub data set's configuration.")
    columns: dict[str, str | tuple[str, ...]] = {}
    kind: Kind | None = None
    classes: tuple[str, ...] = ()
    values: dict[str, str | tuple[str, ...]] = Field({}, description="For each class, how the files spell it.")
    language: str | None = Field(None, pattern=r"^[a-z]{2,3}$")
    encoding: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    metric: str | None = None
    max_tokens: int = Field(128, ge=8, le=8192)
    clean: bool = Field(False, description="Whether the given labels count as the true ones.")
    dev_size: int | None = Field(None, ge=1, description="How many items to cut from train where there is no dev.")

    @property
    def reading(self) -> Reading:
        return Reading(**{name: getattr(self, name) for name in vars(Reading())})

    @property
    def label_schema(self) -> Schema:
        return Schema(self.kind or "single", self.classes)

    @property
    def pin(self) -> list[Any] | None:
        """All that decides the set's content, if its source cannot change."""
        sums = [self.revision] if self.hub else [file.sha256 or file.md5 for file in self.all_files]
        rules = self.model_dump(exclude={"files", "language", "metric", "max_tokens"}, exclude_defaults=True)
        return [sums, list(self.files), rules] if sums and all(sums) else None

    @property
    def all_files(self) -> list[File]:
        return [file for files in self.files.values() for file in files]


class Figures(Strict):
    system: str
    source: str
    metric: str
    sets: dict[str, float] = Field({}, description="Scores by member.")
    noise: dict[str, float] = Field({}, description="Scores of a single set by noise setting, or `none`.")


class Phase(Strict):
    """A period of a competition, with a board of its own."""

    name: SafeName
    split: Literal["dev", "test"] = "test"
    opens: Moment
    closes: Moment | None = None
    max_entries: int | None = Field(default=None, ge=1, description="In place of the task's.")
    counts: Counts | None = Field(default=None, description="In place of the task's.")
    scores: Literal["shown", "hidden"] = Field(default="shown", description="Before the close.")
    labels: Literal["private", "public"] = Field(
        default="private", description="Whether participants get dev's labels."
    )

    def is_over(self, moment: datetime | None) -> bool:
        return bool(self.closes and moment and moment >= self.closes)


class Definition(Strict):
    format: Literal[1]
    name: SafeName
    version: int = Field(1, ge=1)
    title: str = ""
    citation: str = ""
    bibtex: str = ""
    licence: str = ""
    identity: str | None = Field(None, pattern=r"^[0-9a-z]{6,32}$", description="Shared by the parts of a kit.")
    extra_metrics: tuple[str, ...] = ()
    max_entries: int | None = Field(None, ge=1)
    counts: Counts = "all"
    phases: tuple[Phase, ...] = ()
    teams: dict[str, tuple[str, ...]] = Field({}, description="For each team, who may send its pull requests.")
    published: tuple[Figures, ...] = ()
    sets: dict[SafeName, SetDefinition] = Field(min_length=1)

    @field_validator("phases")
    @classmethod
    def _in_order(cls, phases: tuple[Phase, ...]) -> tuple[Phase, ...]:
        for phase in phases:
            if phase.is_over(phase.opens):
                raise ValueError(f"{phase.name} must open before it closes")
            if phase.labels == "public" and phase.split == "test":
                raise ValueError(f"{phase.name} is on test, whose labels are always private")
            if phase.scores == "hidden" and (not phase.closes or phase.labels == "public"):
                raise ValueError(f"{phase.name} hides its scores, so it needs `closes` and private labels")
        for first, second in combinations(phases, 2):
            if fold(first.name) == fold(second.name):
                raise ValueError(f"two phases are named {second.name}")
            if not first.is_over(second.opens):
                raise ValueError(f"{first.name} must close before {second.name} opens, or as it does")
            if first.split == second.split and first.labels != second.labels:
                raise ValueError(f"{first.name} and {second.name} are both on dev, so they must agree on `labels`")
        return phases


def _base(source: str) -> dict[str, Any]:
    """The keys that a built-in task, or `suite/member`, hands on to a task that extends it."""
    name, _, member = source.partition("/")
    paths = builtin_paths()
    path = paths[match(name, paths, "task")]
    keys = {key: value for key, value in _extended(path).items() if key not in ("published", "version")}
    if member:
        sets = keys.pop("sets", {path.stem: {}})
        member = match(member, sets, f"set of {path.stem}:")
        keys |= sets[member] | {"name": member}
    for role, file in keys.get("files", {}).items():
        if isinstance(file, str):  # it lies beside the built-in definition
            keys["files"][role] = str(path.parent / file)
    return keys


def _extended(path: Path) -> dict[str, Any]:
    table = read_toml(path, "task file", FORMAT)
    if "format" not in table:
        raise HarnessError(f"{path} must state `format = {FORMAT}`, the version of the task format.")
    bases = table.pop("extends", [])
    layers = [_base(str(name)) for name in (bases if isinstance(bases, list) else [bases])]
    merged: dict[str, Any] = {}
    for layer in [*layers, table]:
        if "files" in merged and isinstance(layer.get("files"), dict):
            layer["files"] = merged["files"] | layer["files"]
        merged |= layer
    return merged


def define(table: dict[str, Any], where: str) -> Definition:
    """Check a definition's keys. `where` names it in messages."""
    shared = {key: value for key, value in table.items() if key in SetDefinition.model_fields}
    rest = {key: value for key, value in table.items() if key not in shared}
    sets = rest.get("sets", {str(rest.get("name")): {}})
    if isinstance(sets, dict):
        sets = {name: shared | own if isinstance(own, dict) else own for name, own in sets.items()}
    with naming_faults(where, [key for each in (Definition, SetDefinition, File, Phase) for key in each.model_fields]):
        if "sets" not in table:  # so that a fault is named by the key as it stands in the file
            SetDefinition.model_validate(shared)
        return Definition.model_validate(rest | {"sets": sets})


def read_definition(path: Path, overrides: Mapping[str, Any] | None = None) -> Definition:
    """The definition in a file. Columns in `overrides` are added to its own, and other keys replace its own."""
    table = _extended(path)
    for key, value in (overrides or {}).items():
        table[key] = table[key] | value if isinstance(table.get(key), dict) else value
    return define(table, str(path))


def reading_keys(reading: Reading | Mapping[str, Any] | None) -> dict[str, Any]:
    """The reading options that were given, as the keys of a definition with plain JSON values."""
    options = vars(reading) if isinstance(reading, Reading) else reading or {}
    known = vars(Reading())
    return json.loads(
        json.dumps({match(key, known, "reading option"): value for key, value in options.items() if value})
    )
