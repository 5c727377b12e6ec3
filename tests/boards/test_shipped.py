"""The project's own rows, outside its checkout."""

import shutil

import pytest
from board_entries import by_label, enter, three
from entries import tree

from harness import rank
from harness.boards.shipped import ITEM_VALUES, is_public
from harness.data import catalog, lookup
from harness.data.catalog import builtin_paths
from harness.data.loading import load_task
from harness.results.kit import write_kit


@pytest.mark.parametrize(("metric", "tolerance"), [(None, 1e-3), ("soft_ce", 0.02), ("f1_macro", 0.02)])
def test_a_run_is_paired_with_the_projects_rows_as_if_it_had_their_predictions(metric, tolerance, tmp_path, shipped):
    task, alone, together = load_task("demo", metric=metric), tmp_path / "alone", tmp_path / "together"
    for out in (shipped.parent, together):
        three(task, out)
    for out in (alone, together):
        enter(task, out, "mine", 2)  # the baseline's own draws, so that only a paired test finds its gain
        enter(task, out, "twin", 0.1)
    (expected,) = map(by_label, rank(together).boards.values())
    (own,) = rank(shipped.parent).boards.values()
    (found,) = map(by_label, rank(alone).boards.values())
    assert not any(row.shipped for row in own.tables[0].rows)
    assert {name for name, row in found.items() if row.marks == ["project"]} == {"strong", "soft-labels"}
    assert [(r.score, r.tier, r.behind) for r in found.values()] == [
        (r.score, r.tier, r.behind) for r in expected.values()
    ]
    assert found["mine"].gains[0].margin == pytest.approx(expected["mine"].gains[0].margin, rel=tolerance)
    assert found["mine"].gains[0].significant and not list(alone.rglob(f"*{ITEM_VALUES}"))


def test_the_values_are_small_have_the_same_bytes_every_time_and_go_with_their_board(demo, shipped):
    three(demo, shipped.parent)
    rank(shipped.parent)
    first = tree(shipped)
    assert len(first[f"demo/quick{ITEM_VALUES}"]) < 3 * 3 * 180 / 8 + 700  # a bit for each, and the header
    shutil.rmtree(shipped)
    rank(shipped.parent)
    assert tree(shipped) == first
    shutil.rmtree(shipped.parent / "submissions/demo")
    rank(shipped.parent)
    assert not tree(shipped / "demo")


def test_no_values_are_written_for_a_kit_even_in_the_checkout(demo, tmp_path, shipped):
    three(load_task(write_kit(demo, tmp_path)[1]), shipped.parent)
    assert rank(shipped.parent).boards and not list(shipped.rglob(f"*{ITEM_VALUES}"))


def test_a_forks_task_whose_files_lie_elsewhere_is_not_public(demo, tmp_path, monkeypatch):
    definition = builtin_paths()["demo"]
    (tmp_path / "demo.toml").write_text(
        definition.read_text().replace('"demo/', f'"{definition.parent.as_posix()}/demo/')
    )
    assert is_public(demo)
    for module in (catalog, lookup):
        monkeypatch.setattr(module, "builtin_paths", lambda: {"demo": tmp_path / "demo.toml"})
    assert not is_public(load_task("demo"))
