"""Files that appear whole or not at all, and never replace others unasked."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from uavphen.errors import OutputError
from uavphen.paths import PathLike

LEAST_FREE_BYTES = 2_000_000


def check_targets(targets: Sequence[Path], overwrite: bool, inputs: Iterable[PathLike | None] = ()) -> None:
    """Fail before any long work if the targets cannot, or may not, be written."""
    sources = {Path(path).resolve() for path in inputs if path is not None}
    for target in targets:
        if target.resolve() in sources:
            raise OutputError(f"{target} is one of the inputs. Choose another name for the output.")
        if target.exists() and not overwrite:
            raise OutputError(f"{target} exists already. Choose another name, or replace it with --overwrite.")
    with _scratch_beside(targets[0]) as scratch:
        if shutil.disk_usage(scratch).free < LEAST_FREE_BYTES:
            raise OutputError(f"Cannot write {targets[0]}: the disk is full. Free some space or choose another disk.")


@contextmanager
def staged(*targets: Path) -> Iterator[list[Path]]:
    """Paths to write instead of `targets`, which lie in one folder. On success they move there, the first last."""
    with _scratch_beside(targets[0]) as scratch:
        drafts = [scratch / target.name for target in targets]
        yield drafts
        moves = [move for draft in reversed(drafts) for move in _moves(draft, targets[0].parent / draft.name)]
        _move_all(moves, scratch / ".replaced")


def _moves(draft: Path, target: Path) -> list[tuple[Path, Path]]:
    """A folder joins an existing one file by file, so that whatever else is there stays."""
    if draft.is_dir() and target.is_dir():
        return [move for child in draft.iterdir() for move in _moves(child, target / child.name)]
    if target.is_dir():
        raise OutputError(f"{target} is a folder. Choose another name for the output.")
    return [(draft, target)] if draft.exists() else []


def _move_all(moves: list[tuple[Path, Path]], aside: Path) -> None:
    """All or none: Windows refuses to move a file that is open, and old and new files must not mix."""
    aside.mkdir()
    old = [(target, aside / str(n)) for n, (_, target) in enumerate(moves) if target.exists()]
    done = []
    try:
        for source, target in old + moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".uavphen-", dir=target.parent, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise OutputError(
            f"Cannot write {target}: {error.strerror or error}. Check that the disk is not full, that the folder "
            "can be written to, and that no program has the files open."
        ) from error
