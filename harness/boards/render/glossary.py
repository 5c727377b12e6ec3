"""What the words on a page mean. A page shows each meaning beside the table that uses the word."""

import re
from collections.abc import Iterable

from harness.boards.render.tables import TextTable
from harness.results.manifest import Entry, Setting
from harness.systems import BASELINE

OWN_MODEL = "own model"
MARKS = {
    "annotators": "uses the annotators' ids",
    "outside": "predictions made elsewhere, which were only rescored here",
    OWN_MODEL: "trains or prompts a model of its own, which the profile does not limit",
    "project": "the project's own result, which came with the package",
    "suite": "also trains on the suite's other sets",
    "trusted": "uses the trusted set, a few train items that are set aside with their right labels",
}
# By profile and protocol.
PROFILES = {
    ("quick", 1): "train a small network on the same frozen encoders",
    ("deep", 1): "train the top layers of the same encoders",
    ("quick", 2): "train a small network that attends over the tokens of the same frozen encoders",
    ("deep", 2): "train some layers of the same encoders, for the summary token alone",
    ("paper", 2): "train every layer of the same encoders",
}
PROTOCOLS = {
    1: ". One search for parameters served all of an entry's runs, so no interval holds its luck",
    2: ". Each run is a whole repeat, with its own noise and its own search for parameters",
}
NOISES = {
    "symmetric": "each train label was, with probability {0}, redrawn from all classes, its own included",
    "flip": "each train label was, with probability {0}, changed to another class",
    "asymmetric": "each train label was, with probability {0}, changed to the next class",
    "instance": "the hardest train items, a share of {0}, were moved to the class that they most resemble",
    "votes": "on a share {0} of the train items, each vote was redrawn with probability {1}",
    "spammer": "an added annotator gave random labels to a share {0} of the train items",
}
OTHER_CONDITIONS = {
    "profile version": "the revision of the profile's settings",
    "version": "the revision of the task's definition",
    "dev split": "these are dev scores, and systems may have been tuned on the same items",
    "clean dev": "systems were tuned on dev labels without the noise",
    "limit": "only this many train items were used",
    "by ": "this metric ranks, in place of the task's own",
}
METRICS = {
    "soft_ce": "cross-entropy between the predicted probabilities and the shares of the votes; lower is better",
    "accuracy": "the share of items whose label is right",
    "f1_micro": "F1 over all decisions together",
    "f1_macro": "the mean of the classes' F1",
    "f1_weighted": "the mean of the classes' F1, weighted by their sizes",
    "f1_macro_two_class": "for each label the mean F1 of yes and of no, then the mean over labels",
    "balanced_accuracy": "for each label the mean recall of yes and of no, then the mean over labels",
    "manhattan": "the summed gap between the predicted probabilities and the shares of the votes; lower is better",
    "wasserstein": "how many steps of the scale lie between the predicted and the given ratings; lower is better",
    "annotator_error": "how far the label predicted for each annotator is from the one they gave; lower is better",
    "brier": "the squared gap between the predicted probabilities and the shares of the votes; lower is better",
    "ece": "the gap between a system's confidence and how often it is right; lower is better",
    "mean rank": "the mean of an entry's ranks on the sets. Tiers and tests use the mean of the sets' scores",
}
FINDINGS = {
    "flagged": "how many train labels the method took for wrong",
    "flagged_precision": "the share of the flagged labels that are truly wrong",
    "flagged_recall": "the share of the wrong labels that were flagged",
    "relabelled": "how many labels it changed",
    "relabelled_accuracy": "the share of the changed labels that are now right",
    "discarded": "how many labels it left out of training",
    "given_accuracy": "the share of the train labels that were right as given",
    "corrected_accuracy": "the share that are right after its changes",
}
COLUMNS = METRICS | FINDINGS
COLUMNS |= {
    "Tier": "a band of the ranking. A new one starts at the first entry that is significantly worse than one in the "
    "band above (Holm's correction at 5%), so the order within a tier may be chance",
    "Gain": f"how much better an entry is than its control, the same system without the method: {BASELINE}, the plain "
    "baseline, unless another is named. * marks a gain whose interval leaves out 0",
    "Gain over nothing set": "the gain over the same system with no parameter fixed",
    "Gain over": "the gain over a control, the same system without the method",
    "Compute": "the time of tuning and training. Times compare only on like hardware",
    "Seeds": "how many times the system was run, and the standard deviation (sd) of those scores",
    "Trials": "how many settings were tried in tuning",
    "Encoders": "the pretrained models that it used",
    "Own figures": "what the method counts under names of its own. A choice shows the share of seeds that made it",
    "Received": "when the entry was taken in, in UTC",
    "Rank": "1 plus the number of entries with a better score",
    "In tier 1": "how many entries are in the top band, where none is significantly worse than another",
    "Plain baseline": f"the score of {BASELINE}, which trains on the labels as they are",
    "Control": "the system that differs from this one only in lacking its method",
    "Cost": "compute time as a multiple of the plain baseline's: the median over the sets where both ran on the "
    "same hardware",
}


def column_terms(grid: TextTable) -> dict[str, str]:
    """The meaning of each header that needs one."""
    meanings = {name: COLUMNS.get(name) or COLUMNS.get(re.sub("(?<=^Gain over) .*", "", name)) for name in grid.headers}
    terms = {name: meaning for name, meaning in meanings.items() if meaning}
    if any("±" in cell.text for row in grid.rows for cell in row):
        terms["±"] = "half the width of the 95% interval, which allows for the luck of the items and of the runs"
    return terms


def mark_terms(marks: Iterable[str]) -> dict[str, str]:
    return {mark: MARKS[mark] for mark in sorted(set(marks) & MARKS.keys())}


def variant_terms(entries: Iterable[Entry]) -> dict[str, str]:
    """The meaning of what stands in brackets after the entries' names."""
    fixed, budgets, plugins = set[str](), set[str](), set[str]()
    for entry in entries:
        for word in entry.variant:
            (plugins if word == "plugin" else fixed if word.partition("=")[0] in entry.overrides else budgets).add(word)
    meanings = [
        (fixed, "a parameter of the system that was fixed at this value, and not left to its default or to tuning"),
        (budgets, "the numbers of tuning trials and of runs, where they are not the profile's"),
        (plugins, "a user's own system, and not the built-in one of that name"),
    ]
    return {", ".join(sorted(words)): meaning for words, meaning in meanings if words}


def metric_meaning(name: str) -> str:
    return METRICS.get(name, "a metric that this leaderboard's keepers wrote")


def condition_terms(setting: Setting, any_rate: bool = False) -> dict[str, str]:
    """The meaning of each word in a board's name. With `any_rate`, letters stand for the rates of noise."""
    what = PROFILES.get((setting.profile, setting.protocol), "keep to the profile's encoders and tuning budget")
    protocol = f"protocol {setting.protocol}"
    rules = PROTOCOLS.get(setting.protocol, "")
    terms = {f"{setting.profile}, {protocol}": f"the profile and the rules of tuning. Systems run here {what}{rules}"}
    if setting.noise:
        kind, _, given = setting.noise.partition(":")
        rates = ["R", "F"][: given.count(",") + 1] if any_rate else given.split(",")
        meaning = NOISES.get(kind, "a kind that this leaderboard's keepers wrote, at rate {0}").format(*rates, "F")
        terms[f"{kind}:{','.join(rates)}"] = f"injected noise: {meaning}"
    terms |= dict.fromkeys(setting.encoders, "an encoder that was used in place of the profile's")
    for word in (word for word in setting.conditions[1:] if word not in (protocol, setting.noise)):
        known = (meaning for start, meaning in OTHER_CONDITIONS.items() if word.startswith(start))
        terms.setdefault(word, next(known, "an option that all entries of this board were run with"))
    return terms
