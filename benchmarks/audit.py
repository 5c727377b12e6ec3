"""The figures of docs/audit-method.md. Usage: python benchmarks/audit.py [sst] [news] [crowds] [speed] [scale]

Times are CPU seconds of a new process with an empty cache, imports included.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import MINILM, SCRATCH, machine, show

import harness

FOLDER = Path(SCRATCH.name)
SPEED_ITEMS = 2000


def datalab(labels, features):
    """cleanlab's documented recipe: cross-validated logistic regression, then Datalab. Returns its label issues."""
    from cleanlab import Datalab
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(5, shuffle=True, random_state=0)  # unshuffled, a file sorted by class leaks its truth
    model = LogisticRegression(max_iter=400)
    probabilities = cross_val_predict(model, features, labels, cv=folds, method="predict_proba")
    lab = Datalab({"label": labels}, label_name="label", verbosity=0)
    lab.find_issues(pred_probs=probabilities, features=features, issue_types={"label": {}})
    return lab.get_issues("label")


def usual_recipe(path):
    from sentence_transformers import SentenceTransformer

    table = pd.read_csv(path)
    datalab(table["label"].to_numpy(), SentenceTransformer(MINILM).encode(table["text"].tolist()))


def finding(whole, truth):
    """How well each method ranks and flags the wrong labels. `truth` only judges."""
    from sklearn.metrics import average_precision_score
    from sklearn.preprocessing import normalize

    from harness.auditing.text_model import TextModel
    from harness.auditing.verdicts import WRONG, judge

    model, labels = TextModel(whole), whole.split.labels[:, 0]
    found, wrong = judge(whole, None, model), labels != truth[:, 0]
    results = {"harness audit": (found.suspicion, found.verdict == WRONG)}
    middle, last = np.hsplit(model.lab.encoders[0].read(whole.split.items, np.arange(len(labels))).values.numpy(), 2)
    both = np.hstack([normalize(middle), normalize(last)]) / np.sqrt(2)
    for name, features in {"same features": both, "last layer": normalize(last)}.items():
        issues = datalab(labels, features.astype(np.float32))
        results[f"Datalab, {name}"] = (-issues["label_score"].to_numpy(), issues["is_label_issue"].to_numpy())
    draws = np.random.default_rng(0).integers(len(wrong), size=(200, len(wrong)))
    resampled = {n: np.array([average_precision_score(wrong[d], r[0][d]) for d in draws]) for n, r in results.items()}
    return [
        {
            "method": name,
            "average precision": f"{average_precision_score(wrong, scores):.3f}",
            "audit's lead, 95%": np.quantile(resampled["harness audit"] - resampled[name], [0.025, 0.975]).round(3),
            "flagged": int(flagged.sum()),
            "precision": f"{wrong[flagged].mean():.2f}",
            "recall": f"{flagged[wrong].mean():.2f}",
        }
        for name, (scores, flagged) in results.items()
    ]


def sst():
    from harness.auditing.audited_set import AuditedSet
    from harness.data.content import plainly_labelled
    from harness.data.noise import add_noise

    dataset, rows = harness.load_task("sst2").sets[0], []
    clean, schema, unknown = dataset.train, dataset.info.schema, np.full_like(dataset.train.labels, -1)
    rng = np.random.default_rng(1)
    noisy = {noise: add_noise(clean, noise, schema, rng) for noise in ("flip:0.1", "flip:0.3", "instance:0.15")}
    kept = rng.random(clean.labels.shape) > 0.3
    noisy["30% of one class"] = plainly_labelled(clean.items, clean.labels * kept, schema)
    for noise, split in noisy.items():
        whole = AuditedSet(
            "sst2",
            dataset.info,
            split,
            True,
            ["train"] * len(split),
            unknown,
            unknown,
            (),
            (),
            unknown,
            np.zeros(len(split), int),
        )
        rows += [{"noise": noise} | row for row in finding(whole, clean.labels)]
    show("SST-2 train with injected noise", rows)


def news():
    from harness.auditing.audited_set import load_whole

    whole = load_whole("noisy-ag-news")
    show(f"noisy-ag-news, {len(whole.split):,} items", finding(whole, whole.truth))


def crowds():
    from harness.auditing.annotators import SPAM, panel_of
    from harness.auditing.audited_set import load_whole
    from harness.data.noise import add_noise

    rte = Path(os.environ["HARNESS_DATA"]).parent / "samples/crowd/rte.standardized.tsv"
    names = ("tmv", "majority", "dawid-skene", "mace")
    show("RTE", [{n: f"{harness.audit(rte, aggregate=n, out=FOLDER).summary['gold_accuracy']:.4f}" for n in names}])
    whole, rows = load_whole("lewidi/md-agreement"), []
    for votes in (50, 100, 200, 400, 800):
        noise, schema = f"spammer:{votes / len(whole.split)}", whole.info.schema
        panels = [panel_of(add_noise(whole.split, noise, schema, np.random.default_rng(seed))) for seed in range(20)]
        rows.append(
            {
                "spammer's votes": votes,
                "last, of 20": sum(int(panel.trust.argmin() == len(panel.names) - 1) for panel in panels),
                "flagged": sum(int(panel.standing[-1] == SPAM) for panel in panels),
                "last by TMV's score": sum(int(p.graph.trust().argmin() == len(p.names) - 1) for p in panels),
            }
        )
    show("A planted spammer on MD-Agreement", rows)


def cost(*words):
    environment = os.environ | {"HARNESS_CACHE": str(FOLDER / f"cache-{len(list(FOLDER.iterdir()))}")}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, used = os.wait4(subprocess.Popen([sys.executable, *words], env=environment, **quiet).pid, 0)
    assert status == 0, words
    # A child's peak starts from its parent's.
    return {"CPU seconds": f"{used.ru_utime + used.ru_stime:.0f}", "peak GB, at most": f"{used.ru_maxrss / 2**20:.2f}"}


def saved(texts, labels):
    path = FOLDER / f"{len(texts)}.csv"
    pd.DataFrame({"id": range(len(texts)), "text": texts, "label": labels}).to_csv(path, index=False)
    return path


def audited(path):
    return cost("-m", "harness", "audit", path, "--language", "en", "--out", FOLDER)


def speed():
    train = harness.load_task("noisy-ag-news", limit=SPEED_ITEMS).sets[0].train
    path = saved(train.items.texts, train.labels[:, 0])
    rows = [{"method": "harness audit"} | audited(path), {"method": "the usual recipe"} | cost(__file__, "peer", path)]
    show(f"{len(train):,} items of noisy-ag-news", rows)
    sets = harness.load_task("sst5").sets[0]
    texts = [text for split in (sets.train, sets.test) for text in split.items.texts][:10_000]
    labels = np.concatenate([sets.train.labels, sets.test.labels])[:10_000, 0]
    show("10,000 sentences of SST-5", [audited(saved(texts, labels))])


def scale():
    from harness.plugin.tiny_tasks import CUES, FILLERS

    rng, rows = np.random.default_rng(0), []
    for size in (10_000, 100_000):
        labels = rng.integers(len(CUES), size=size)
        words = zip(labels, rng.integers(3, size=size), rng.choice(FILLERS, size), strict=True)
        texts = [f"{CUES[label][cue]} {word} {rng.integers(300)}" for label, cue, word in words]
        rows.append({"texts": size} | audited(saved(texts, np.where(rng.random(size) < 0.1, 0, labels))))
    show("Generated texts of three words", rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        usual_recipe(sys.argv[2])
        sys.exit()
    print(machine())
    parts = {each.__name__: each for each in (sst, news, crowds, speed, scale)}
    for part in sys.argv[1:] or parts:
        parts[part]()
