"""What `predict` reads and replaces, and what `--save-model` replaces."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny

import harness
from harness import HarnessError, cli
from harness.data.table.reading import Reading
from harness.saving.predict_file import label_file

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def train(profiles, tmp_path):
    def train(task, system="prior", **reading):
        options = {"profile": profiles["quick"], "trials": 0, "seeds": 1, "out": tmp_path, "reading": reading}
        harness.run(system, task, save_model=tmp_path / "model", **options)
        return harness.load(tmp_path / "model")

    return train


def predicted(model, file, output, **columns):
    label_file(model, file, Reading(columns), output, False)
    return pd.read_csv(output, dtype=str)


@pytest.mark.parametrize(
    ("name", "columns"),
    [("tickets.csv", {"text": "subject"}), ("pairs.csv", {"text": "sentence2", "second": "sentence1"})],
)
def test_predict_reads_the_columns_that_the_model_was_trained_on(train, tmp_path, capsys, name, columns):
    model, table = train(CASES / name, "soft-labels", columns=columns, language="en"), pd.read_csv(CASES / name)
    found = predicted(model, CASES / name, tmp_path / "labels.csv")
    assert (
        f"Read {name}: id = id; text = {columns['text']}" in (said := capsys.readouterr().err)
        and "as in training" in said
    )
    expected = model.predict(*(table[column] for column in columns.values()))
    assert found["text"].tolist() == table[columns["text"]].str.strip().tolist()
    assert found["p_neutral"].astype(float).tolist() == pytest.approx(expected["p_neutral"].tolist(), abs=1e-3)


def test_another_column_does_not_stand_in_for_one_that_was_picked(train, tmp_path):
    model, new = train(CASES / "tickets.csv", columns={"text": "subject"}), tmp_path / "new.csv"
    new.write_text("id,body\n1,a long text\n")
    with pytest.raises(HarnessError, match=r"(?s)trained on the column 'subject'.*--column text=body"):
        predicted(model, new, tmp_path / "labels.csv")
    assert predicted(model, new, tmp_path / "labels.csv", text="body")["text"].tolist() == ["a long text"]
    new.write_text("text\nshort\n")
    assert predicted(model, new, tmp_path / "labels.csv")["text"].tolist() == ["short"]


def test_output_replaces_only_an_unedited_prediction(train, tmp_path):
    model, output = train(CASES / "tickets.csv"), tmp_path / "labels.csv"
    predicted(model, CASES / "tickets.csv", output)
    predicted(model, CASES / "pairs.csv", output)
    assert not list(tmp_path.glob("*.kept"))
    for path, content in {output: output.read_bytes() + b"checked", tmp_path / "mine.csv": b"text,label\na,b"}.items():
        path.write_bytes(content)
        with pytest.raises(HarnessError, match="is not a prediction as Harness wrote it"):
            predicted(model, CASES / "tickets.csv", path)
        assert path.read_bytes() == content
    unrecorded = shutil.copy(output, tmp_path / "old.csv")  # as release 0.1.0 left it, perhaps edited
    assert len(predicted(model, CASES / "tickets.csv", unrecorded)) == 90
    assert (tmp_path / "old.csv.kept").read_bytes() == output.read_bytes()


def test_an_edited_model_card_is_not_replaced(train, tmp_path):
    train(CASES / "tickets.csv")
    (tmp_path / "model/README.md").write_text("My card")
    with pytest.raises(HarnessError, match=r"README\.md was edited"):
        train(CASES / "tickets.csv")
    assert (tmp_path / "model/README.md").read_text() == "My card"


def test_the_card_of_a_model_without_hashes_is_kept_through_reruns(train, tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1/deep-umuteam/model", tmp_path / "model")
    (tmp_path / "model/README.md").write_text("My card")
    assert [train(CASES / "tickets.csv").system for _ in range(2)] == ["prior", "prior"]
    assert (tmp_path / "model/README.md.kept").read_text() == "My card"


@pytest.mark.parametrize("labels", [["-1", "0", "1"], ["-x", "-x;y", "y"]])
def test_score_takes_what_predict_writes(train, tmp_path, labels):
    task, new = tmp_path / "my.csv", tmp_path / "new.csv"
    pd.DataFrame({"text": [f"text {n}" for n in range(40)], "label": (labels + labels[:1]) * 10}).to_csv(task)
    model, items = train(task), harness.load_task(task).sets[0].test_items
    pd.DataFrame({"id": items.ids, "text": items.texts}).to_csv(new, index=False)
    assert labels[0] in predicted(model, new, tmp_path / "labels.csv")["label"][0]
    (submission,) = tmp_path.glob("submissions/*/*/*")
    ours, stored = (harness.score(path, task)["my"] for path in (tmp_path / "labels.csv", submission))
    assert ours["f1_macro"] == stored["f1_macro"] > 0


def test_output_survives_a_windows_code_page(tmp_path):
    pd.DataFrame({"text": [f"text {n}" for n in range(12)], "label": ["好", "坏"] * 6}).to_csv(tmp_path / "my.csv")
    done = tiny.command("show", tmp_path / "my.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, "class \\u597d" in done.stdout) == (0, True)


def test_running_out_of_memory_gives_a_message(monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda: bytes(1 << 60))
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "Out of memory" in capsys.readouterr().err
