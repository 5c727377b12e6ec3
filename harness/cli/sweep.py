import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli import options, reading
from harness.errors import HarnessError


def command(
    file: Annotated[Path | None, Argument(help="A sweep's TOML file, in place of --systems and --tasks.")] = None,
    systems: Annotated[str | None, Option("--systems", metavar="A,B|all", help="Names or plugin files.")] = None,
    tasks: Annotated[str | None, Option("--tasks", metavar="X,Y", help="Names or files.")] = None,
    noise: Annotated[list[str] | None, Option("--noise", help="KIND:RATE, or none. Repeatable.")] = None,
    profile: Annotated[str | None, Option("--profile", help="quick, deep, paper or a file. [default: quick]")] = None,
    dev: Annotated[str | None, Option("--dev", help="noisy or clean. [default: noisy]")] = None,
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    encoders: options.Encoders = None,
    sets: options.Sets = None,
    device: options.Device = None,
    jobs: Annotated[int, Option("--jobs", min=1, max=256, help="Local processes, which share the cores or GPUs.")] = 1,
    ray: Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    gpus: Annotated[float, Option("--gpus", min=0, help="The GPUs that each cell asks of Ray.")] = 0,
    threads: Annotated[
        int | None, Option("--threads", min=1, help="For each cell. [default: its share; 1 on Ray]")
    ] = None,
    time_limit: Annotated[float, Option("--time-limit", min=1, max=2e6, help="Seconds for each cell.")] = 86_400,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is done and what is left.")] = False,
    again: Annotated[bool, Option("--again", help="Also run the cells that have a submission.")] = False,
    limit: reading.Limit = None,
    metric: reading.Metric = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    language: reading.Language = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    out: options.Out = Path(),
    as_json: options.Json = False,
) -> None:
    """Run systems x tasks x noise settings. Exits with 1 if a cell failed."""
    if not (file or (systems and tasks)):
        raise HarnessError("Give --systems and --tasks, or a sweep's TOML file.")
    if ray and jobs > 1:
        raise HarnessError("Give either --jobs or --ray: a cluster runs as many cells as it has room for.")

    from harness.cli import sweep_report
    from harness.files import check_writable
    from harness.runner.sweep import cells, grid, local_jobs, ray_cluster, sweep
    from harness.runner.sweep.processes import Share

    how = reading.reading_of(column, kind, classes, language, encoding, sheet)
    given = {"systems": options.names(systems), "tasks": options.names(tasks), "noise": noise, "profile": profile}
    given |= {"dev": dev, "encoders": encoders, "device": device, "metric": metric}
    numbers = {"trials": trials, "seeds": seeds, "limit": limit}
    chosen: dict[str, object] = {
        name: value for name, value in (given | {"set": options.assignments(sets)}).items() if value
    }
    chosen |= {name: value for name, value in numbers.items() if value is not None}
    grids = grid.grids(file, chosen | ({} if how == reading.reading_of() else {"reading": how}))
    with options.results_only():
        requests = [request for each in grids for request in each.requests()]
        statuses = sweep.survey(cells.cells(requests, download=not dry_run), out, again=again)
        if not dry_run:
            check_writable(out)
            here = partial(local_jobs.run_here, out=out, among=local_jobs.shares(jobs, time_limit, threads))
            there = partial(ray_cluster.run_on_ray, address=str(ray), share=Share(time_limit, threads or 1), gpus=gpus)
            statuses = sweep.finish(statuses, out, there if ray else here)
    if as_json:
        print(json.dumps(sweep_report.as_json(statuses), indent=2))
    else:
        print(sweep_report.dry_run(statuses) if dry_run else sweep_report.ending(statuses, out))
    raise Exit(int(any(status.state == "failed" for status in statuses)))
