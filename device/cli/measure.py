"""The commands that measure or rebuild the matcher: evaluate, bench and train."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from device.cli.context import Options, progress_bar
from device.errors import Failure
from models.errors import BadInput

if TYPE_CHECKING:
    from models.evaluation.door import DoorResult
    from models.evaluation.pairs import PairsResult
    from models.evaluation.rates import Proportion

MAX_GALLERY = 100_000


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option("--matcher", "name", metavar="NAME", help="Instead of the one in the settings.")
@click.option("--protocol", type=click.Choice(["pairs", "door"], False), default="pairs")
@click.option("--json", "as_json", is_flag=True, help="One JSON object; rates are fractions.")
@click.option("--scores", type=Path, metavar="FILE.npz", help="Save every pair's score.")
@click.pass_obj
def evaluate(
    options: Options,
    folder: Path,
    name: str | None,
    protocol: str,
    as_json: bool,
    scores: Path | None,
) -> None:
    """Measure error rates on DIR/<person>/<finger>/*."""
    import numpy as np

    from models.evaluation.door import run_door
    from models.evaluation.pairs import score_pairs, summarise
    from models.matcher import load_matcher

    name = (name or options.settings.matcher.name).lower()
    matcher = load_matcher(name)
    result: DoorResult | PairsResult
    if protocol == "door":
        if scores:
            raise click.UsageError("--scores belongs to the pairs protocol")
        result = run_door(folder, matcher, progress_bar)
        lines = _door_lines(result)
    else:
        with _output(scores) if scores else nullcontext() as draft:
            table = score_pairs(folder, matcher, progress_bar)
            if draft:
                np.savez(draft, paths=table.paths, scores=table.scores)
        result = summarise(table)
        lines = _pairs_lines(result)
    if as_json:
        click.echo(json.dumps({"matcher": name, "protocol": protocol, **asdict(result)}))
    else:
        click.echo(f"{name}, {protocol} protocol")
        click.echo("\n".join(f"{label:22}{value}" for label, value in lines.items()))


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object; times are milliseconds.")
@click.option(
    "--gallery",
    "sizes",
    type=click.IntRange(1, MAX_GALLERY),
    multiple=True,
    default=[10, 1000],
    show_default=True,
    metavar="N",
    help="Fingers enrolled. May be repeated.",
)
@click.pass_obj
def bench(options: Options, as_json: bool, sizes: tuple[int, ...]) -> None:
    """Time each stage on this machine, with generated fingers."""
    from models.evaluation.timing import time_stages
    from models.matcher import load_matcher

    name = options.settings.matcher.name
    timings = time_stages(load_matcher(name), sizes, progress_bar)
    if as_json:
        click.echo(json.dumps({"matcher": name, **asdict(timings)}))
        return
    click.echo(f"{name}: median milliseconds on one core")
    for stage, ms in timings.stages_ms.items():
        click.echo(f"{stage:10}{ms:8.2f}")
    click.echo(f"\n{'fingers':>10}{'search':>8}{'frame to decision':>19}")
    for row in timings.galleries:
        click.echo(f"{row.fingers:10,}{row.search_ms:8.2f}{row.frame_to_decision_ms:19.2f}")


@click.command()
@click.argument("weights", type=Path, metavar="FILE.npz")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--steps", type=click.IntRange(20, 10**6), default=5000, show_default=True)
def train(weights: Path, seed: int, steps: int) -> None:
    """Train veinmap's weights on generated fingers. Needs torch."""
    if not find_spec("torch"):
        raise Failure("training needs torch; install veingate with its `train` extra")
    import numpy as np

    from models.training.train import train_weights

    with _output(weights) as draft:
        np.savez(draft, **train_weights(seed, steps, progress_bar))  # type: ignore[arg-type]
    click.echo(f"Wrote {weights}.")


@contextmanager
def _output(path: Path) -> Iterator[Path]:
    """Find a bad path before the long work, and replace an old file only with a whole new one."""
    try:
        if path.is_dir():
            raise BadInput(f"{path} is a folder; name a file")
        with TemporaryDirectory(dir=path.parent, prefix=".veingate-") as folder:
            draft = Path(folder, "draft.npz")
            yield draft
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def _pairs_lines(result: "PairsResult") -> dict[str, str]:
    return {
        "images": f"{result.images:,} ({result.unusable} unusable)",
        "pairs": f"{result.genuine_pairs:,} genuine, {result.impostor_pairs:,} impostor",
        "EER": f"{result.eer:.3%}",
        "FNMR at FMR 1e-3": f"{result.fnmr_at_fmr_1e3:.3%}",
        "FNMR at FMR 1e-4": f"{result.fnmr_at_fmr_1e4:.3%}",
    }


def _door_lines(result: "DoorResult") -> dict[str, str]:
    def share(p: "Proportion") -> str:
        return f"{p.count} of {p.total}: {p.rate:.2%} (95% interval {p.low:.2%} to {p.high:.2%})"

    return {
        "failures to enrol": share(result.failures_to_enrol),
        "FNIR": share(result.fnir),
        **{f"  {cause}": str(count) for cause, count in sorted(result.misses.items())},
        "FPIR": share(result.fpir),
        "wrong finger granted": str(result.wrong_finger_grants),
    }


COMMANDS = (evaluate, bench, train)
