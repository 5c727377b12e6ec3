"""`--probabilities` and `--embeddings`, and the linear models that read embeddings."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import harness
from harness.auditing.linear_models import cross_validated
from harness.data.items import Items

TRUTH = np.arange(120) % 3
TABLE = pd.DataFrame({"id": [f"n{n}" for n in range(120)], "label": np.array([*"abc"])[np.r_[TRUTH[1:6], TRUTH[5:]]]})
PROBABILITIES = 0.1 + 0.7 * np.eye(3)[TRUTH]
FEATURES = np.c_[5 * np.eye(3)[TRUTH], np.zeros(120)] + np.random.default_rng(0).normal(size=(120, 4))
FRAME = pd.DataFrame(PROBABILITIES, columns=["p_a", "p_b", "p_c"]).assign(id=TABLE["id"]).iloc[::-1, ::-1]


def flagged(done):
    return done.items.query("verdict == 'probably wrong'").set_index("id")["suggested"].to_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"probabilities": PROBABILITIES},
        {"probabilities": FRAME},
        {"embeddings": FEATURES},
        {"embeddings": pd.DataFrame(FEATURES).assign(id=TABLE["id"])[::-1]},
    ],
)
def test_a_users_model_finds_the_planted_errors_without_texts(tmp_path, options):
    assert flagged(harness.audit(TABLE, out=tmp_path, **options)) == {f"n{n}": "abc"[n % 3] for n in range(5)}


def test_ignored_gold_changes_nothing_and_other_gold_is_believed(tmp_path):
    table, options = TABLE.assign(gold=TABLE["label"]), {"probabilities": PROBABILITIES, "out": tmp_path}
    assert harness.audit(table, ignore_gold=True, **options).summary == harness.audit(TABLE, **options).summary
    assert harness.audit(table, **options).summary["confirmed"] == 120


def test_splits_that_share_ids_are_told_apart_and_refuse_an_array(tmp_path):
    place = {"id": np.arange(120) // 2, "split": ["dev", "train"] * 60}
    table = TABLE.assign(**place)
    done = harness.audit(table, probabilities=FRAME[::-1].assign(**place), out=tmp_path)
    assert done.summary["probably_wrong"] == 5
    with pytest.raises(harness.HarnessError, match="several splits"):
        harness.audit(table, probabilities=PROBABILITIES, out=tmp_path)


@pytest.mark.parametrize(("option", "name"), [("--probabilities", "p.csv"), ("--embeddings", "e.npy")])
def test_the_command_reads_files_and_needs_no_torch(tmp_path, option, name):
    TABLE.assign(text=[f"text {n}" for n in range(120)]).to_csv(tmp_path / "my.csv", index=False)
    FRAME.to_csv(tmp_path / "p.csv", index=False)
    np.save(tmp_path / "e.npy", FEATURES)
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr));"
    line = [sys.executable, "-c", f"{script} from harness.cli import main; main()", "audit", "my.csv", "--json"]
    done = subprocess.run([*line, option, name], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.endswith("False\n")
    assert json.loads(done.stdout)["probably_wrong"] == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probabilities": PROBABILITIES[1:]}, "each of the 120 labelled items"),
        ({"probabilities": PROBABILITIES[:, :2]}, "a column for each of a, b, c"),
        ({"probabilities": PROBABILITIES / 2}, "do not sum to 1"),
        ({"probabilities": PROBABILITIES[:, [0, 2, 1]]}, "in the order a, b, c"),
        ({"probabilities": FRAME[1:]}, "missing ids 'n119'"),
        ({"probabilities": FRAME.drop(columns="id")}, "needs a column `id`"),
        ({"probabilities": "absent.csv"}, "is not a file"),
        ({"embeddings": FEATURES * np.nan}, "NaN"),
        ({"embeddings": FEATURES[..., None]}, "numbers an item"),
        ({"embeddings": FRAME.assign(note="x")}, "only columns of numbers"),
        ({"embeddings": FEATURES, "encoder": "any"}, "Give one"),
    ],
)
def test_output_that_does_not_fit_says_why_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.audit(TABLE, out=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_an_array_that_needs_a_pickle_is_refused(tmp_path):
    np.save(tmp_path / "e.npy", FEATURES.astype(object))
    with pytest.raises(harness.HarnessError, match="not a plain array"):
        harness.audit(TABLE, embeddings=tmp_path / "e.npy", out=tmp_path)


def test_no_item_is_predicted_from_its_own_label_or_a_copys():
    rng = np.random.default_rng(0)
    keys, labels, features = np.arange(400) % 200, rng.integers(2, size=200), rng.normal(size=(200, 300))
    texts = Items.of([f"word{key}" for key in keys])
    found = cross_validated(features[keys], texts, np.eye(2)[labels[keys], None], keys)
    assert found[np.arange(400), 0, labels[keys]].mean() < 0.55


def test_spelling_is_read_where_the_embedding_knows_nothing():
    rng = np.random.default_rng(0)
    texts = Items.of([f"{('ìlera', 'òṣèlú', '足球')[label]}{n} {n % 7}" for n, label in enumerate(TRUTH)])
    found = cross_validated(rng.normal(size=(120, 8)), texts, np.eye(3)[TRUTH, None], np.arange(120))
    assert (found[:, 0].argmax(1) == TRUTH).mean() > 0.95
