import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import (
    DeviceFlag,
    JsonFlag,
    ReadingFlags,
)

Aggregate = Annotated[
    str | None,
    Option("--aggregate", help="tmv, majority, dawid-skene, mace or crowdlab. [default: tmv, where annotators allow]"),
]


def command(
    *,
    source: Annotated[str, Argument(metavar="FILE|TASK", help="A data file, a task's TOML or a built-in task.")],
    decisions: Annotated[
        list[Path] | None, Option("--decisions", help="A file downloaded from an earlier report. Repeatable.")
    ] = None,
    ignore_gold: Annotated[bool, Option("--ignore-gold", help="Audit as if no item had a gold label.")] = False,
    aggregate: Aggregate = None,
    encoder: Annotated[str | None, Option("--encoder", help="A Hub id or a folder. [default: a MiniLM]")] = None,
    profile: Annotated[str | None, Option("--profile", help="Use its first encoder, and train as it does.")] = None,
    probabilities: Annotated[
        Path | None, Option("--probabilities", help="Your model's out-of-fold output: a table with ids, or a .npy.")
    ] = None,
    embeddings: Annotated[
        Path | None, Option("--embeddings", help="Your own features, in place of the encoder's: a table or a .npy.")
    ] = None,
    device: DeviceFlag = None,
    reading: ReadingFlags,
    out: Annotated[Path, Option("--out", help="The folder that holds audit/.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Find the suspect labels and the weak annotators of a data set."""
    from harness.auditing.audit import audit

    done = audit(
        source,
        decisions=decisions or (),
        ignore_gold=ignore_gold,
        aggregate=aggregate,
        encoder=encoder,
        profile=profile,
        device=device,
        probabilities=probabilities,
        embeddings=embeddings,
        reading=reading,
        out=out,
    )
    print(json.dumps(done.summary | {"folder": str(done.folder)}, indent=2) if as_json else done)
