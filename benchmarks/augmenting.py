"""The masked model and the generator in 8 bits beside fp32, on one thread and from loaded weights, in CPU seconds."""

from dataclasses import replace
from functools import partial

from measuring import cpu_timed, empty_cache, experiment, machine, show

from harness import Items
from harness.nn import augment

SIZE = 96

if __name__ == "__main__":
    empty_cache()
    run = experiment("lewidi/md-agreement", "quick")
    texts, equipment, rows = run.dataset.train.items.texts[:SIZE], run.equipment, []
    for name, rewrite in {
        "Substituting": partial(augment.substitute, checkpoint=equipment.masked_model, max_tokens=128),
        "Continuing": partial(augment.continue_, checkpoint=equipment.generator),
    }.items():
        row, found = {"": name}, {}
        for precision in ("fp32", "int8"):
            work = partial(rewrite, hardware=replace(equipment.hardware, precision=precision))
            apart = work(Items.of(texts[:8])).texts
            seconds, items = cpu_timed(partial(work, Items.of(texts)))
            row[precision], found[precision] = f"{SIZE / seconds:.1f}", items.texts
        row["Same text in both"] = f"{sum(a == b for a, b in zip(*found.values(), strict=True))} of {SIZE}"
        rows.append(row | {"8 bits, same in another batch": str(apart == items.texts[:8])})
    show(f"Texts a second; {machine()}", rows)
