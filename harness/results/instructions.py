"""What a kit tells the participants, in Markdown."""

from datetime import datetime

from harness.data.definition import Phase
from harness.data.task import Task
from harness.scoring.metrics import metric_named

COUNTS = {"all": "Every entry is ranked.", "last": "Its last entry counts.", "best": "Its best entry counts."}
FILES = """\
`task.toml` defines the task. Each line of a `.jsonl` file is an item: its `id`, its `text` and, in train and dev, its
`votes` as pairs of annotator and label. Predict the items of the `-test.jsonl` files."""
WITH_HARNESS = """\
With Harness, run a built-in system or your own (`harness new system mine` writes one). It prints your dev scores and
the submission's folder:

```sh
harness run --system prior --task task.toml
```

`harness score` names every row that the organiser would refuse, in a table or in such a folder:

```sh
harness score baseline.csv --task task.toml
```"""


def utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def sets(task: Task) -> str:
    """A line for each set."""
    lines = []
    for each in task.sets:
        better = "lower" if metric_named(each.info.metric).lower_is_better else "higher"
        classes = ", ".join(f"`{name}`" for name in each.info.schema.classes)
        lines.append(
            f"- `{each.info.name}`: {len(each.train):,} train, {len(each.dev):,} dev and {len(each.test_items):,} test "
            f"items, ranked by `{each.info.metric}` ({better} is better). The classes are {classes}."
        )
    return "\n".join(lines)


def table_format(task: Task) -> str:
    text = (
        "Write a table like `baseline.csv`: a row for each test item, with its `id` and a probability for each class."
    )
    if not any(metric_named(each.info.metric).needs_probabilities for each in task.sets):
        text += " A column `label` may take the place of the probabilities."
    return text + (" The column `set` says which set the item is from." if len(task.sets) > 1 else "")


def rules(task: Task, phase: Phase | None) -> str:
    limit, counts = task.rules(phase)
    sentences = [f"A team may make {f'up to {limit}' if limit else 'any number of'} entries.", COUNTS[counts]]
    if phase:
        close = f" and closes at {utc(phase.closes)}. A later entry is not ranked" if phase.closes else ""
        sentences.insert(0, f"The phase `{phase.name}` opens at {utc(phase.opens)}{close}.")
        sentences += ["Scores are shown after the close."] if phase.scores == "hidden" else []
    return " ".join(sentences)


def instructions(task: Task, phase: Phase | None) -> str:
    """The README of a kit's public part."""
    send = "Send the table, or a zip of the submission's folder, with your team's name."
    blocks = [f"# {task.title or task.name}", sets(task.in_phase(phase)), FILES]
    blocks += ["## Make predictions", table_format(task), WITH_HARNESS, send, "## Rules", rules(task, phase)]
    return "\n\n".join(blocks) + "\n"
