"""Reads and writes users' files as text, or says in a UsageError what is wrong with them."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from citelake.errors import CitelakeError, UsageError
from citelake.lists.cells import csv_line, tsv_line, unescape_cell
from citelake.sources.csv_rows import Header, MatchColumns, Row, find_header, rows_below
from citelake.storage.location import Location
from citelake.storage.stream import Stream, TooManyLayers, Truncated, decompressed

_PDF_HEAD = 1024
_HEAD_CHARACTERS = 1 << 16
_SAVE_AS_UTF8 = 'is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
SAVE_AS_TEXT = 'save the list as "CSV UTF-8" or as plain text'
_COPY_OUT = "is a formatted document: copy the references into a text file, one a line"
_NOT_TEXT = {
    b"PK\3\4": f"is a workbook, document or archive: {SAVE_AS_TEXT}",
    b"\xd0\xcf\x11\xe0": f"is an old or encrypted workbook or document: {SAVE_AS_TEXT}",
    b"%PDF-": "is a PDF, which is read only as a list of references, and only if not compressed",
    b"{\\rtf": _COPY_OUT,
}


class ListText(NamedTuple):
    """The text of a list: a file's own, or what was taken out of a workbook or document."""

    path: Path | str  # only a name for messages, if there is content
    content: bytes | None = None
    part: str = ""  # where in the file the content was

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Opens the text, compressed or not, with line ends left as they are."""
        name, path = self.path, Path(self.path)
        try:
            # A list is read more than once, and a pipe would be empty the second time.
            if self.content is None and path.exists() and not path.is_file():
                raise UsageError(f"{name} is a folder or a pipe: give a file")
            with path.open("rb") if self.content is None else io.BytesIO(self.content) as file:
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

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from file

    def head(self) -> str:
        """Returns the start of the text, to tell its format. Refuses an empty or binary file."""
        with self.open() as file:
            head = file.read(_HEAD_CHARACTERS)
        if "\0" in head:
            raise UsageError(f"{self.path} has NUL bytes, so it {_SAVE_AS_UTF8}")
        if len(head) < _HEAD_CHARACTERS and not head.strip():
            raise UsageError(
                f"{self.path} is empty: check that it is the right file, and was saved"
            )
        return head

    def header(self, match_columns: MatchColumns) -> Header | None:
        """Returns the header, if the text is a table. Refuses an empty or binary file."""
        self.head()
        return find_header(self.lines(), match_columns)

    def rows(self, header: Header) -> Iterator[Row]:
        return rows_below(header, self.lines())

    def first_cells(self, header: Header) -> Iterator[tuple[int, str]]:
        """Yields the line and the first filled, known cell of each row that is no comment."""
        for line, cells, _ in self.rows(header):
            if not cells[0].lstrip().startswith("#"):
                known = (unescape_cell(cells[place].strip()) for place in header.places.values())
                yield line, next(filter(None, known), "")


def is_pdf(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_PDF_HEAD).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")
    return False


def check_writable(out: Path, suffixes: Sequence[str], source: Path) -> None:
    """Refuses, before any work, a file that could not be written from the list in `source`."""
    if out.suffix.lower() not in suffixes:
        endings = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise UsageError(f"cannot write {out} from this list: end the name in {endings}")
    if not out.parent.is_dir():
        raise UsageError(f"there is no folder {out.parent}: create it, or write somewhere else")
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise UsageError(f"cannot write {out}: name a file in a folder that you may write to")
    if Location.of(out).is_same_file(Location.of(source)):
        raise UsageError(f"{out} is the list itself: give the results another name")


def write_table(out: Path, rows: Iterable[list[str]], separator: str = ",") -> None:
    """Writes a .tsv file, or a .csv file with this separator."""
    is_csv = out.suffix.lower() == ".csv"
    write_text(out, (csv_line(row, separator) if is_csv else tsv_line(row) for row in rows))


def write_text(out: Path, pieces: Iterable[str]) -> None:
    """Writes a file that appears whole or not at all."""
    try:
        with (
            Location.of(out).replacing() as raw,
            io.TextIOWrapper(raw, "utf-8", newline="") as file,
        ):
            file.writelines(pieces)
    except OSError as error:
        raise CitelakeError(
            f"cannot write {out} ({error.strerror}): close it, or write somewhere else"
        ) from error
