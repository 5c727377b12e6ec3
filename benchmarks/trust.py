"""Trust scores and the weighted vote for a million generated votes by 1,000 annotators, beside crowd-kit."""

import resource
import sys

import numpy as np
from measuring import show, timed

from harness import Items, Split, Votes, agreement_graph, weighted_vote


def crowd(items: int, annotators: int = 1000, each: int = 5, classes: int = 3) -> tuple[Split, np.ndarray]:
    """Each annotator has an error rate of their own."""
    rng = np.random.default_rng(0)
    truth, item = rng.integers(classes, size=items), np.repeat(np.arange(items), each)
    who = (
        rng.integers(1, annotators // each, (items, each)).cumsum(1) + rng.integers(annotators, size=(items, 1))
    ).ravel()
    who %= annotators
    wrong = rng.random(len(item)) < rng.uniform(0.1, 0.8, annotators)[who]
    labels = np.where(wrong, rng.integers(classes, size=len(item)), truth[item])
    votes = Votes(item, who, labels[:, None], tuple(map(str, range(annotators))))
    soft = votes.tally(items, classes) / each
    return Split(Items.of([""] * items), votes, soft, soft.argmax(-1)), truth


def tmv(split: Split) -> np.ndarray:
    return weighted_vote(split, agreement_graph(split.votes, min_common=1).trust())[0][:, 0]


def main() -> None:
    split, truth = crowd(200_000)
    own, labels = timed(lambda: tmv(split))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)

    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    frame = pd.DataFrame({"task": split.votes.item, "worker": split.votes.annotator, "label": split.votes.label[:, 0]})
    peer, theirs = timed(lambda: DawidSkene().fit_predict(frame))
    rows = [
        {"Method": "Harness, TMV", "Seconds": f"{own:.2f}", "Accuracy": f"{(labels == truth).mean():.3f}"},
        {"Method": "crowd-kit, Dawid-Skene", "Seconds": f"{peer:.2f} ({peer / own:.0f}x)"},
    ]
    rows[1]["Accuracy"] = f"{(theirs.sort_index().to_numpy() == truth).mean():.3f}"
    show(f"{len(split.votes):,} votes. The process had peaked at {peak:.2f} GB when TMV ended.", rows)


if __name__ == "__main__":
    main()
