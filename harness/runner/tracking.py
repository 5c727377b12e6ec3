"""`--track`: a run's trials and learning curves as TensorBoard logs, which other trackers can also import."""

from importlib.util import find_spec
from pathlib import Path

from harness.cache import key
from harness.errors import HarnessError
from harness.files import atomic, check_writable
from harness.results.manifest import Manifest, slug


def check(folder: Path) -> None:
    """Raise before the run if its logs could not be written."""
    if find_spec("tensorboard") is None:
        raise HarnessError('--track needs TensorBoard. Install Harness with its extra, as in pip install ".[track]".')
    check_writable(folder)


def write_logs(manifest: Manifest, folder: Path) -> None:
    """One TensorBoard run for each set and seed. They come from the manifest, so a cached result has them too."""
    from torch.utils.tensorboard import SummaryWriter

    for name, record in manifest.sets.items():
        # Another result has another folder, so that its curves are never mixed with these or written over them.
        home = folder / manifest.setting.board / manifest.entry.folder / f"{slug(name)}-{key(record.model_dump())[:6]}"
        for seed in (each for each in record.seeds if not (home / f"seed-{each.seed}").exists()):
            with atomic(home / f"seed-{seed.seed}") as scratch, SummaryWriter(str(scratch)) as writer:
                for trial in record.trials:
                    if trial.seed == seed.seed and trial.dev_loss is not None:
                        writer.add_scalar("trials/dev_loss", trial.dev_loss, trial.number)
                for epoch in seed.epochs:
                    for measure, value in epoch.values.items():
                        if value is not None:
                            writer.add_scalar(f"training {epoch.training}/{measure}", value, epoch.epoch)
                writer.add_text("parameters", f"    {record.parameters | seed.parameters}")
