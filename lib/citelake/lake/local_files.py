"""Local files that a reader, or a kill, never finds half written.

Unlike `Location`, this loads no Arrow, which commands that only walk a folder cannot afford.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The draft is hidden, so that nothing that lists the folder takes it for a result."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
