"""`harness submit`: predictions made elsewhere join a profile's board."""

import dataclasses
from pathlib import Path
from typing import Any

from harness.boards.leaderboard import page_of, update_board
from harness.results.manifest import PROTOCOL
from harness.results.outside_files import receive, visible_scores
from harness.results.submission import Submission
from harness.results.submit import as_outside, enter
from harness.runner.profiles import load_profile
from harness.runner.run import Result


def submit(
    path: str | Path,
    task: Any,
    name: str,
    *,
    team: str | None = None,
    description: str = "",
    split: str | None = None,
    profile: str | Path = "quick",
    replace: bool = False,
    out: str | Path = ".",
    **loading: Any,
) -> Result:
    """Do what `harness submit` does: check the predictions at `path`, and enter them as `name` on a board in `out`.

    `task` and `loading` are as for `load_task`. With `replace`, other predictions of that name are replaced.
    """
    out, chosen = Path(out), load_profile(profile)
    received, loaded = receive(Path(path), task, split, **loading)
    board = {"profile": chosen.name, "profile_version": chosen.version, "protocol": PROTOCOL}
    entry = as_outside(received, loaded, out, name=name, team=team, description=description, board=board, split=split)
    entry = _with_its_rivals(entry, out)
    scores = visible_scores(received, loaded, split if split == "dev" else None, str(path))
    saved, setting = enter(entry, loaded, out, replace=replace), entry.manifest.setting
    ranking = update_board(out, loaded, setting)
    scored = setting.split if all(dataset.test for dataset in loaded.sets) else "dev"
    page = page_of(out, setting) if ranking else None
    return Result(scores, scored, {}, entry.manifest, loaded, submission=saved, board=page, ranking=ranking)


def _with_its_rivals(entry: Submission, out: Path) -> Submission:
    """Outside predictions follow no protocol of ours. They join an earlier one's board if the others are all there, so
    that a shared task which began under an earlier release stays on one board."""
    now = entry.manifest.setting
    earlier = now.model_copy(update={"protocol": 1, "profile_version": 1})
    old, new = (out / "submissions" / setting.board for setting in (earlier, now))
    if any(old.glob("*+outside")) or (old.is_dir() and not new.is_dir()):
        return dataclasses.replace(entry, manifest=entry.manifest.model_copy(update={"setting": earlier}))
    return entry
