"""From a table's ballots to its classes, and to each split's votes and labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.data.content import LABEL, SEVERAL_VOTES, UNKNOWN, encode, majority, spellings, tallied
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.labels import Schema, Split, Votes
from harness.data.table.ballots import DESCRIBING, Ballot, Ballots
from harness.data.table.cells import Table, groups, listed, shown
from harness.data.table.class_names import MOST_CLASSES, class_key, number, schema_of
from harness.data.table.grouping import Grouping
from harness.errors import HarnessError

MOST_VOTES = 20_000_000


def classes_of(
    table: Table, found: Ballots, items: int, spec: SetDefinition, ask: Callable[[str], Exception]
) -> Schema:
    """The stated classes, or those that the ballots name. A label corrected in an audit's sheet makes no new class."""
    audited = table["file"].array(lambda file: file.is_audit)[found.rows]
    naming = found.take(~(audited & found.cast.array(lambda ballot: ballot.column in DESCRIBING)))
    columns = {ballot.column.partition(":")[0] for ballot in naming.cast.values}
    lists = {ballot.column for ballot in naming.cast.values if len(ballot.labels) > 1}
    lists -= {"gold"} if "item" in table.columns else set()  # a tool's test question may accept several answers
    several = lists or "flags" in columns or any(file.is_multi for file in table["file"].values)
    kind = spec.kind or ("multi" if several else "single")
    if kind == "multi" and "counts" in columns:
        raise HarnessError(f"{table.name}: counts cannot say which labels one vote chose. Use --column flags=A,B.")
    labels, uses = Counter[str](), Counter[str]()
    for ballot, count in zip(naming.cast.values, np.bincount(naming.cast.codes).tolist(), strict=True):
        for label in ballot.labels:
            labels[label] += count
            uses[class_key(label)] += count
    once = {key for key, count in uses.items() if count == 1}
    is_free_text = len(once) > max(20, 0.8 * len(uses)) or (kind != "multi" and len(uses) > max(10, 0.7 * items))
    if len(uses) > MOST_CLASSES or (is_free_text and not spec.classes and not columns & {"counts", "flags"}):
        raise ask(
            f"its {items:,} items have {len(uses):,} different labels, such as {listed(map(shown, labels), 2)}. Those "
            f"do not look like classes, of which there may be {MOST_CLASSES:,}; --classes says that they are."
        )
    schema = Schema(kind, spec.classes) if spec.classes else schema_of(labels, kind, table.name)
    if len(set(map(class_key, schema.classes))) < max(len(schema.classes), 1 if kind == "multi" else 2):
        raise ask(f"it needs two or more different classes, or --classes, and has {listed(schema.classes) or 0}.")
    table.notes.append(f"Classes ({kind}): {listed(schema.classes, 30)}.")
    rare = naming.take(naming.cast.array(lambda b: b.weight > 0 and not once.isdisjoint(map(class_key, b.labels))))
    if len(rare.rows) and not spec.classes:  # a slip of the keyboard would otherwise pass as a class
        lone = listed(shown(label) for label in labels if class_key(label) in once)
        table.notes.append(f"Each of these is used once and makes a class: {lone}. Check {table.places(rare.rows)}.")
    return schema


class Tally:
    """Each item's votes, and its gold, stated and original label, as class numbers."""

    def __init__(self, table: Table, grouping: Grouping, found: Ballots, schema: Schema, spec: SetDefinition) -> None:
        self.table, self.grouping, self.schema = table, grouping, schema
        self.number = {class_key(name): at for name, at in spellings(schema.classes, spec.values).items()}
        self.number = {str(number(key)): at for key, at in self.number.items() if number(key) is not None} | self.number
        multi, lenient = schema.kind == "multi", "item" in table.columns

        def counts(ballot: Ballot) -> bool:  # a tool's test question may accept several answers, and so names no truth
            is_open = lenient and ballot.column == "gold" and len(ballot.labels) > 1
            return bool(ballot.weight) and (multi or (bool(ballot.labels) and not is_open))

        self.found = found = found.take(found.cast.array(counts))
        codes = np.array([self._code(at) for at in range(len(found.cast.values))], LABEL).reshape(-1, schema.shape[0])
        self.labels, rank = np.unique(codes, axis=0, return_inverse=True)
        self.label, self.item = rank.ravel().astype(np.int32)[found.cast.codes], grouping.item[found.rows]
        self.names = sorted({ballot.annotator for ballot in found.cast.values} - {""})
        by_name = {name: at for at, name in enumerate(["", *self.names])}
        self.who = found.cast.array(lambda ballot: by_name[ballot.annotator], np.int32)
        self.described = {name: self._one_an_item(name) for name in DESCRIBING}
        gold, stated = self.described["gold"], self.described["stated"]
        votes = self._last(np.flatnonzero(found.cast.array(lambda ballot: ballot.column not in DESCRIBING)))
        if len(votes) and (gold >= 0).any() and not np.isin(self.label[gold[gold >= 0]], self.label[votes]).any():
            problem = "no gold label equals any vote. Spell the classes alike, or ignore the column: --column gold=."
            raise table.fault(found.rows[gold.max()], "gold", problem)
        stand_in = np.where(stated >= 0, stated, gold)  # the one vote of an item that has no other
        stand_in[self.item[votes]] = -1
        self.votes = np.concatenate([votes, stand_in[stand_in >= 0]])
        self.has_votes = np.bincount(self.item[self.votes], minlength=len(gold)) > 0

    def _code(self, at: int) -> list[int]:
        ballot: Ballot = self.found.cast.values[at]
        chosen = [self.number.get(class_key(name), self.number.get(str(number(name)), -1)) for name in ballot.labels]
        if -1 in chosen:
            label, classes = shown(ballot.labels[chosen.index(-1)]), listed(self.schema.classes)
            problem = f"{label} is not one of the classes {classes}. Correct it, or name it with --missing."
        elif len(set(chosen)) > 1 and self.schema.kind != "multi":
            problem = f"{shown(ballot.labels)} is more than one label. Keep one, or say --kind multi."
        else:
            return encode(list(set(chosen)), self.schema)
        raise self.table.fault(self.found.rows[np.argmax(self.found.cast.codes == at)], ballot.column, problem)

    def _one_an_item(self, column: str) -> np.ndarray:
        """Each item's ballot in a column that describes it, or -1. The item's rows must agree."""
        own = np.flatnonzero(self.found.cast.array(lambda ballot: ballot.column == column))
        chosen, (items, first) = np.full(len(self.grouping.ids), -1), np.unique(self.item[own], return_index=True)
        chosen[items] = own[first]
        for at in own[self.label[own] != self.label[chosen[self.item[own]]]][:1]:
            other = chosen[self.item[at]]
            problem = f"{shown(self.found.cast[other].labels)} in {self.table.place(self.found.rows[other])}"
            raise self.table.fault(self.found.rows[at], column, f"the same item has {problem}. Make them agree.")
        return chosen

    def _last(self, votes: np.ndarray) -> np.ndarray:
        """Of an annotator's repeated votes on an item, the last counts. Many such mean that items were merged."""
        named = votes[self.who[votes] > 0][::-1]
        pair, last = groups(self.item[named], self.who[named])
        if len(earlier := np.delete(named, last)):
            table, places = self.table, self.table.places(self.found.rows[earlier])
            differing = self.label[named] != self.label[named[last]][pair]
            changed = differing.sum() if "text" in table.columns else len(earlier)
            if len(earlier) >= 10 and (changed > SEVERAL_VOTES * len(votes) or 2 * len(earlier) > len(votes)):
                raise HarnessError(
                    f"{len(earlier):,} of {len(votes):,} votes would be dropped, as their annotators vote on the same "
                    f"item again ({places}). If those are different items, name what tells them apart with --column "
                    "id=NAME or second=NAME. To count every vote, say --column annotator=."
                )
            table.notes.append(f"Dropped {len(earlier):,} votes that the same annotator gave again later: {places}.")
        return np.concatenate([votes[self.who[votes] == 0], named[last]])

    def known(self, column: str, at: np.ndarray) -> np.ndarray:
        """Items x heads: the label in a describing column, or UNKNOWN."""
        ballot = self.described[column][at]
        return np.where(ballot[:, None] >= 0, self.labels[self.label[ballot]], UNKNOWN).astype(LABEL)

    def items(self, at: np.ndarray) -> Items:
        texts, second, ids = self.grouping.texts, self.grouping.second, self.grouping.ids
        return Items.of(texts.at(at), second.at(at) if any(second.values) else None, [ids[n] for n in at.tolist()])

    def split(self, at: np.ndarray) -> Split:
        """The items with these sorted numbers. A stated label is the item's label."""
        own = self.votes[np.isin(self.item[self.votes], at, kind="table")]
        sizes = len(self.has_votes), len(self.names) + 1, len(self.labels)
        own = own[np.argsort(np.ravel_multi_index((self.item[own], self.who[own], self.label[own]), sizes))]
        item, who = np.searchsorted(at, self.item[own]).astype(np.int32), self.who[own] - 1
        weight, items = self.found.cast.array(lambda ballot: ballot.weight, float)[own], self.items(at)
        if (named := who >= 0).any():
            items = items.with_annotators(self.names, item[named], who[named])
        votes, schema = Votes(item, who, self.labels[self.label[own]], tuple(self.names)), self.schema
        if (weight % 1).any():  # shares do not say how many voted, so each item has one vote, for its top class
            top = majority(shares := votes.tally(len(at), schema.shape[1], weight), items)
            votes = Votes(np.arange(len(at), dtype=np.int32), np.full(len(at), -1, np.int32), top.copy())
            split = Split(items, votes, (shares / shares.sum(-1, keepdims=True)).astype(np.float32), top)
        elif weight.sum() > MOST_VOTES:
            raise HarnessError(f"{self.table.name} counts over {MOST_VOTES:,} votes. Give shares instead of counts.")
        else:
            each = np.repeat(np.arange(len(own)), weight.astype(int))
            split = tallied(items, Votes(item[each], who[each], votes.label[each], votes.names), schema)
        # If a person decided on a label against the votes, it replaces their shares too.
        stated = self.known("stated", at)
        decided = (stated != UNKNOWN) & (stated != self.known("original", at)).any(1, keepdims=True)
        outvoted = decided & (np.take_along_axis(split.soft, stated[..., None], -1)[..., 0] < split.soft.max(-1))
        split.soft[outvoted] = schema.one_hot(stated[outvoted])
        return replace(split, labels=np.where(stated != UNKNOWN, stated, split.labels))
