"""Rewrite the tables and the plot of the findings, the README and blend's page from the boards."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.boards.board import Board, newest_first, read_boards
from harness.boards.learning_curves import curves
from harness.boards.pooled import time_ratio
from harness.boards.render.markup import markdown_table
from harness.boards.render.overall import overall_panels
from harness.boards.render.tables import TableCell, grid, number
from harness.boards.shipped import project_entries
from harness.results.manifest import Entry
from harness.scoring.paired import Differences, Estimate, differences

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md", ROOT / "docs" / "systems" / "blend.md")

SST5 = "sst5/quick_protocol-2_symmetric-0.4"
LEWIDI = "lewidi/quick_protocol-2_version-2"
REAL_NOISE = ("noisy-ag-news/quick_protocol-2_version-2", "african-news/quick_protocol-2")
WHOLE = "sst5/paper_protocol-2_symmetric-0.4_with-sentence-transformers-all-minilm-l6-v2-3a7ceb35"
# The other three sets of SLaNT's paper.
OTHER_SETS = (
    "sst2/quick_protocol-2_flip-0.4",
    "yelp5-small/quick_protocol-2_symmetric-0.4",
    "amazon5-small/quick_protocol-2_symmetric-0.4",
)
CONTROL = "hard-labels"
RIVALS = {"dividemix": "DivideMix", "cl": "Confident Learning", "mw-net": "MW-Net", "co-meta": "Co-meta"}
# The accuracies in Tables 4 and 5 of SLaNT's paper: its own, its rivals', and its own without each part.
SLANT = 0.4896
PUBLISHED = {"dividemix": 0.4809, "cl": 0.4685, "mw-net": 0.4724, "co-meta": 0.4753}
PARTS = {
    "augmentation": ("augmentation", 0.4712),
    "ensemble": ("its ensemble", 0.4581),
    "label_confidence": ("label confidence", 0.4763),
    "mixup": ("MixUp", 0.4695),
}


@dataclass(frozen=True)
class Claim:
    """That one entry is better than another on a board. Entries go by their names there."""

    words: str
    better: str
    worse: str
    board: str
    published: float | None = None
    """The paper's own gain, where it has one for the same data, noise and metric."""


CLAIMS = (
    *(
        Claim(f"SLaNT beats {name}", "slant", rival, board, SLANT - PUBLISHED[rival])
        for board in (SST5, WHOLE)
        for rival, name in RIVALS.items()
    ),
    *(
        Claim(f"SLaNT gains from {words}", "slant", f"slant ({part}=false)", SST5, SLANT - without)
        for part, (words, without) in PARTS.items()
    ),
    Claim("TMV beats the majority on GoEmotions", "tmv", "hard-labels", "goemotions-raters/quick_protocol-2"),
    Claim("TMV beats the majority", "tmv", "hard-labels", LEWIDI),
    Claim("TMV beats it when votes are corrupted", "tmv", "hard-labels", f"{LEWIDI}_votes-0.5-0.5"),
    Claim("TMV beats it when there is a spammer", "tmv", "hard-labels", f"{LEWIDI}_spammer-0.25"),
    Claim("UMUTeam beats a constant guess", "umuteam", "prior", LEWIDI),
    Claim("UMUTeam's ensemble beats one encoder", "umuteam", "hard-labels", LEWIDI),
    *(Claim(f"{name} beats plain training", rival, CONTROL, SST5) for rival, name in RIVALS.items()),
)
BLEND_PARTS = (
    Claim("Doubt", "blend", "blend (doubt=0.0)", SST5),
    Claim("N-grams", "blend", "blend (ngrams=false)", LEWIDI),
    Claim("A head for each annotator", "blend (annotators=true)", "blend", LEWIDI),
)
LABEL_FIGURES = {
    "flagged": ("Flagged", ",.0f"),
    "flagged_precision": ("Truly wrong among them", ".0%"),
    "flagged_recall": ("Wrong labels found", ".0%"),
    "relabelled": ("Changed", ",.0f"),
    "given_accuracy": ("Right before", ".1%"),
    "corrected_accuracy": ("Right after", ".1%"),
}


@cache
def boards() -> dict[str, Board]:
    return read_boards(ROOT / "leaderboard")


def name_of(entry: Entry) -> str:
    """Without its budget, which all the entries of each of these boards share."""
    return entry.model_copy(update={"regular_budget": True}).label


def gains(better: str, worse: str, where: str) -> list[Estimate]:
    """One entry's gain over another on each of a board's sets. There are none unless both entries have every set."""
    if not (board := boards().get(where)):
        return []
    entries, by_set = project_entries(board.setting).values(), []
    for table in board.tables:
        scored = {name_of(own[table.name].row.entry): own[table.name].estimate for own in entries if table.name in own}
        if not {better, worse} <= scored.keys():
            return []
        first, second = scored[better], scored[worse]
        scores = {seed: score - second.scores[seed] for seed, score in first.scores.items()}
        gain = Estimate(scores, first.values - second.values)
        by_set.append(-gain if table.lower_is_better else gain)
    return by_set


def interval(pair: Differences) -> tuple[float, float]:
    """The first's score minus the second's, and half its 95% interval."""
    return pair.difference[0, 1], pair.margin[0, 1]


def mean_gain(by_set: list[Estimate]) -> tuple[float, float]:
    return interval(Differences.mean([gain.against_zero for gain in by_set]))


def signed(value: float, margin: float) -> TableCell:
    return TableCell(f"{value:+z.3f} ± {margin:.3f}", value)


def verdict(value: float, margin: float, published: float | None) -> str:
    if value - margin > 0:
        return "holds"
    return "does not hold" if value + margin < (published or 0) else "undecided"


def claims() -> str:
    def row(claim: Claim) -> dict[str, TableCell]:
        if not (by_set := gains(claim.better, claim.worse, claim.board)):
            where = place(boards()[claim.board]) if claim.board in boards() else ""
            return {"Claim": TableCell(claim.words), "Verdict": TableCell("not tested"), "Board": TableCell(where)}
        value, margin = mean_gain(by_set)
        return {
            "Claim": TableCell(claim.words),
            "Verdict": TableCell(verdict(value, margin, claim.published)),
            "Gain here": signed(value, margin),
            "In the paper": number(claim.published, "+.3f"),
            "Metric": TableCell(boards()[claim.board].tables[0].metric),
            "Board": TableCell(place(boards()[claim.board])),
        }

    return markdown_table(grid("", [row(claim) for claim in CLAIMS]))


def blend_parts() -> str:
    """The gain of blend with each part over blend without it."""
    rows = [
        {
            "Part": TableCell(part.words),
            "Gain": signed(*mean_gain(by_set)),
            "Metric": TableCell(boards()[part.board].tables[0].metric),
            "Board": TableCell(place(boards()[part.board])),
        }
        for part in BLEND_PARTS
        if (by_set := gains(part.better, part.worse, part.board))
    ]
    return markdown_table(grid("", rows))


def place(board: Board) -> str:
    name = board.setting.task if board.overall else board.tables[0].name
    return ", ".join(filter(None, [name, board.setting.noise, "whole" * (board.setting.board == WHOLE)]))


def other_sets() -> str:
    """SLaNT's gain over plain training and over each rival, where the paper's figures are of other data or noise."""
    rows = [
        {"SLaNT's gain over": TableCell(name)}
        | {
            place(boards()[board]): signed(*interval(gain.against_zero))
            for board in OTHER_SETS
            for gain in gains("slant", system, board)
        }
        for system, name in ({CONTROL: "Plain training"} | RIVALS).items()
    ]
    return markdown_table(grid("", rows))


def overall() -> str:
    """The table that opens the leaderboard."""
    panel = overall_panels(newest_first(boards().values()), {})[0]
    return f"{panel.main.grid.title}. The conditions are {panel.name}.\n\n{markdown_table(panel.main.grid)}"


def trainings() -> str:
    """Each method's gain on frozen encoders and under whole fine-tuning, and how far the two differ."""
    rows, whole_rows = [], {row.entry.system: row for row in boards()[WHOLE].tables[0].rows}
    for system in ("slant", *RIVALS):
        (quick,), (whole,) = gains(system, CONTROL, SST5), gains(system, CONTROL, WHOLE)
        cost = time_ratio(whole_rows[system], whole_rows[CONTROL])
        rows.append(
            {
                "System": TableCell(system),
                "Gain, quick": signed(*interval(quick.against_zero)),
                "Gain, whole": signed(*interval(whole.against_zero)),
                "Whole minus quick": signed(*interval(differences([whole, quick]))),
                "Cost, whole": TableCell("–" if cost is None else f"{cost:.1f}×"),
            }
        )
    return markdown_table(grid("", rows))


def memorisation() -> str:
    """The learning curves of whole fine-tuning, as a file beside the findings."""
    with TemporaryDirectory() as folder:
        curves(sorted((ROOT / "submissions" / WHOLE).iterdir()), to=folder)
        (ROOT / "docs" / "memorisation.svg").write_bytes(Path(folder, "sst5.svg").read_bytes())
    return "![Each system's learning curves under whole fine-tuning](memorisation.svg)"


def labels() -> str:
    """What the methods that flag or change train labels did, on the sets whose true labels are known."""
    rows = [
        {"Set": TableCell(table.name), "System": TableCell(row.entry.label)}
        | {title: number(row.findings.get(name), form) for name, (title, form) in LABEL_FIGURES.items()}
        for board in (SST5, *OTHER_SETS, *REAL_NOISE)
        for table in boards()[board].tables
        for row in sorted(table.rows, key=lambda row: row.entry.label)
        if row.findings.get("flagged") and not row.entry.overrides
    ]
    return markdown_table(grid("", rows))


def page(path: Path) -> str:
    """The page, with what stands between `<!-- NAME -->` and `<!-- end -->` made anew by the function of that name."""
    parts = (overall, claims, other_sets, trainings, memorisation, labels, blend_parts)
    makers = {make.__name__: make for make in parts}

    def filled(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{makers[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", filled, path.read_text("utf-8"), flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(page(path), "utf-8")
