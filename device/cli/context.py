"""What every command shares: the global options, and how to speak to the person running it."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from device.settings import Settings
from device.store.state import StateFolder
from models.progress import Item

SHORT_JOB = 20  # items; too few for a progress bar to be seen


@dataclass(frozen=True)
class Options:
    settings: Settings
    state_path: Path | None

    @property
    def state(self) -> StateFolder:
        if self.state_path:
            return StateFolder(self.state_path)
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return StateFolder(home / "veingate")

    @contextmanager
    def simulation_state(self) -> Iterator[StateFolder]:
        """A throwaway store unless one was named. A new one is armed for its first admin."""
        with TemporaryDirectory(prefix="veingate-") as throwaway:
            state = StateFolder(self.state_path or Path(throwaway))
            state.create_if_new(armed=True)
            yield state


def complain(problem: object) -> None:
    """One line, whatever a file's name holds."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(problem))
    click.echo(f"veingate: {text}", err=True)


def progress_bar(items: Sequence[Item], label: str) -> Iterable[Item]:
    if len(items) < SHORT_JOB or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import Progress

    def tracked() -> Iterator[Item]:
        # Results must stay on standard output when that is a file or a pipe.
        console, on_screen = Console(stderr=True), sys.stdout.isatty()
        with Progress(console=console, transient=True, redirect_stdout=on_screen) as bar:
            yield from bar.track(items, description=label)

    return tracked()
