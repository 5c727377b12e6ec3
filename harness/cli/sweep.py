import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Flags, Given, JsonFlag, results_only
from harness.declaring import comma_list
from harness.runner.options import SINGLE_RUN, RunOptions


def command(
    *,
    file: Annotated[Path | None, Argument(help="A sweep's TOML file, in place of --systems and --tasks.")] = None,
    systems: Annotated[str | None, Option("--systems", metavar="A,B|all", help="Names or plugin files.")] = None,
    tasks: Annotated[str | None, Option("--tasks", metavar="X,Y", help="Names or files.")] = None,
    noise: Annotated[list[str] | None, Option("--noise", help="KIND:RATE, or none. Repeatable.")] = None,
    options: Annotated[Given, Flags(RunOptions, without=(*SINGLE_RUN, "noise"))],
    jobs: Annotated[int, Option("--jobs", min=1, max=256, help="Local processes, which share the cores or GPUs.")] = 1,
    ray: Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    gpus: Annotated[float, Option("--gpus", min=0, help="The GPUs that each cell asks of Ray.")] = 0,
    threads: Annotated[
        int | None, Option("--threads", min=1, help="For each cell. [default: its share; 1 on Ray]")
    ] = None,
    time_limit: Annotated[float, Option("--time-limit", min=1, max=2e6, help="Seconds for each cell.")] = 86_400,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is done and what is left.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run systems x tasks x noise settings, and x the values of --set KEY=A,B. Exits with 1 if a cell failed."""
    from harness.cli import sweep_report
    from harness.runner.sweep.sweep import sweep

    axes = {"systems": systems and comma_list(systems), "tasks": tasks and comma_list(tasks), "noise": noise or None}
    if "parameters" in options:
        options["parameters"] = {name: values.split(",") for name, values in options["parameters"].items()}
    with results_only():
        statuses = sweep(
            file,
            jobs=jobs,
            ray=ray,
            gpus=gpus,
            threads=threads,
            time_limit=time_limit,
            dry_run=dry_run,
            **axes,
            **options,
        )
    if as_json:
        print(json.dumps(sweep_report.as_json(statuses), indent=2))
    else:
        print(sweep_report.dry_run(statuses) if dry_run else sweep_report.ending(statuses))
    raise Exit(int(any(status.state == "failed" for status in statuses)))
