"""Opens a user's file as text, or raises a UsageError that says what is wrong with it."""

import codecs
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from citelake.errors import UsageError
from citelake.storage.checksums import Truncated
from citelake.storage.stream import Stream, TooManyLayers, decompressed

_HEAD_CHARACTERS = 1 << 16
_SAVE_AS_UTF8 = 'is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
SAVE_AS_TEXT = 'save the list as "CSV UTF-8" or as plain text'
_COPY_OUT = "is a formatted document: copy the references into a text file, one a line"
_NOT_TEXT = {
    b"PK\3\4": f"is a workbook, document or archive: {SAVE_AS_TEXT}",
    b"\xd0\xcf\x11\xe0": f"is an old or encrypted workbook or document: {SAVE_AS_TEXT}",
    b"%PDF-": _COPY_OUT,
    b"{\\rtf": _COPY_OUT,
}


class ListText(NamedTuple):
    """The text of a list: a file's own, or what was taken out of a workbook or document."""

    path: Path
    content: bytes | None = None
    part: str = ""  # where in the file the content was

    def open(self) -> AbstractContextManager[TextIO]:
        return open_text(self._path_or_content(), str(self.path))

    def lines(self) -> Iterator[str]:
        return read_lines(self._path_or_content(), str(self.path))

    def head(self) -> str:
        return read_head(self._path_or_content(), str(self.path))

    def _path_or_content(self) -> Path | bytes:
        return self.path if self.content is None else self.content


@contextmanager
def open_text(source: Path | bytes, name: str = "") -> Iterator[TextIO]:
    """Opens a file, or its bytes and name, compressed or not, with line ends left as they are."""
    name = name or str(source)
    try:
        # A list is read more than once, and a pipe would be empty the second time.
        if isinstance(source, Path) and source.exists() and not source.is_file():
            raise UsageError(f"{source} is a folder or a pipe: give a file")
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            stream = decompressed(Stream.of_file(file))
            for magic, advice in _NOT_TEXT.items():
                if stream.peek(len(magic)) == magic:
                    raise UsageError(f"{name} {advice}")
            is_utf16 = stream.peek(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            encoding = "utf-16" if is_utf16 else "utf-8-sig"
            yield io.TextIOWrapper(stream.as_file(), encoding=encoding, newline="")
    except UnicodeError:
        raise UsageError(f"{name} {_SAVE_AS_UTF8}") from None
    except (Truncated, TooManyLayers):
        raise UsageError(f"{name} is cut short or damaged: copy or compress it again") from None
    except OSError as error:
        raise UsageError(f"cannot read {name} ({error.strerror}): check the path") from None


def read_lines(source: Path | bytes, name: str = "") -> Iterator[str]:
    with open_text(source, name) as file:
        yield from file


def read_head(source: Path | bytes, name: str = "") -> str:
    """Returns the start of the text, to tell its format. Refuses an empty or binary file."""
    name = name or str(source)
    with open_text(source, name) as file:
        head = file.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise UsageError(f"{name} has NUL bytes, so it {_SAVE_AS_UTF8}")
    if len(head) < _HEAD_CHARACTERS and not head.strip():
        raise UsageError(f"{name} is empty: check that it is the right file, and was saved")
    return head
