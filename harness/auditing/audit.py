"""`harness audit` and `harness.audit`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from harness.auditing import output_folder
from harness.auditing.audited_set import load_whole
from harness.auditing.decisions import Paths, with_decisions
from harness.auditing.evidence import AGGREGATES
from harness.auditing.next_commands import next_commands
from harness.auditing.page import page
from harness.auditing.sheets import annotators_sheet, items_sheet, spreadsheet
from harness.auditing.summary import opening, sentences, summarise
from harness.auditing.user_model import Output, from_embeddings, from_probabilities
from harness.auditing.verdicts import judge
from harness.boards.render.tables import one_line
from harness.data.content import UNKNOWN
from harness.data.definition import reading_keys
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.files import check_writable
from harness.names import match
from harness.progress import note


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` found."""

    items: DataFrame = field(repr=False)
    """The rows of `items.csv`, most suspect first."""
    annotators: DataFrame | None = field(repr=False)
    """The rows of `annotators.csv`, most trusted first; None without named annotators who share items."""
    summary: dict[str, Any]
    """The figures of `summary.json`."""
    folder: Path
    """Where the files were written."""

    def __str__(self) -> str:
        written = ", ".join(str(self.folder / name) for name in output_folder.FILES if (self.folder / name).exists())
        return "\n".join(map(one_line, [*sentences(self.summary), *opening(self.summary), f"Wrote {written}."]))


def audit(
    source: str | Path | DataFrame,
    *,
    decisions: Paths = (),
    ignore_gold: bool = False,
    aggregate: str | None = None,
    encoder: str | Path | None = None,
    profile: str | Path | None = None,
    device: str | None = None,
    probabilities: Output | None = None,
    embeddings: Output | None = None,
    reading: Reading | Mapping[str, Any] | None = None,
    out: str | Path = ".",
) -> Audit:
    """Find the suspect labels and the weak annotators of a frame, a data file or a task, and write `audit/` in `out`.

    The options are those of `harness audit`. `probabilities` (items x classes, from a model that did not train on the
    item) or `embeddings` (items x dimensions) take the place of the audit's own model. Each is an array in the
    source's order, a frame with `id`, or the path of either.
    """
    if (probabilities is not None) + (embeddings is not None) + bool(encoder or profile) > 1:
        raise HarnessError("--probabilities, --embeddings and --encoder or --profile each name a model. Give one.")
    aggregate = aggregate and match(aggregate, AGGREGATES, "--aggregate")
    check_writable(out := Path(out).expanduser())
    whole = with_decisions(load_whole(source, reading), decisions)
    if ignore_gold:
        whole = replace(whole, truth=np.full_like(whole.truth, UNKNOWN))
    for line in whole.notes:
        note(one_line(line))
    if probabilities is not None:
        found, name = judge(whole, aggregate, from_probabilities(probabilities, whole)), "your own"
    elif embeddings is not None:
        found, name = judge(whole, aggregate, from_embeddings(embeddings, whole), True), "built on your embeddings"
    elif whole.has_text:
        from harness.auditing.text_model import TextModel

        first = (model := TextModel(whole, encoder, profile, device)).lab.encoders[0]
        found, name = judge(whole, aggregate, model, first.frozen), first.name
    else:
        found, name = judge(whole, aggregate, None), None
    summary = summarise(whole, found, name)
    items, annotators = items_sheet(whole, found), annotators_sheet(whole, found)
    options: dict[str, Any] = {
        "ignore_gold": ignore_gold,
        "aggregate": aggregate,
        "encoder": encoder,
        "profile": profile,
    }
    options |= {"probabilities": probabilities, "embeddings": embeddings, "out": out != Path() and out}
    commands = next_commands(source, reading_keys(reading), options, whole.is_own_table)
    report = page(whole, found, summary, items.index.to_numpy(), commands)
    texts = {output_folder.ITEMS: spreadsheet(items), output_folder.REPORT: report}
    texts |= {} if annotators is None else {output_folder.ANNOTATORS: spreadsheet(annotators)}
    folder = output_folder.free_folder(out, whole.hashes)
    if folder.name != "audit":
        note(f"{out / 'audit'} holds the input or an edited file, so this audit goes to {folder}.")
    output_folder.write_files(folder, texts, summary)
    return Audit(items, annotators, summary, folder)
