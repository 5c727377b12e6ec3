"""What `harness show SYSTEM` says."""

from typing import Any

from tabulate import tabulate

from harness.plugin.registry import find_system
from harness.plugin.system import parameters, summary
from harness.runner.profiles import load_profile


def describe_system(name: str, profile: str) -> dict[str, Any]:
    system, chosen = find_system(name), load_profile(profile)
    known = parameters(system, chosen)
    return {
        "name": system.name,
        "summary": summary(system),
        "uses": list(system().uses),
        "profile": chosen.name,
        "parameters": {key: {"default": p.default, "search": p.range, "help": p.help} for key, p in known.items()},
    }


def render_system(facts: dict[str, Any]) -> str:
    lines = [f"{facts['name']}: {facts['summary']}"]
    if facts["uses"]:
        lines.append(f"Beyond train and dev it uses: {', '.join(facts['uses'])}")
    if rows := [[name, *each.values()] for name, each in facts["parameters"].items()]:
        headers = ["Parameter", f"Default ({facts['profile']})", "Tuned over", ""]
        lines += ["", tabulate(rows, headers, disable_numparse=True)]
    return "\n".join(lines)
