"""Which column plays which role: as the user states, as a known tool names them, or by the documented names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness.data.table.asking import ask
from harness.data.table.cells import Table, listed
from harness.data.table.class_names import class_key
from harness.data.table.reading import PLURAL_ROLES, ROLES, Reading
from harness.errors import HarnessError
from harness.names import fold, match
from harness.toml_files import read_toml

# For each role, patterns of folded names. The first that matches any column decides.
_KNOWN = {
    "second": ("second|secondtext|textpair|context|premise|sentence2|question2|text[2b]",),
    "text": (
        "text|hypothesis|sentence1|question1|text[1a]",
        "sentence|tweet|review|comment|content|body|message|document|utterance|reply|.+(text|body)",
        "post|headline|title|description|question",
    ),
    "split": ("split|subset|partition",),
    "gold": ("gold|gt|truth|groundtruth|(gold|true|groundtruth)(label|class|answer)s?",),
    "annotator": ("(annotator|rater|worker|coder|judge|labell?er|reviewer|contributor|amtworker)(id|name)?s?",),
    "id": ("(item|text|task|doc|document|comment|tweet|sentence|example|instance|review|post)id", "id|uid|idx|item"),
    "label": (
        "labels?",
        "votes?|annotations?|class|category|target|sentiment|rating|stars|answer|choice|judge?ment|emotions?|y",
        "response|score|tags?|topics?|intent|stance|polarity|categories|.+label",
    ),
}
_PER_ANNOTATOR = re.compile(
    r"(?:(annotator|ann|rater|worker|coder|judge|labell?er)|(label|vote|rating|a|r))[\s_.-]*\d+(?:[\s_.-]+(.+))?"
    r"|(annotator|rater|worker|coder|judge)[\s_.-]+(?!ids?$|name|group|age|gender|count|agreement).+",
    re.IGNORECASE,
)
_PER_CLASS = re.compile(
    r"(?!.*(?:word|char|token|like|retweet|repl|view|follower|annotat|rater|total))"
    r"(?:(?:count|n|num|votes|share|p|prob)[\s_.]+(.+)|(.+)[\s_.]+(?:count|votes|share|prob))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tool:
    """One entry of tools.toml. Patterns match whole column names, and their group is the name that the user chose."""

    name: str = ""
    marks: Sequence[str] = ()
    """Patterns that each match some column of every such export."""
    inputs: str = ""
    """The pattern of the columns that annotators saw, if their names say so."""
    answers: str = ""
    """The pattern of the columns that annotators filled in, if their names say so."""
    twins: Sequence[str] = ()
    """Names of columns that exist only beside an answer, and so tell which columns are answers."""
    own: str = ""
    """The pattern of the tool's own columns, whose names must not be taken for documented ones."""
    item: str = ""
    """The pattern of the columns that tell items apart."""
    roles: dict[str, list[str]] = field(default_factory=dict)
    """For a role, names of which the first that is filled has it."""
    void: dict[str, list[str]] = field(default_factory=dict)
    """For a column, the values that say that a row is no vote."""
    separator: str = ""
    """The pattern that joins several labels in a cell."""
    verdict: str = ""
    """The column that accepts or rejects a proposed label. If only one is ever proposed, it holds the classes."""


@cache
def _tools() -> list[Tool]:
    entries = read_toml(Path(__file__).with_name("tools.toml"), "list of tools")
    return [Tool(name, **entry) for name, entry in entries.items()]


def bare_names(pattern: str, names: Iterable[str]) -> dict[str, str]:
    """The names that match, each with the part that the user chose."""
    return {name: found[found.lastindex or 0] for name in names if (found := re.fullmatch(pattern, name, re.I))}


def class_of_column(name: str) -> str:
    """The class that a column of counts stands for: `n_spam` counts `spam`."""
    return found[1] or found[2] if (found := _PER_CLASS.fullmatch(name)) else name


def named(value: str | Sequence[str]) -> list[str]:
    return [name for name in ([value] if isinstance(value, str) else value) if name]


def _like(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, fold(re.sub(r" \(\d+\)$|^!", "", name))))  # `label (2)` is a second `label`


def documented(name: str, role: str) -> bool:
    return _like("|".join(_KNOWN[role]), name)


def familiar(names: Iterable[str], reading: Reading) -> int:
    """How many of these are the names of stated columns or of roles."""
    stated = {fold(name) for value in reading.columns.values() for name in named(value)}
    known = "|".join(pattern for patterns in _KNOWN.values() for pattern in patterns)
    return len({name for name in names if fold(name) in stated or (len(name) < 40 and _like(known, name))})


class ColumnRoles:
    """The columns of one table, by role. No role follows from what a column holds."""

    def __init__(self, table: Table, reading: Reading, passed_over: Collection[str] = ()) -> None:
        self.table, self.reading, self.names = table, reading, table.names()
        self.by_fold = {fold(name): name for name in self.names}
        fitting = (t for t in _tools() if all(fold(m) in self.by_fold or bare_names(m, self.names) for m in t.marks))
        self.tool = tool = next(fitting, Tool())
        self.inputs, self.answers = bare_names(tool.inputs, self.names), bare_names(tool.answers, self.names)
        self.answers |= {name: name for twin in tool.twins for name in self.names if twin.format(name) in table.columns}
        self.filled = [name for name, column in table.columns.items() if any(column.values)]
        self.open = [n for n in self.filled if n not in passed_over and not re.fullmatch(tool.own, n, re.I)]
        self.stated = {match(role, ROLES, "column role"): named(names) for role, names in reading.columns.items()}
        self.roles = {role: [*map(self._column, names)] for role, names in self.stated.items() if names}
        for role, names in self.roles.items():
            if len(names) > 1 and role not in PLURAL_ROLES:
                raise HarnessError(f"Only one column can be the {role}, not {listed(names)}.")
        if len(self.roles.keys() & PLURAL_ROLES) > 1:
            raise HarnessError(f"Name the columns of only one of {listed(PLURAL_ROLES)}.")

    def _column(self, name: str) -> str:
        known = {bare: own for own, bare in self.inputs.items()} | {own: own for own in self.names}
        known |= {bare: own for own, bare in self.answers.items()}
        if name not in known and "." in name and any(self.table[name].values):
            return name
        return known.get(name) or known[match(name, known, f"column of {self.table.name}:")]

    def __str__(self) -> str:
        return "; ".join(f"{role} = {listed(self.roles[role], 6)}" for role in ROLES if role in self.roles)

    def one(self, role: str) -> str:
        return self.roles.get(role, [""])[0]

    @property
    def plural(self) -> str | None:
        return next((role for role in PLURAL_ROLES if role in self.roles), None)

    def of_tool(self, template: str) -> str:
        """One of the tool's columns as this table spells it, with `{}` for the question that is read."""
        answer = self.one("votes") or self.one("label")
        name = template.format(self.answers.get(answer, answer))
        return name if name in self.table.columns else self.by_fold.get(fold(name), name)

    def free(self, names: Iterable[str] | None = None) -> list[str]:
        """Those of these columns, by default the filled ones, that have no role."""
        used = {name for own in self.roles.values() for name in own}
        return [name for name in (self.open if names is None else names) if name not in used]

    def ask(self, problem: str, roles: Sequence[str], among: Sequence[str] = ()) -> HarnessError:
        """The one message for whatever is left open."""
        nested = [name for name in self.names if name in self.open or name not in self.table.columns]
        choices = {role: among or self.free(self._candidates(role) or nested) for role in roles}
        return ask(self.table, problem, choices, self.one("text"), self.one("annotator"))

    def _candidates(self, role: str) -> dict[str, str]:
        own = self.answers if role == "label" else self.inputs if role in ("text", "second") else {}
        return {name: bare for name, bare in own.items() if any(self.table[name].values)}

    def _by_tool(self, *roles: str) -> None:
        for role in roles:
            names = self.free(map(self.of_tool, self.tool.roles.get(role, ())))
            if role not in {*self.stated, *self.roles} and (found := [n for n in names if any(self.table[n].values)]):
                self.roles[role] = found[:1]

    def _by_name(self, *roles: str) -> None:
        for role in roles:
            if role in {*self.stated, *self.roles} or (role == "annotator" and self.plural in ("votes", "counts")):
                continue
            own = self._candidates(role)
            names = {name: own.get(name, name) for name in self.free(own or None)}
            patterns = _KNOWN[role]
            if role == "label":  # beside columns of votes, only a column called `label` is the label
                patterns = patterns[:1] if self.plural else ("|".join(patterns),) if own else patterns
            matches = ([name for name, bare in names.items() if _like(pattern, bare)] for pattern in patterns)
            found = next(filter(None, matches), list(names) if own and len(names) == 1 and role != "second" else [])
            self._give(role, found)

    def _give(self, role: str, names: list[str]) -> None:
        if len(names) > 1:
            raise self.ask(f"{listed(names)} could each be the {role}.", [role], names)
        self.roles |= {role: names} if names else {}

    def _plural_by_name(self) -> dict[str, list[str]]:
        free, panels = self.free(), defaultdict(list)
        by_row = "annotator" in self.roles or any(documented(name, "annotator") for name in free)
        for name in free:  # beside a column of annotators, `rater_race` and `rating_1` are no annotators
            if (found := _PER_ANNOTATOR.fullmatch(name)) and (found[1] or not by_row):
                panels[tuple(part and part.casefold() for part in found.groups())].append(name)
        if len(several := [names for names in panels.values() if len(names) > 1]) > 1:
            raise self.ask("several groups of columns could hold the votes.", ["label"], several[0])
        if several:
            return {"votes": several[0]}
        if not any(_like("labels?|votes|annotations", name) for name in free):
            for name in filter(lambda name: _like("(label|vote)?(counts|distribution)|softlabels?", name), free):
                if any(isinstance(value, dict) for value in self.table[name].values):
                    return {"counts": [name]}
        classes = {class_key(name) for name in self.reading.classes}
        if len(own := [name for name in free if class_key(class_of_column(name)) in classes]) > 1:
            return {"flags" if self.reading.kind == "multi" else "counts": own}
        return {}

    def find_texts(self, *more: str) -> None:
        """Give the text, its pair and `more` roles their columns, where names tell."""
        self._by_name("second", "text", *more)
        if "text" not in self.roles and "second" in self.roles:
            self._give("text", [name for name in self.free() if fold(name) == "response"])

    def find_all(self, needs_text: bool, needs_label: bool) -> None:
        """Give every role its column, or ask. Unless it `needs_text`, a table may have ids instead."""
        if not self.plural and not self.roles.get("label"):
            self._by_tool("votes")
            if not (self.plural or self.answers or self.stated.keys() & PLURAL_ROLES):
                self.roles |= self._plural_by_name()
        self._by_tool("label")
        if self.answers:
            self._by_name("label")
            self._by_tool("annotator")
        self.find_texts("split")
        self._by_tool("annotator")
        self._by_name("gold", "annotator", "id", "label")
        verdict, proposed = (
            self.tool.verdict and self.of_tool(self.tool.verdict),
            set(self.table[self.one("label")].values) - {""},
        )
        if verdict and "label" not in self.stated and len(proposed) == 1 and isinstance(proposed.pop(), str):
            self.roles["label"] = [verdict]
        self._by_tool("gold")
        if "text" not in self.roles and not needs_text and "id" not in {*self.roles, *self.stated}:
            ids = [name for name in self.filled if name == self.of_tool(self.tool.item)]
            self._give("id", ids or [name for name in self.free() if _like(".+id|task|unit|object", name)])
        rest = [name for name in self.free() if not name.startswith(("Unnamed: ", "__index"))]
        if not self.plural and "label" not in self.roles and len(rest) > 1:
            if len(counts := [name for name in rest if _PER_CLASS.fullmatch(name)]) > 1:
                self.roles["counts"] = counts
            elif not self.tool.name and (self.reading.kind == "multi" or "annotator" in self.roles):
                # In this documented layout every other column is a label. A table that breaks it gets the question.
                fits = all({class_key(str(v)) for v in self.table[name].values} <= {"", "0", "1"} for name in rest)
                self.roles |= {"flags": rest} if fits else {}
        # Votes may come with ids alone, but a column that could be the text is asked about.
        spaced = max((sum(" " in value for value in self.table[name].values) for name in self.free()), default=0)
        needs_text |= "text" not in self.stated and (bool(self.inputs) or spaced > min(30, len(self.table) / 20))
        wanted = "text" if needs_text else "id" if "annotator" in self.roles else None
        unclear = [wanted] if wanted and not self.roles.keys() & {"text", wanted} else []
        unclear += ["label"] if needs_label and not (self.plural or self.roles.keys() & {"label", "gold"}) else []
        if unclear:
            raise self.ask(f"no filled column is named like the {' or the '.join(unclear)}.", unclear)
