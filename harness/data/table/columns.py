"""Which column plays which role. What the user states wins; a real ambiguity is an error."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.data.table.cells import Table, listed
from harness.data.table.class_names import class_key, number
from harness.data.table.reading import PLURAL_ROLES, ROLES, Reading
from harness.errors import HarnessError
from harness.names import fold, match

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# For each role, patterns of folded names. The first that matches any column decides.
_KNOWN = {
    "text": (
        "text|hypothesis|sentence1|question1|text[1a]",
        "sentence|tweet|review|comment|content|body|message|document|utterance|reply|.+(text|body)",
        "post|headline|title|description|question",
    ),
    "second": ("second|secondtext|textpair|context|premise|sentence2|question2|text[2b]",),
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
    r"(annotator|ann|rater|worker|coder|judge|labell?er|label|vote|rating|a|r)[\s_.-]*\d+(?:[\s_.-]+(.+))?"
    r"|(annotator|rater|worker|coder|judge)[\s_.-]+(?!ids?$|name|group|age|gender|count|agreement).+",
    re.IGNORECASE,
)
_PER_CLASS = re.compile(
    r"(?!.*(?:word|char|token|like|retweet|repl|view|follower|annotat|rater|total))"
    r"(?:(?:count|n|num|votes|share|p|prob)[\s_.]+(.+)|(.+)[\s_.]+(?:count|votes|share|prob))",
    re.IGNORECASE,
)
FEW_CLASSES = 30
FILE_SPLIT = "(file)"  # the column added to say which of a task's files a row is from


@dataclass(eq=False)
class ColumnRoles:
    one: dict[str, str] = field(default_factory=dict)
    """The column of each role that has one."""
    many: dict[str, list[str]] = field(default_factory=dict)
    """The columns of `votes`, `counts` or `flags`, if the table has such."""

    @property
    def used(self) -> set[str]:
        return {*self.one.values(), *(name for names in self.many.values() for name in names)}

    def __str__(self) -> str:
        roles = {role: [name] for role, name in self.one.items() if name != FILE_SPLIT} | self.many
        return "; ".join(f"{role} = {listed(roles[role], 6)}" for role in ROLES if role in roles)


def class_of_column(name: str) -> str:
    """The class that a column of counts stands for: `n_spam` counts `spam`."""
    found = _PER_CLASS.fullmatch(name)
    return found[1] or found[2] if found else name


def _names(value: str | Sequence[str]) -> list[str]:
    return [name for name in ([value] if isinstance(value, str) else value) if name]


def _like(pattern: str, names: Iterable[str]) -> list[str]:
    """Matches, counting a repeated name (`label (2)`) as the name itself."""
    return [name for name in names if re.fullmatch(pattern, fold(re.sub(r" \(\d+\)$|^!", "", name)))]


def familiar(names: Sequence[str], reading: Reading) -> int:
    """How many of these are the names of stated columns or of roles."""
    stated = {fold(name) for value in reading.columns.values() for name in _names(value)}
    short = [name for name in names if len(name) < 40]
    known = _like("|".join(pattern for patterns in _KNOWN.values() for pattern in patterns), short)
    return len({*known, *(name for name in names if fold(name) in stated)})


def _stated(table: Table, reading: Reading) -> ColumnRoles:
    layout = ColumnRoles()
    for role, value in reading.columns.items():
        role = match(role, ROLES, "column role")
        names = [
            n if n in table.columns else match(n, table.columns, f"column of {table.name}:") for n in _names(value)
        ]
        if len(names) > 1 and role not in PLURAL_ROLES:
            raise HarnessError(f"Only one column can be the {role}, not {listed(names)}.")
        if names and role in PLURAL_ROLES:
            layout.many[role] = names
        elif names:
            layout.one[role] = names[0]
    if len(layout.many) > 1:
        raise HarnessError(f"Name the columns of only one of {listed(layout.many)}.")
    return layout


def _by_name(table: Table, free: list[str], reading: Reading) -> dict[str, list[str]]:
    """Columns for each annotator or each class that say so in their names."""
    groups = defaultdict(list)
    for name in free:
        if found := _PER_ANNOTATOR.fullmatch(name):
            groups[tuple(part and part.casefold() for part in found.groups())].append(name)
    several = [names for names in groups.values() if len(names) > 1]
    if len(several) > 1:
        choices = " or ".join(f"--column votes={','.join(names[:4])}" for names in several)
        raise HarnessError(f"{table.name} has several groups of columns that could hold the votes. Say {choices}.")
    if several:
        return {"votes": several[0]}
    if not _like("labels?|votes|annotations", free):
        for name in _like("(label|vote)?(counts|distribution)|softlabels?", free):
            if any(isinstance(value, dict) for value in table.columns[name]):
                return {"counts": [name]}
    classes = {class_key(name) for name in reading.classes}
    if len(own := [name for name in free if class_key(class_of_column(name)) in classes]) > 1:
        return {"flags" if reading.kind == "multi" else "counts": own}
    return {}


def _are_counts(table: Table, columns: list[str]) -> bool:
    """Whether every row has the same total or, allowing for a few bad cells, nearly all are shares of 1."""
    rows = [[number(value) or 0 for value in row] for row in zip(*map(table.texts, columns), strict=True)]
    totals = [sum(row) for row in rows if any(row)]
    fractions = any(value % 1 for row in rows for value in row)
    shares = fractions and sum(abs(total - 1) < 0.05 for total in totals) >= 0.9 * len(totals)
    return shares or (bool(totals) and max(totals) <= 1.05 * min(totals))


def _by_content(table: Table, free: list[str], layout: ColumnRoles, reading: Reading) -> None:
    """Find the labels among columns whose names say nothing."""
    plain = [name for name in free if all(isinstance(value, str) for value in table.columns[name])]
    values = {name: {class_key(value) for value in set(table.texts(name)) if value} for name in plain}
    numeric = [
        name for name in plain if sum(number(value) is not None for value in values[name]) > len(values[name]) / 2
    ]
    binary = [name for name in numeric if values[name] <= {"0", "1"}]
    few = [name for name in plain if len(values[name]) <= min(FEW_CLASSES, len(table) / 2)]
    words = [name for name in few if name not in numeric]
    shared = [name for name in words if any(values[name] & values[other] for other in words if other != name)]
    if len(binary) > 1 and (reading.kind == "multi" or "annotator" in layout.one):
        layout.many["flags"] = binary
    elif len(named := [name for name in numeric if _PER_CLASS.fullmatch(name)]) > 1:
        layout.many["counts"] = named
    elif len(numeric) > 1 and _are_counts(table, numeric):
        layout.many["counts"] = numeric
    elif len(shared) > 1:
        layout.many["votes"] = shared
    elif "gold" in layout.one:
        return
    elif len(few) == 1 and len(numeric) < 2:
        layout.one["label"] = few[0]
    elif len(numeric) > 1:
        raise HarnessError(
            f"{table.name}: the columns {listed(numeric)} are ambiguous. Name them with --column votes=A,B if each is "
            "an annotator, counts=A,B if each counts a class's votes, flags=A,B if each is one label of several, "
            "or name one with label=A."
        )
    else:
        raise _missing(table, "label")


def _missing(table: Table, role: str) -> HarnessError:
    return HarnessError(
        f"{table.name}: no filled column looks like the {role}. Its columns are {listed(table.columns)}. Name one with "
        f"--column {role}=NAME. If those are not names, add a header row."
    )


def _only(table: Table, found: list[str], role: str) -> str:
    if len(found) > 1:
        raise HarnessError(f"{table.name}: {listed(found)} could each be the {role}. Say --column {role}={found[0]}.")
    return found[0]


def _free(table: Table, layout: ColumnRoles) -> list[str]:
    used = layout.used
    names = (name for name in table.columns if name not in used and not name.startswith(("Unnamed: ", "__index")))
    return [name for name in names if any(table.columns[name])]


def _by_role(table: Table, layout: ColumnRoles, reading: Reading, roles: Iterable[str]) -> None:
    """Give each of these roles that is still open to the column with a familiar name."""
    stated = {fold(role) for role in reading.columns}
    for role in roles:
        if role in stated or role in layout.one or (role == "annotator" and set(layout.many) & {"votes", "counts"}):
            continue
        # Beside columns of votes, only a column called `label` is the label.
        patterns = _KNOWN[role][:1] if role == "label" and layout.many else _KNOWN[role]
        if found := next(filter(None, (_like(pattern, _free(table, layout)) for pattern in patterns)), []):
            layout.one[role] = _only(table, found, role)
    if "text" not in layout.one and "second" in layout.one:
        if fold(layout.one.get("label", "")) == "response":
            layout.one["text"] = layout.one.pop("label")
        elif replies := _like("response", _free(table, layout)):
            layout.one["text"] = replies[0]


def recognise_texts(table: Table, reading: Reading) -> ColumnRoles:
    """The columns of the text, its pair and its id, in a table that need not have labels."""
    layout = _stated(table, reading)
    _by_role(table, layout, reading, ("second", "text", "id"))
    if "text" not in layout.one:
        raise _missing(table, "text")
    return layout


def _without_text(table: Table, layout: ColumnRoles, reading: Reading) -> None:
    """Votes may come with ids alone, but a column of prose under a strange name must not be passed over."""
    free, stated = _free(table, layout), {fold(role) for role in reading.columns}
    prose = ({value for value in table.columns[name] if isinstance(value, str) and " " in value} for name in free)
    if "text" not in stated and any(len(texts) > min(FEW_CLASSES, len(table) / 20) for texts in prose):
        raise _missing(table, "text")
    if "id" not in {*layout.one, *stated} and (found := _like(".+id|task|unit|object", free)):
        layout.one["id"] = _only(table, found, "id")
    if "id" not in layout.one and "annotator" in layout.one:
        raise _missing(table, "id")


def recognise(table: Table, reading: Reading, needs_text: bool = True) -> ColumnRoles:
    """The role of each column that is read. Unless it `needs_text`, a table may have ids instead."""
    layout = _stated(table, reading)
    if not {fold(role) for role in reading.columns} & {"label", *PLURAL_ROLES}:
        if questions := [name for name in _free(table, layout) if name in table.questions]:
            layout.one["label"] = _only(table, questions, "label")
        else:
            layout.many = _by_name(table, _free(table, layout), reading)
    _by_role(table, layout, reading, ("second", *_KNOWN))
    if "text" not in layout.one:
        if needs_text:
            raise _missing(table, "text")
        _without_text(table, layout, reading)
    if not layout.many and "label" not in layout.one:
        _by_content(table, _free(table, layout), layout, reading)
    return layout
