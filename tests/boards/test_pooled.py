"""Gains pooled over boards."""

from dataclasses import replace

import numpy as np
import pytest
from board_entries import ranked
from entries import submission
from scipy import stats

from harness import HarnessError, load_task, pooled_gains
from harness.boards.board import Board, Ranking, Row
from harness.boards.pooled import comparable, sources
from harness.boards.ranking import with_tests
from harness.boards.render.overall import overall_panels
from harness.boards.rows import ScoredRow, errors_of
from harness.data.items import Items
from harness.results.manifest import Entry, HardwareRecord, SeedRecord, Setting
from harness.scoring.paired import Estimate

ITEMS = 200


def board_of(task, losses, texts=0, noise="flip:0.2", controls=None, metric="brier", **setting):
    """A board with one set, from each system's losses as seeds x items. Equal `texts` are the same sentences."""
    entries = {}
    for name, values in losses.items():
        values = values if metric == "brier" else 1 - values
        estimate = Estimate(dict(enumerate(values.mean(1).tolist())), values)
        row = Row(
            entry=Entry(system=name, controls=(controls or {}).get(name, [])),
            score=estimate.score,
            errors=errors_of(estimate.against_zero, (0, 1)),
            seeds=len(values),
            by_seed={seed: {metric: score} for seed, score in estimate.scores.items()},
            seconds=len(name),
        )
        entries[name] = {task: ScoredRow(row, estimate)}
    facts = {"metric": metric, "lower_is_better": metric == "brier", "items": values.shape[1], "columns": []}
    rows = [own[task].row for own in entries.values()]
    table = Ranking(name=task, rows=rows, noise="injected" if noise else "real", texts=[texts], **facts)
    where = Setting(task=task, version=1, identity=task, page=task, noise=noise, **setting)
    return with_tests(Board(setting=where, title="", tables=[table]), entries)


def flat(**errors):
    """The losses of the baseline and of others that have those errors on every item."""
    return {name: np.full((3, 10), error) for name, error in ({"soft-labels": 0.4} | errors).items()}


def covered(rng, layout, seeds, share, alike, own, same_texts=True):
    """Whether the interval holds the true `share`, and its margin, for sources with `layout` boards each.

    Boards of one source share the items' difficulty. `alike` is the correlation between them of each system's strengths
    and of its seeds' effects, whose spread is `own` standard errors over items.
    """
    boards = []
    for source, count in enumerate(layout):
        hardness, shapes = rng.normal(0, 0.2, ITEMS), [(2, 1, ITEMS), (2, seeds, 1)]
        common = [rng.normal(size=shape) for shape in shapes]
        for at in range(count):
            strengths, runs = (alike**0.5 * each + (1 - alike) ** 0.5 * rng.normal(size=each.shape) for each in common)
            scatter = hardness + 0.1 * (strengths + own * runs / ITEMS**0.5 + rng.normal(size=(2, seeds, ITEMS)))
            error = 0.3 + 0.05 * at
            losses = {"soft-labels": error + scatter[0], "mine": error * (1 - share) + scatter[1]}
            boards.append(board_of(f"t{source}-{at}", losses, source if same_texts else len(boards)))
    gain = pooled_gains(boards).systems[0].gains["injected"]
    return abs(gain.value - share) <= gain.margin, gain.margin


@pytest.mark.parametrize(("layout", "share", "alike", "own"), [([1], -2, 0, 1), ([4, 1], 0.1, 1, 1), ([4], 0, 0.5, 5)])
def test_the_interval_covers_the_true_share(layout, share, alike, own):
    rng = np.random.default_rng(0)
    hits = sum(covered(rng, layout, 5, share, alike, own)[0] for _ in range(150))
    assert stats.binomtest(hits, 150, 0.95, "less").pvalue > 0.05 and hits < 150


def test_it_would_not_if_the_same_sentences_counted_as_new_items():
    rng = np.random.default_rng(0)
    assert np.mean([covered(rng, [4], 5, 0, 1, 1, same_texts=False)[0] for _ in range(100)]) < 0.85


def test_unlike_metrics_are_shares_of_the_controls_error_and_each_source_weighs_the_same():
    boards = [board_of("a", flat(mine=0.3)), board_of("b", flat(mine=0.1), metric="accuracy")]
    boards += [board_of("c", flat(mine=0.44), texts=1), board_of("d", flat(mine=0.2), texts=2, noise=None)]
    (mine,) = pooled_gains(boards).systems
    assert mine.gains["injected"].value == pytest.approx(((0.25 + 0.75) / 2 - 0.1) / 2)
    assert mine.gains["real"].value == pytest.approx(0.5)
    assert (mine.control, mine.cost) == ("soft-labels", pytest.approx(len("mine") / len("soft-labels"), abs=1e-6))


@pytest.mark.parametrize("other", [{"cpu": "Apple M3"}, {"threads": 8}, {"device": "H100"}, {"precision": "bf16"}])
def test_a_cost_compares_times_from_the_same_hardware_only(other):
    here = HardwareRecord(cpu="AMD EPYC, AVX2", threads=1, device="cpu", precision="int8")
    boards = [board_of("a", flat(mine=0.3)), board_of("b", flat(mine=0.3), texts=1)]
    timed = [(10, here), (30, here), (10, here), (1, here.model_copy(update=other))]
    rows = [row for board in boards for row in board.tables[0].rows]
    for row, (seconds, hardware) in zip(rows, timed, strict=True):
        row.seconds, row.hardware = seconds, hardware
    assert pooled_gains(boards).systems[0].cost == 3
    assert pooled_gains(boards[1:]).systems[0].cost is None


def test_all_systems_are_pooled_over_the_same_sets():
    boards = [board_of("a", flat(x=0.3, y=0.3, late=0.1)), board_of("b", flat(x=0.1, y=0.1), texts=1)]
    found = pooled_gains(boards)
    assert [(line.name, line.gains["injected"].value) for line in found.systems] == [("x", 0.5), ("y", 0.5)]
    assert found.left_out == ["late"]
    named = pooled_gains(boards, ["X", "late"])
    assert [(line.name, line.gains["injected"].value) for line in named.systems] == [("late", 0.75), ("x", 0.25)]
    assert [table.name for _, table in named.sets["injected"]] == ["a"]


def test_a_stand_in_is_never_pooled_with_the_true_control():
    controls = {"mine": ["hard"]}
    boards = [board_of("a", flat(mine=0.1, hard=0.2), controls=controls)]
    boards += [board_of(name, flat(mine=0.1), texts=ord(name), controls=controls) for name in "bc"]
    (mine,) = pooled_gains(boards, ["mine"]).systems
    assert (mine.control, mine.gains["injected"].value) == ("hard", 0.5)
    (mine,) = pooled_gains(boards, ["mine"], over_baseline=True).systems
    assert (mine.control, mine.gains["injected"].value) == ("soft-labels", 0.75)


@pytest.mark.parametrize("other", [{"protocol": 2}, {"profile": "deep"}, {"profile_version": 2}])
def test_protocols_and_profiles_are_never_mixed(other):
    boards = [board_of("a", flat(mine=0.3)), board_of("b", flat(mine=0.3), **other)]
    assert len(comparable(boards)) == 2
    with pytest.raises(HarnessError, match="different protocols or profiles"):
        pooled_gains(boards)


@pytest.mark.parametrize(("kinds", "systems", "leader"), [(2, 2, 2), (1, 4, 1), (2, 1, 1)])
def test_the_newest_protocol_leads_once_it_has_as_many_kinds_of_noise_and_half_the_gains(kinds, systems, leader):
    def boards(protocol, kinds, systems):
        losses = flat(**dict.fromkeys("wxyz"[:systems], 0.3))
        return [board_of("a", losses, noise=noise, protocol=protocol) for noise in (None, "flip:0.2")[:kinds]]

    panels = overall_panels([*boards(1, 2, 4), *boards(2, kinds, systems)], {})
    assert [panel.name for panel in panels] == [f"quick, protocol {leader}", f"quick, protocol {3 - leader}"]


def test_further_boards_of_a_few_systems_do_not_hand_the_lead_to_an_older_protocol():
    many, few = flat(**dict.fromkeys("tuvwxyz", 0.3)), flat(**dict.fromkeys("tuv", 0.3))
    boards = [board_of("a", few, noise=noise, protocol=1) for noise in (None, "flip:0.2")]
    boards += [board_of("a", many, noise=noise, protocol=2) for noise in (None, "flip:0.2")]
    boards += [board_of(task, few, noise="flip:0.2", protocol=2) for task in "bc"]
    assert overall_panels(boards, {})[0].name == "quick, protocol 2"


def test_a_weak_system_with_a_weaker_control_neither_leads_the_table_nor_stretches_the_axis():
    losses = flat(good=0.39, fair=0.4, poor=0.41, weak=0.5, nothing=0.9)
    main = overall_panels([board_of("a", losses, controls={"weak": ["nothing"]})], {})[0].main
    assert [row[0].text for row in main.grid.rows] == ["good", "fair", "poor", "weak", "nothing"]
    assert main.grid.rows[3][2].value == pytest.approx(400 / 9, abs=1e-3) and main.bars["Injected noise"].axis.high < 5


def test_a_set_is_known_by_its_texts_and_by_what_is_wrong_with_its_labels(demo, tmp_path):
    def table(dataset, **setting):
        task = replace(demo, sets=(dataset,))
        return ranked(task, [submission(task, tmp_path, **setting)]).tables[0]

    whole = demo.sets[0]
    part = whole.test.take(np.arange(40, len(whole.test)))
    texts = [f"{text} again" for text in whole.test_items.texts]
    tables = [
        table(whole),
        table(replace(whole, test_items=Items.of(texts, ids=whole.test_items.ids), train_truth=None)),
        table(replace(whole, test=part, test_items=part.items), noise="flip:0.2"),
        table(replace(whole, train_truth=whole.train.labels)),
    ]
    assert [each.noise for each in tables] == ["real", "disagreement", "injected", None]
    assert sorted(sources(tables)) == [[0, 2, 3], [1]]


def test_sst2_and_sst5_are_the_same_sentences(real_data, tmp_path):
    tasks = [load_task(name) for name in ("sst2", "yelp5-small", "sst5")]
    assert sources([ranked(task, [submission(task, tmp_path)]).tables[0] for task in tasks]) == [[1], [0, 2]]


def test_a_count_that_a_seed_lacks_is_0_and_a_share_of_nothing_is_passed_over(demo, tmp_path):
    made = submission(demo, tmp_path)
    found = [{"by_mean": 1, "precision": 0.5}, {"by_mean": 1, "precision": None}, {"by_mode": 1, "precision": 0.7}]
    made.manifest.sets["demo"].seeds = [SeedRecord(seed=seed, findings=own) for seed, own in enumerate(found)]
    expected = {"by_mean": 2 / 3, "by_mode": 1 / 3, "precision": 0.6}
    assert ranked(demo, [made]).tables[0].rows[0].findings == pytest.approx(expected, abs=1e-6)
