"""Progress bars and notes. Both go to standard error, so standard output holds only results."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

SECONDS_A_LINE = 30
console = Console(stderr=True, highlight=False, markup=False, emoji=False)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeElapsedColumn(),
    TimeRemainingColumn(),
    TextColumn("left"),
    console=console,
    transient=True,
    refresh_per_second=2,
    speed_estimate_period=600,
    redirect_stdout=False,
)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    console.print(message, soft_wrap=True)


@contextmanager
def _lines() -> Iterator[None]:
    """A log has no bars, so it gets a line now and then."""
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(SECONDS_A_LINE):
            if tasks := _bars.tasks:
                shares = "; ".join(f"{task.description}: {task.percentage:.0f}%" for task in tasks)
                note(f"After {timedelta(seconds=round(tasks[0].elapsed or 0))}, {shares}.")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left, under any that are showing; yields the function that advances it."""
    with ExitStack() as stack:
        if not _bars.tasks:
            stack.enter_context(_bars if console.is_interactive else _lines())
        task = _bars.add_task(description, total=total)
        stack.callback(_bars.remove_task, task)
        yield lambda amount: _bars.advance(task, amount)
