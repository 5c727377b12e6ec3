import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness import HarnessError, cache
from harness.cli import app
from harness.runner.sweep import processes
from harness.runner.sweep.grid import runs


@pytest.fixture
def sweep(votes, profiles, tmp_path):
    def run(systems, *more, task=votes):
        common = ["--tasks", task, "--profile", profiles["quick"], "--out", tmp_path / "out"]
        return CliRunner().invoke(
            app, [*map(str, ["sweep", "--systems", systems, *common, *more])], catch_exceptions=False
        )

    return run


def states(result):
    return [cell["state"] for cell in json.loads(result.stdout)["cells"]]


def test_a_sweep_fills_the_board_as_runs_would_and_then_has_nothing_left(sweep, votes, profiles, tmp_path):
    assert states(sweep("prior,soft-labels", "--dry-run", "--json")) == ["left", "left"]
    assert not (tmp_path / "out").exists()
    result = sweep("prior,soft-labels", "--jobs", 2)
    assert result.exit_code == 0
    assert result.stdout.rstrip().endswith(
        "so use soft-labels; the test labels are themselves votes, which favours systems that copy the majority."
    )
    cache.clear()
    assert states(sweep("prior,soft-labels,tmv", "--dry-run", "--json")) == ["done", "done", "left"]
    alone = harness.run("soft-labels", votes, profile=profiles["quick"], out=tmp_path / "alone").submission
    swept = tmp_path / "out" / alone.relative_to(tmp_path / "alone")
    assert (swept / "votes.parquet").read_bytes() == (alone / "votes.parquet").read_bytes()


def test_a_failing_cell_costs_only_itself_and_is_tried_again(sweep, faulty, tmp_path):
    faults = {
        "raises": ("1 / 0", "ZeroDivisionError"),
        "crashes": ("os.kill(os.getpid(), signal.SIGSEGV)", "Segmentation fault"),
        "starves": ("os.kill(os.getpid(), signal.SIGKILL)", "lack of memory"),
    }
    plugins = [faulty(name, fault) for name, (fault, _) in faults.items()]
    result = sweep(",".join([*plugins, "prior"]), "--jobs", 2)
    assert result.exit_code == 1
    for line, (name, (_, reason)) in zip(result.stdout.splitlines()[-3:], faults.items(), strict=True):
        assert line.startswith(f"failed   {name}")
        assert reason in line
    logs = {path.stem: path.read_text() for path in (tmp_path / "out" / "failures").rglob("*.log")}
    assert all(f'{name}.py", line 11' in logs[name] for name in ("raises", "crashes"))
    (tmp_path / "cured").touch()
    assert states(sweep(f"{plugins[0]},prior", "--dry-run", "--json")) == ["left", "done"]
    assert sweep(plugins[0]).exit_code == 0
    assert not list((tmp_path / "out" / "failures").rglob("raises.log"))


def test_a_cell_that_hangs_is_ended_with_its_traceback(sweep, faulty, tmp_path):
    result = sweep(faulty("hangs", "time.sleep(1e6)"), "--time-limit", 2)
    assert (result.exit_code, "time limit of 2 s" in result.stdout) == (1, True)
    assert "Timeout (0:00:02)!\nThread" in next((tmp_path / "out").rglob("hangs.log")).read_text()


def test_a_declined_cell_is_no_failure_and_a_mistake_stops_the_sweep_before_it_starts(sweep, tmp_path):
    (single := tmp_path / "single.csv").write_text("text,label\n" + "".join(f"text {n},{n % 2}\n" for n in range(40)))
    result = sweep("tmv", task=single)
    assert (result.exit_code, "several named annotators" in result.stdout) == (0, True)
    with pytest.raises(HarnessError, match="Did you mean slant"):
        sweep("prior,slnat")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_downloads_nothing(sweep):
    assert "not downloaded" in sweep("slant", "--dry-run", task="yelp5").stdout


def test_a_sweep_file_holds_grids_over_shared_keys(tmp_path):
    (tmp_path / "mine.py").touch()
    (path := tmp_path / "sweep.toml").write_text(
        'format = 1\nsystems = ["prior", "mine.py"]\nseeds = 2\n'
        '[[grid]]\ntasks = "sst2"\nnoise = ["none", "flip:0.2"]\n'
        '[[grid]]\ntasks = ["demo"]\nsystems = "cl"\nseeds = 1\n'
    )
    found = [(r.system, r.task, r.noise, r.seeds, r.trials) for r in runs(path, {"trials": 0})]
    mine = str(tmp_path / "mine.py")
    assert found == [
        *((system, "sst2", noise, 2, 0) for noise in ("none", "flip:0.2") for system in ("prior", mine)),
        ("cl", "demo", None, 1, 0),
    ]
    path.write_text('systems = "cl"\ntasks = "demo"\nsedes = 1\n')
    with pytest.raises(HarnessError, match="sedes"):
        runs(path, {})


def test_jobs_divide_the_cores_and_the_gpus(monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 13)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    assert processes.shares(3, 60, None) == [processes.Share(60, 4, gpu) for gpu in "252"]


def test_a_list_of_values_is_an_axis_in_a_file_and_on_the_command_line(sweep, tmp_path):
    (path := tmp_path / "sweep.toml").write_text('systems = "cl"\ntasks = "demo"\nset = { folds = [2, 3], epochs = 1 }')
    assert [run.parameters for run in runs(path, {})] == [{"folds": 2, "epochs": 1}, {"folds": 3, "epochs": 1}]
    cells = json.loads(sweep("cl", "--set", "folds=2,3", "--dry-run", "--json").stdout)["cells"]
    assert [cell["cell"].partition(" on ")[0] for cell in cells] == ["cl (folds=2)", "cl (folds=3)"]


def test_threads_bind_blas_as_well_as_torch(faulty, votes, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    pools = "{pool['num_threads'] for pool in __import__('threadpoolctl').threadpool_info()}"
    plugin = faulty("counts", f"import scipy.linalg, torch; assert {pools} == {{torch.get_num_threads()}} == {{1}}")
    assert [each.state for each in harness.sweep(systems=plugin, tasks=votes, threads=1, out=tmp_path)] == ["done"]


def test_two_plugins_of_one_name_are_refused(faulty, votes, tmp_path):
    first = faulty("twin", "pass")
    (second := tmp_path / "other.py").write_text(Path(first).read_text() + "# another")
    with pytest.raises(HarnessError, match="have the same `name`"):
        harness.sweep(systems=[first, second], tasks=votes, out=tmp_path, dry_run=True)
