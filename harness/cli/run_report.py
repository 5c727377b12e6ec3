"""What `harness run` prints at the end."""

import shlex

from harness.boards.render.tables import TableCell, duration, grid, number
from harness.boards.shipped import shipped_folder
from harness.cli.terminal import terminal_board, terminal_table
from harness.declaring import words_for
from harness.runner.options import SINGLE_RUN, RunOptions
from harness.runner.run import Result


def report(result: Result, options: RunOptions) -> str:
    """The board, the run's own table, and where things were written."""
    setting, paths = result.manifest.setting, {name: getattr(result, name) for name in ("submission", "board", "model")}
    lines = [f"{name.capitalize()}: {path}" for name, path in paths.items() if path]
    if result.board and not (shipped_folder() / f"{setting.board}.json").exists():
        lines.append(f"To compare every system in this setting: {sweep_command(options)}")
    lines += [
        f"{name}: {record.truncated:,} texts were cut at {record.info['max_tokens']} tokens. "
        "--max-tokens raises the limit."
        for name, record in result.manifest.sets.items()
        if record.truncated
    ]
    board = terminal_board(result.ranking, list(result.scores)) if result.ranking else ""
    return "\n\n".join(filter(None, [board, result_table(result), "\n".join(lines)]))


def result_table(result: Result) -> str:
    """Each set's scores beside the prior's and the published ones."""
    manifest, rows = result.manifest, []
    for dataset in result.task.sets:
        name, metric = dataset.info.name, dataset.info.metric
        scores, record = result.scores[name], manifest.sets[name]
        published = [
            each
            for each in result.task.published
            if (each.set, each.metric, each.noise, result.split) == (name, metric, manifest.setting.noise, "test")
        ]
        row = {"Set": TableCell(name), "Metric": TableCell(metric), "Score": number(scores[metric])}
        row["Prior"] = number(result.prior[name][metric])
        row["Published"] = TableCell(", ".join(f"{each.value:.3f} {each.system}" for each in published))
        row |= {other: number(scores[other]) for other in ("soft_ce", "f1_macro", "f1_weighted")}
        row |= {extra: number(value) for extra, value in scores.items() if extra.startswith("evaluate/")}
        rows.append(row | {"Compute": duration(record.seconds)})
    same = ["soft_ce"] if {dataset.info.metric for dataset in result.task.sets} == {"soft_ce"} else []
    noisy = (
        " (noisy labels)"
        if result.split == "dev" and manifest.setting.noise and manifest.setting.dev == "noisy"
        else ""
    )
    title = f"{manifest.entry.label} on {result.task.name}, {result.split}{noisy}, mean of {manifest.entry.seeds} seeds"
    return terminal_table(grid(title.replace("mean of 1 seeds", "one seed"), rows, without=same))


def sweep_command(options: RunOptions) -> str:
    """The command that fills a run's board with the built-in systems."""
    words = words_for(options, without=(*SINGLE_RUN, "parameters", "again", "replace"))
    return shlex.join(["harness", "sweep", "--systems", "all", "--tasks", str(options.task), *words])
