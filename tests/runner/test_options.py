import inspect
import re
import shlex
from pathlib import Path

import pytest
import tiny
from typer.testing import CliRunner

import harness
from harness import HarnessError
from harness.cache import key
from harness.cli import app
from harness.cli.run_report import sweep_command
from harness.declaring import declarations
from harness.plugin import tiny_tasks
from harness.plugin.registry import listed
from harness.runner.options import SINGLE_RUN, RunOptions
from harness.runner.profiles import load_profile
from harness.runner.sweep import grid


def test_every_option_is_an_argument_a_flag_and_a_key_of_a_sweep():
    helps = {name: CliRunner().invoke(app, [name, "--help"]).stdout for name in ("run", "sweep")}
    for name, each in declarations(RunOptions).items():
        flag = "--column" if name == "reading" else each.flag
        assert name in inspect.signature(harness.run).parameters
        assert f"`{name}`: {each.help}" in harness.run.__doc__
        assert f"  {flag} " in helps["run"]
        assert (f"  {flag} " in helps["sweep"]) == (name in grid.KEYS) == (name not in SINGLE_RUN)


def test_the_sweep_that_a_run_suggests_finds_that_run_done(tmp_path, profiles):
    reading = {"kind": "ordinal", "classes": ["c", "b", "a"], "columns": {"text": "text"}, "language": "de"}
    given = {"noise": "flip:0.2", "dev": "clean", "seeds": 2, "max_tokens": 16, "limit": 30, "metric": "wasserstein"}
    given |= {"profile": profiles["deep"], "encoders": tiny_tasks.write_model(tmp_path / "an encoder")}
    given |= {"reading": reading, "out": tmp_path / "out"}
    task = tiny.votes_file(tmp_path / "my votes.csv")
    harness.run("prior", task, **given)
    words = shlex.split(sweep_command(RunOptions("prior", task, **given)))
    assert re.search(r"^done +prior", CliRunner().invoke(app, [*words[1:], "--dry-run"]).stdout, re.MULTILINE)


def test_each_option_that_changes_what_every_system_sees_has_a_board_of_its_own(tmp_path):
    task = tiny.votes_file(tmp_path / "votes.csv")
    changes = [{}, {"max_tokens": 16}, {"reading": {"language": "en"}}, {"profile": "deep"}, {"metric": "brier"}]
    tiny_tasks.write_model(tmp_path / "model", seed=0)
    shared = {"out": tmp_path, "encoders": [str(tmp_path / "model")]}
    boards = {harness.run("prior", task, **shared, **change).submission.parent for change in changes}
    assert len(boards) == len(changes)


def test_a_loaded_task_does_not_ignore_an_option():
    with pytest.raises(HarnessError, match="loaded with another `limit`"):
        harness.run("prior", harness.load_task("demo"), limit=50, split="dev")


def test_a_profile_has_new_boards_when_its_local_encoder_changes(tmp_path):
    (path := tmp_path / "mine.toml").write_text(f"[english]\nencoders = ['{tmp_path / 'model'}']")
    names = []
    for seed in (0, 0, 1):
        tiny_tasks.write_model(tmp_path / "model", seed=seed)
        names.append(load_profile(path).name)
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = 0", "`seeds`: Input should be greater than or equal to 1"),
        ("trials = 'many'", "`trials`"),
        ("sedes = 2", "Did you mean seeds"),
        ("format = 2", "upgrade Harness"),
        ("extends = 'depe'", "Did you mean deep"),
        ("english = 3", "`english`"),
        ("[english]\nencoders = []", "`english.encoders`"),
        ("[recipe]\nepochs = { default = 0 }", "epochs cannot be 0"),
        ("[recipe]\nepochs = { default = 2.5 }", "epochs cannot be 2.5"),
        ("[recipe]\nepoch = { default = 2 }", "recipe.epoch"),
        ("[recipe]\ndropout = { default = 0.5, low = 0, high = 0.3 }", "must lie between"),
        ("seeds = ", "not valid TOML"),
    ],
)
def test_a_fault_in_a_profile_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(HarnessError, match=message):
        load_profile(tmp_path / "mine.toml")


def test_a_system_gets_its_papers_encoders_only_under_paper_and_unless_the_user_names_others(tmp_path):
    def first(profile):
        return tiny.experiment("tmv", profile).equipment.encoders[0].name

    (path := tmp_path / "mine.toml").write_text(
        "extends = 'paper'\n[english]\nencoders = ['FacebookAI/xlm-roberta-base']"
    )
    assert [first("paper"), first(path)] == ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
    assert first("quick") == load_profile("quick").english.encoders[0]


def test_the_package_names_no_system():
    # Some names are plain words or methods of aggregation too.
    names = {each.name for each in listed()} - {"prior", "ensemble", "linear", "forward", "tmv", "dawid-skene"}
    pattern = re.compile(rf"(?<![\w-])({'|'.join(names)})(?![\w-])", re.IGNORECASE)
    files = [path for path in Path(harness.__file__).parent.rglob("*.*") if path.suffix in (".py", ".toml", ".jinja")]
    assert [(path.name, found[0]) for path in files if (found := pattern.search(path.read_text("utf-8")))] == []


def test_a_built_in_profile_that_changes_gets_a_new_version_and_so_new_boards():
    profiles = {name: load_profile(name) for name in ("quick", "deep", "paper")}
    found = {name: (each.version, key(each.model_dump(exclude_defaults=True))[:6]) for name, each in profiles.items()}
    assert found == {"quick": (1, "ecb197"), "deep": (2, "84a267"), "paper": (1, "f87c91")}, (
        "Raise the changed profile's `version` in profiles.toml, and then record it here."
    )
