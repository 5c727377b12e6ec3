import json

from harness.cli.options import (
    ItsTaskFlag,
    JsonFlag,
    PhaseFlag,
    PredictionsPath,
    ScoringFlags,
    SplitFlag,
)


def command(
    *,
    path: PredictionsPath,
    task: ItsTaskFlag = None,
    split: SplitFlag = None,
    phase: PhaseFlag = None,
    loading: ScoringFlags,
    as_json: JsonFlag = False,
) -> None:
    """Check predictions and score them. Nothing is written."""
    from harness.cli.terminal import terminal_scores
    from harness.results.outside_files import score

    scores = score(path, task, split, phase=phase, **loading)
    print(json.dumps({"scores": scores}) if as_json else terminal_scores(scores))
