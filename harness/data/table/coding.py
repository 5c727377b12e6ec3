"""From the labels on a table's ballots to class numbers."""

from collections import Counter
from dataclasses import dataclass

from harness.data.content import encode, spellings
from harness.data.definition import SetDefinition
from harness.data.labels import Schema
from harness.data.table.ballots import Ballot
from harness.data.table.cells import Table, listed, shown
from harness.data.table.class_names import class_key, schema_of
from harness.data.table.columns import ColumnRoles
from harness.errors import HarnessError


@dataclass(eq=False)
class Coder:
    """Turns the ballots of a table into class numbers."""

    table: Table
    schema: Schema
    number: dict[str, int]

    def __call__(self, ballot: Ballot) -> list[int]:
        for label in ballot.labels:
            if class_key(label) not in self.number:
                problem = (
                    f"{shown(label)} is not one of the classes {listed(self.schema.classes)}. Correct one of them."
                )
                raise self.table.fault(ballot.row, ballot.column, problem)
        chosen = {self.number[class_key(label)] for label in ballot.labels}
        if len(chosen) > 1 and self.schema.kind != "multi":
            problem = f"{shown(ballot.labels)} is more than one label. Keep one, or say --kind multi."
            raise self.table.fault(ballot.row, ballot.column, problem)
        return encode(list(chosen), self.schema)


def coder_for(table: Table, layout: ColumnRoles, definition: SetDefinition, found: list[Ballot]) -> Coder:
    several = "flags" in layout.many or any(len(ballot.labels) > 1 for ballot in found)
    kind = definition.kind or ("multi" if several else "single")
    if kind == "multi" and "counts" in layout.many:
        raise HarnessError(f"{table.name}: counts cannot say which labels one vote chose. Use --column flags=A,B.")
    labels = (label for ballot in found for label in ballot.labels)
    schema = Schema(kind, definition.classes) if definition.classes else schema_of(labels, kind, table.name)
    if len(set(map(class_key, schema.classes))) < max(len(schema.classes), 1 if kind == "multi" else 2):
        raise HarnessError(
            f"{table.name} needs two or more different classes, and has {listed(schema.classes) or 'none'}. "
            "Name the right column with --column label=NAME, or the classes with --classes."
        )
    number = {class_key(name): at for name, at in spellings(schema.classes, definition.values).items()}
    return Coder(table, schema, number)


def lone_labels(table: Table, found: list[Ballot]) -> list[str]:
    """A note on labels that only one vote uses, since a slip of the keyboard would otherwise pass as a class."""
    used = [(class_key(label), label, ballot) for ballot in found if ballot.weight for label in ballot.labels]
    counts = Counter(key for key, _, _ in used)
    lone = [f"{shown(label)} ({table.places[ballot.row][1]})" for key, label, ballot in used if counts[key] == 1]
    return [f"Each of these is used once and makes a class, so check it: {listed(lone, 5)}."] if lone else []
