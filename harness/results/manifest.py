"""The manifest: what a submission was run on, by what, and at what cost. It holds no test score."""

import hashlib
import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

FORMAT = 2
PROTOCOL = 2

_RATE = r"[0-9](\.[0-9]+)?(e-[0-9]+)?"

Name = Annotated[str, Field(min_length=1, max_length=200)]
Count = Annotated[int, Field(ge=0)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def slug(name: str) -> str:
    """A safe file name. Names that differ by more than case get different ones."""
    plain = re.sub(r"[^a-z0-9.]+", "-", name.casefold())[:60].strip("-.")
    if plain == name.casefold() and not re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", plain):
        return plain
    return f"{plain.replace('.', '-') or 'x'}-{hashlib.sha256(name.casefold().encode()).hexdigest()[:8]}"


class Record(BaseModel):
    """Fields that a later release adds are passed over, and a field's docstring is its description."""

    model_config = ConfigDict(use_attribute_docstrings=True, protected_namespaces=())


class Setting(Record):
    """What the entries of one board have in common."""

    task: Name
    """The task's name; for a member of a suite, the suite's."""
    version: int
    """The version of the task's definition."""
    identity: str
    """A hash of the task, the same for the public and the private part of a kit."""
    page: Name
    """The name of the task's folder under submissions/ and leaderboard/."""
    source: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    """How to load the task again: a built-in name, or a path from the folder that holds submissions/."""
    reading: dict[str, Any] = {}
    """The options that said how to read a data file."""
    noise: Annotated[str, Field(pattern=rf"^[a-z0-9-]+:{_RATE}(,{_RATE})?$")] | None = None
    """The injected noise, as `kind:rate`."""
    dev: Literal["noisy", "clean"] = "noisy"
    """Whether injected noise also went on dev."""
    limit: int | None = None
    """The number of train items, where only a part was used."""
    metric: Annotated[str, Field(pattern=r"^[a-z0-9_-]+$")] | None = None
    """The main metric, where it is not the task's own. It is never a path, so no manifest can name code to run."""
    profile: Name = "quick"
    """The profile."""
    protocol: Annotated[int, Field(ge=1)] = 1
    """The version of the rules for tuning, seeds and calibration. Release 0.1.0 had protocol 1."""
    profile_version: Annotated[int, Field(ge=1)] = 1
    """The version of the profile, counted within the protocol."""
    encoders: list[str] = []
    """The encoders named with --encoder, in place of the profile's."""
    options: dict[Name, JsonValue] = {}
    """Any other option that makes a board of its own, such as `max_tokens`."""
    split: Literal["test", "dev"] = "test"
    """The split that is ranked. Outside predictions for dev alone have a board of their own."""
    phase: Name | None = None
    """A competition's phase. It has one board, whatever the entries were made with."""

    @model_validator(mode="after")
    def _plain_in_a_phase(self) -> Self:
        if self.phase and (self.noise or self.limit or self.metric or self.options or self.split != "test"):
            raise ValueError("an entry to a phase has the task's own metric and data")
        return self

    @property
    def conditions(self) -> list[str]:
        """What sets this board apart from the task's others, in words."""
        if self.phase:
            return [self.phase]
        return [
            self.profile,
            *([f"protocol {self.protocol}"] if self.protocol != 1 else []),
            *([f"profile version {self.profile_version}"] if self.profile_version != 1 else []),
            *([f"version {self.version}"] if self.version != 1 else []),
            *(["dev split"] if self.split == "dev" else []),
            *([self.noise] if self.noise else []),
            *(["clean dev"] if self.dev == "clean" and (self.noise or self.protocol > 1) else []),
            *([f"limit {self.limit}"] if self.limit else []),
            *([f"by {self.metric}"] if self.metric else []),
            *(f"{name.replace('_', ' ')} {value}" for name, value in sorted(self.options.items())),
            *self.encoders,
        ]

    @property
    def board(self) -> str:
        """The board's folder, as `task/conditions`."""
        if self.phase:
            return f"{slug(self.page)}/{slug(self.phase)}"
        words = [re.sub(r"[:,\s_]", "-", word) for word in self.conditions[: -len(self.encoders) or None]]
        encoders = [slug(" ".join(["with", *self.encoders]))] if self.encoders else []
        return f"{slug(self.page)}/{'_'.join([*map(slug, words), *encoders])}"


class Entry(Record):
    """Who made the predictions, and with what budget."""

    system: Name
    """The system's name."""
    description: Annotated[str, Field(max_length=2000)] = ""
    """A line about the system."""
    bibtex: Annotated[str, Field(max_length=5000)] = ""
    """The paper that describes it."""
    plugin: bool = False
    """Whether it is a user's system with the name of a built-in one."""
    team: Name | None = None
    """Who entered it, in a shared task."""
    number: Count = 0
    """The order in which a team's entries came, from 1. A board takes it from the receipts, never from a manifest."""
    received: datetime | None = None
    """When an outside entry was taken in, likewise from the receipts."""
    uses: list[str] = []
    """What it used beyond train and dev: `trusted`, `annotators`, `suite`, `own model`."""
    controls: list[Name] = []
    """The systems that differ from it in the method alone, the main one first. By default, the plain baseline."""
    outside: bool = False
    """Whether the predictions were made elsewhere and only rescored here."""
    overrides: dict[str, JsonValue] = {}
    """The parameters fixed with --set."""
    trials: Count | None = None
    """The tuning budget; unknown for most outside predictions."""
    seeds: Annotated[int, Field(ge=1)] = 1
    """How many seeds were run."""
    regular_budget: bool = True
    """Whether trials and seeds are the profile's."""

    @property
    def variant(self) -> list[str]:
        """How the entry differs from the system's regular one."""
        budget = [] if self.regular_budget else [f"trials={self.trials}", f"seeds={self.seeds}"]
        fixed = [
            f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in self.overrides.items()
        ]
        return [*(["plugin"] if self.plugin else []), *sorted(fixed), *budget]

    @property
    def label(self) -> str:
        """The entry's name on a board."""
        name = f"{self.team}: {self.system}" if self.team else self.system
        return f"{name} ({', '.join(self.variant)})" if self.variant else name

    @property
    def folder(self) -> str:
        """The entry's folder. Another team, budget or parameter has another, as have outside predictions."""
        team = [slug(self.team)] if self.team else []
        variant = [slug(" ".join(self.variant))] if self.variant else []
        return "+".join(["_".join([*team, slug(self.system)]), *variant, *(["outside"] if self.outside else [])])


class HardwareRecord(Record):
    """Where a set was run."""

    cpu: str
    """The processor's model, caches and instruction set."""
    threads: int
    """The threads that the run could use."""
    device: str
    """`cpu`, `mps` or the GPU's model."""
    precision: str
    """The number format of the encoders, such as `bf16`."""


class EncoderRecord(Record):
    """An encoder that a system used."""

    name: str
    """Its Hub id, or the name of its folder."""
    revision: str
    """Its commit, or a hash of its files."""


class TrialRecord(Record):
    """One tuning trial."""

    seed: int = 0
    """Whose study it belongs to."""
    number: int
    """Its place in the study; trial 0 has the defaults."""
    parameters: dict[str, JsonValue]
    """The values tried."""
    state: str
    """`complete`, `pruned` or `failed`."""
    dev_score: float | None = None
    """The main metric on dev, where the trial got that far."""
    dev_loss: float | None = None
    """The loss by which trials are chosen; lower is better."""
    seconds: Seconds = 0
    """Its compute time."""


class EpochRecord(Record):
    """How a final fit stood after one epoch."""

    training: int
    """Which of the system's trainings this is, from 1. Those of its stages are not recorded."""
    epoch: int
    """From 1."""
    kept: bool = False
    """Whether this epoch's weights were kept."""
    values: dict[str, float | None]
    """`dev_score`, `dev_loss` and whatever the system logged. Where the true labels are known, also `right` and
    `wrong`, the accuracy against the truth on the rightly and the wrongly labelled train items, and `memorised`, the
    share of the wrong labels that the model repeats."""


class SeedRecord(Record):
    """One repeat's final fit, of the best parameters of its own study."""

    seed: int
    """The seed of the noise and of the system."""
    parameters: dict[str, JsonValue] = {}
    """The values that its study chose."""
    epochs: list[EpochRecord] = []
    """Its learning curves."""
    noise_changed: float | None = None
    """The share of train labels that the injected noise really changed."""
    findings: dict[str, float | None] = {}
    """Figures on what the method found, such as how many labels it flagged, with what precision and recall."""
    trust: dict[str, float | None] = {}
    """The method's score for each annotator."""


class SetRecord(Record):
    """How the predictions for one set were made. A suite's sets may be run on different days and machines."""

    hashes: dict[str, str] = {}
    """Hashes of the set's data."""
    code: str | None = None
    """A hash of the system's source."""
    source: str | None = None
    """For a plugin: its file, from the folder that holds submissions/, or its installed module."""
    files: dict[str, str] = {}
    """For a plugin: a hash of each local file that it read, by its path from the plugin's folder."""
    info: dict[str, JsonValue] = {}
    """The set's language, main metric and token limit, which a task's identity does not cover."""
    encoders: list[EncoderRecord] = []
    """The encoders used."""
    parameters: dict[str, JsonValue] = {}
    """Every parameter of seed 0's final fit."""
    trials: list[TrialRecord] = []
    """Every tuning trial."""
    seeds: list[SeedRecord] = []
    """Every final fit."""
    seconds: Seconds | None = None
    """The compute time of tuning and fitting, with cached stages counted at their first cost."""
    truncated: Count = 0
    """How many texts were longer than an encoder was allowed to read."""
    versions: dict[str, str] = {}
    """The versions of Harness, Python and the main libraries."""
    hardware: HardwareRecord | None = None
    """Where it ran."""


class Manifest(Record):
    """The file `manifest.json` of a submission."""

    format: int = FORMAT
    """The version of the submission format."""
    setting: Setting
    """The board that the entry belongs on."""
    entry: Entry
    """The system and its budget."""
    sets: Annotated[dict[Name, SetRecord], Field(min_length=1, max_length=100)]
    """A record for each set that has predictions."""
