"""`--save-model`: fit seed 0 once more, and save it with a model card."""

import inspect
from pathlib import Path

from harness.boards.render.markup import markdown, markdown_table
from harness.boards.render.tables import TableCell, grid, number
from harness.data.task import Task
from harness.errors import HarnessError
from harness.plugin.registry import is_built_in
from harness.plugin.system import System, summary
from harness.results.manifest import SetRecord, slug
from harness.runner.experiment import Experiment
from harness.runner.plan import Plan
from harness.saving.model import Model, check_destination, save


def destination(folder: Path, task: Task, name: str) -> Path:
    """A suite gets a folder for each set."""
    return folder / slug(name) if len(task.sets) > 1 else folder


def check(plan: Plan, task: Task, folder: Path) -> None:
    """Raise before the run if its model could not be kept."""
    if plan.system.portable is System.portable or _own_predict(plan.system):
        raise HarnessError(f"--save-model cannot store {plan.system.name}: predicting would need the plugin's code.")
    for dataset in task.sets:
        check_destination(destination(folder, task, dataset.info.name))


def _own_predict(system: type[System]) -> bool:
    """Whether `predict` was replaced below the class that says what to save."""
    first = next(base for base in system.__mro__ if {"predict", "portable"} & vars(base).keys())
    return "portable" not in vars(first)


def keep(
    experiment: Experiment, task: Task, record: SetRecord, scores: dict[str, float], split: str, folder: Path
) -> None:
    plan, dataset, lab = experiment.plan, experiment.dataset, experiment.lab(0)
    system = experiment.fitted(record.parameters, lab)
    parts = getattr(inspect.getmodule(plan.system), "PARTS", ()) if is_built_in(plan.system) else ()
    pairs = "second" in dataset.train.items.table.column_names
    columns = {role: dataset.columns[role][0] for role in ("text", "second")[: 1 + pairs] if role in dataset.columns}
    model = Model(*system.portable(), dataset.info.schema, pairs, system.name, parts, columns)
    save(model, destination(folder, task, dataset.info.name), _card(experiment, task, record, scores, split))


def _card(experiment: Experiment, task: Task, record: SetRecord, scores: dict[str, float], split: str) -> str:
    plan, info, train = experiment.plan, experiment.dataset.info, experiment.lab(0).data.train
    facts = {
        "Data": f"{info.name} (version {task.version}, {task.identity}), {len(train):,} train items",
        "Injected noise": plan.noise,
        "Classes": f"{', '.join(info.schema.classes)} ({info.schema.kind})",
        "Texts": f"language {info.language}, cut at {info.max_tokens} tokens",
        "Profile": f"{plan.profile.name}, {len(record.trials)} trials",
        "Encoders": ", ".join(f"{each.name} ({each.revision[:12]})" for each in record.encoders),
        "Parameters": ", ".join(f"{name}={value}" for name, value in record.parameters.items()),
        "Data's citation": task.citation,
        "Data's licence": task.licence,
    }
    table = grid("", [{"Metric": TableCell(name), split.capitalize(): number(value)} for name, value in scores.items()])
    parts = [
        f"# {markdown(experiment.title)}",
        markdown(summary(plan.system)),
        "```sh\nharness predict THIS_FOLDER texts.csv > labels.csv\n```",
        "\n".join(f"- {name}: {markdown(value)}" for name, value in facts.items() if value),
        f"This model is seed 0. The scores are the run's mean over {plan.seeds} seed{'s' * (plan.seeds > 1)}.",
        markdown_table(table),
        "It has learnt its annotators' biases, and is untested on other kinds of text. The encoders' licences apply.",
    ]
    return "\n\n".join(parts) + "\n"
