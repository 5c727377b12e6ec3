"""`harness show`: the facts about a system or a task."""

from pathlib import Path
from typing import Any

from harness.plugin.registry import find_system, names_system


def describe(name: Any, *, profile: str | Path = "quick", **loading: Any) -> dict[str, Any]:
    """What `harness show --json` prints: a system's parameters under `profile`, or a task's sizes and agreement.

    `name` is a system, or a task with `loading` as for `load_task`.
    """
    if isinstance(name, type) or (isinstance(name, str | Path) and names_system(str(name))):
        return _describe_system(name, profile)
    from harness.crowd.describe_task import describe_task

    return describe_task(name, **loading)


def _describe_system(name: Any, profile: str | Path) -> dict[str, Any]:
    from harness.plugin.system import parameters, summary
    from harness.runner.profiles import load_profile

    system, chosen = find_system(name), load_profile(profile)
    known = parameters(system, chosen.parameters)
    return {
        "name": system.name,
        "summary": summary(system),
        "uses": list(system().uses),
        "profile": chosen.name,
        "parameters": {key: {"default": p.default, "search": p.range, "help": p.help} for key, p in known.items()},
    }
