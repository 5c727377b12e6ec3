"""Progress bars and notes. Both go to standard error, so standard output holds only results."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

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
def bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left, under any that are showing; yields the function that advances it."""
    with ExitStack() as stack:
        if not _bars.tasks and console.is_interactive:
            stack.enter_context(_bars)
        task = _bars.add_task(description, total=total)
        stack.callback(_bars.remove_task, task)
        yield lambda amount: _bars.advance(task, amount)
