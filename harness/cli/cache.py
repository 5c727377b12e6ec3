import json
from typing import Annotated

from typer import Option

from harness.cli.options import (
    JsonFlag,
)


def command(
    clear: Annotated[bool, Option("--clear", help="Remove every computed result. Downloads stay.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show where the cache is and what it holds, or clear it."""
    from harness import cache
    from harness.files import cache_folder

    if clear:
        cache.clear()
    sizes = {part.name: cache.size(part) for part in sorted(cache_folder().glob("*")) if part.name != "locks"}
    if as_json:
        print(json.dumps({"folder": str(cache_folder()), "budget": cache.budget(), "bytes": sizes}, indent=2))
        return
    print(f"{cache_folder()} (budget {cache.budget() / 1e9:g} GB; HARNESS_CACHE and HARNESS_CACHE_GB change these)")
    for name, size in sizes.items():
        print(f"  {name:14}{size / 1e6:10,.1f} MB")
