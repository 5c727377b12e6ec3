"""The figures of docs/audit-method.md. Usage: python benchmarks/audit.py [sst] [votes] [news] [crowds] [speed] [scale]

Times are CPU seconds of a new process with an empty cache, imports included.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import MINILM, SCRATCH, machine, show

import harness

FOLDER = Path(SCRATCH.name)
SAMPLES = Path(os.environ.get("HARNESS_DATA", ".")).parent / "samples/crowd"
SPEED_ITEMS, DRAWS = 2000, 200
KEYWORDS = (
    "bad no not n't too dull worst boring nothing never less only mess little lacks fails silly flat tired without",
    "good great best funny love beautiful fun entertaining charming fascinating moving powerful enjoyable smart sweet",
)


def out_of_fold(features, labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(5, shuffle=True, random_state=0)  # unshuffled, a file sorted by class leaks its truth
    return cross_val_predict(LogisticRegression(max_iter=400), features, labels, cv=folds, method="predict_proba")


def datalab(labels, features):
    """cleanlab's documented recipe: cross-validated logistic regression, then Datalab. Returns its label issues."""
    from cleanlab import Datalab

    lab = Datalab({"label": labels}, label_name="label", verbosity=0)
    lab.find_issues(pred_probs=out_of_fold(features, labels), features=features, issue_types={"label": {}})
    return lab.get_issues("label")


def usual_recipe(path):
    from sentence_transformers import SentenceTransformer

    table = pd.read_csv(path)
    datalab(table["label"].to_numpy(), SentenceTransformer(MINILM).encode(table["text"].tolist()))


def finding(whole, found, features, wrong):
    """How well the audit and its peers rank and flag the wrong labels."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import average_precision_score, f1_score
    from sklearn.preprocessing import normalize

    labels = found.given[:, 0].astype(int)
    issues = datalab(labels, np.hstack([normalize(layer) / 2**0.5 for layer in np.hsplit(features, 2)]))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    by_grams = get_label_quality_scores(labels, out_of_fold(grams.fit_transform(whole.split.items.texts), labels))
    scores = np.array([found.suspicion, -issues["label_score"], -by_grams])
    flags = np.array([found.verdict == "probably wrong", issues["is_label_issue"]])

    def figures(rows):
        precisions = [average_precision_score(wrong[rows], each[rows]) for each in scores]
        return [*precisions, *(f1_score(wrong[rows], each[rows]) for each in flags)]

    drawn = np.array([figures(rows) for rows in np.random.default_rng(0).integers(len(wrong), size=(200, len(wrong)))])
    leads = np.quantile(drawn[:, [0, 0, 3]] - drawn[:, [1, 2, 4]], [0.025, 0.975], axis=0).T.round(3).tolist()
    names = ("AP", "AP, Datalab", "AP, n-grams", "F1", "F1, Datalab")
    return dict(zip(names, np.round(figures(slice(None)), 3), strict=True)) | {"flags": flags.sum(1), "leads": leads}


def calibration_error(chance, wrong):
    """Over ten bins of equal size."""
    return np.mean([abs(np.mean(chance[at] - wrong[at])) for at in np.array_split(np.argsort(chance), 10)])


def believing(blind, evidence, truth):
    """Checks of a drawn sample and of the 100 top suspects. Only items that were not checked judge the result."""
    from harness.auditing.checked_sample import draw
    from harness.auditing.verdicts import conclude

    first, wrong, rows = conclude(blind, evidence), (evidence.given != truth).any(1), []
    for seed in range(DRAWS):
        sample = draw(first.suspicion, np.array([seed]))
        seen = sample > 0
        seen[np.argsort(-first.suspicion)[: 100 * (seed % 2)]] = True
        found = conclude(replace(blind, drawn=sample, checked=np.where(seen[:, None], truth, -1)), evidence)
        chance, rest, count = found.suspicion[~seen], wrong[~seen], found.wrong
        following = np.argsort(-chance)[:100]
        rows.append(
            {
                "covered": count.low <= wrong.sum() <= count.high,
                "width": (count.high - count.low) / len(wrong),
                "calibration error": calibration_error(chance, rest),
                "next 100: expected": chance[following].sum(),
                "found": rest[following].sum(),
            }
        )
    return {"wrong": int(wrong.sum()), "bound": first.wrong.low, **pd.DataFrame(rows).mean().round(3)}


def measure(title, sets):
    """Each set's gold is hidden from the audit, and only judges it or plays the person who checks."""
    from harness.auditing.evidence import weigh
    from harness.auditing.text_model import TextModel
    from harness.auditing.verdicts import conclude
    from harness.nn.classifier import Pooled

    ranks, numbers = [], []
    for name, whole in sets.items():
        blind = replace(whole, truth=np.full_like(whole.truth, -1))
        model = TextModel(blind) if whole.has_text else None
        evidence = weigh(blind, None, model, is_linear=True)
        found, wrong = conclude(blind, evidence), (evidence.given != whole.truth).any(1)
        flagged = {"items": len(wrong), "flagged": int((found.verdict == "probably wrong").sum())}
        numbers.append({"set": name} | flagged | believing(blind, evidence, whole.truth))
        if model and wrong.any():
            ranks.append({"set": name} | finding(whole, found, Pooled(model.lab.encoders[0])(whole.split.items), wrong))
    show(f"{title}: finding wrong labels", ranks)
    show(f"{title}: the numbers", numbers)


def sst():
    from harness.auditing.audited_set import load_whole
    from harness.data.content import plainly_labelled
    from harness.data.noise import add_noise

    whole, rng = load_whole("sst2"), np.random.default_rng(1)
    clean, schema = whole.split, whole.info.schema
    noisy = {noise: add_noise(clean, noise, schema, rng) for noise in ("flip:0.1", "flip:0.3", "instance:0.15")}
    words = [set(re.findall(r"n't|\w+", text.lower())) for text in clean.items.texts]
    hits = np.array([[len(own & set(rule.split())) for rule in KEYWORDS] for own in words])
    labels = {
        "30% of one class": clean.labels * (rng.random(clean.labels.shape) > 0.3),
        "keywords, else at random": (hits + rng.random(hits.shape)).argmax(1),
        "keywords, else negative": hits.argmax(1),
        "no noise": clean.labels,
    }
    noisy |= {name: plainly_labelled(clean.items, own, schema) for name, own in labels.items()}
    measure("SST-2", {name: replace(whole, split=split, truth=clean.labels) for name, split in noisy.items()})


def votes():
    """DynaSent's votes on SST's dev sentences, with `mixed` as neutral, against SST's own labels."""
    from harness.auditing.audited_set import load_whole
    from harness.auditing.verdicts import judge

    names, rows = ("negative", "negative", "neutral", "positive", "positive"), []
    for line in map(json.loads, (SAMPLES / "sst-dev-validated.jsonl").read_text("utf-8").splitlines()):
        item = {"id": line["text_id"], "text": line["sentence"], "gold": names[int(line["sst_label"])]}
        for label, people in line["label_distribution"].items():
            rows += [item | {"annotator": who, "label": label.replace("mixed", "neutral")} for who in people]
    table = pd.DataFrame(rows).sample(frac=1, random_state=0).sort_values("id", kind="stable")
    turn = table.groupby("id").cumcount()
    sets = {f"DynaSent, {count} votes": load_whole(table[turn < count]) for count in (5, 3)}
    measure("Crowds", sets | {"demo": load_whole("demo")})

    def judged(cast):
        return judge(load_whole(cast.drop(columns=["gold", "text"])), None, None)

    few, truth = table[turn < 2], sets["DynaSent, 5 votes"].truth
    ids, need = few["id"].unique(), judged(few).vote_need
    chosen = {
        "none": [],
        "vote_need": ids[np.argsort(-need)[:250]],
        "at random": np.random.default_rng(0).choice(ids, 250, False),
    }
    right = {n: judged(table[turn < 2 + table["id"].isin(own)]).labels == truth for n, own in chosen.items()}
    show("Accuracy after a third vote on 250 items", [{name: own.mean().round(3) for name, own in right.items()}])


def news():
    from harness.auditing.audited_set import load_whole

    sets = {name: load_whole(name) for name in ("noisy-ag-news", "african-news/hausa", "african-news/yoruba")}
    measure("Real errors", sets | {"RTE": load_whole(SAMPLES / "rte.standardized.tsv")})


def crowds():
    from harness.auditing.annotators import SPAM, panel_of
    from harness.auditing.audited_set import load_whole
    from harness.data.noise import add_noise

    rte = SAMPLES / "rte.standardized.tsv"
    names = ("tmv", "majority", "dawid-skene", "mace")
    show("RTE", [{n: f"{harness.audit(rte, aggregate=n, out=FOLDER).summary['gold_accuracy']:.4f}" for n in names}])
    whole, rows = load_whole("lewidi/md-agreement"), []
    for votes in (50, 100, 200, 400, 800):
        noise, schema = f"spammer:{votes / len(whole.split)}", whole.info.schema
        panels = [panel_of(add_noise(whole.split, noise, schema, np.random.default_rng(n)), schema) for n in range(20)]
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
    parts = {each.__name__: each for each in (sst, votes, news, crowds, speed, scale)}
    for part in sys.argv[1:] or parts:
        parts[part]()
