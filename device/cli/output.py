"""A file that a long command writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from models.errors import BadInput


@contextmanager
def output(path: Path) -> Iterator[Path]:
    """Find a bad path before the long work, and replace an old file only with a whole new one."""
    try:
        if path.is_dir():
            raise BadInput(f"{path} is a folder; name a file")
        with TemporaryDirectory(dir=path.parent, prefix=".veingate-") as folder:
            draft = Path(folder, "draft.npz")  # numpy would add this ending to any other name
            yield draft
            draft.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
