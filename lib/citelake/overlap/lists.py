"""Read lists of DOIs: plain ones, with one per line, and exports. Imports no Spark."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.doi_arrays import normalize_dois
from citelake.lists.columns import reference_columns
from citelake.lists.item import Item
from citelake.lists.references import ReferenceList, open_references
from citelake.overlap.tally import MAX_SOURCES, Tally
from citelake.sources.csv_rows import find_header
from citelake.sources.problems import WrongSource
from citelake.sources.registry import unreadable_format
from citelake.storage.archives import ZIP_MAGIC, is_tar, verified
from citelake.storage.listed_files import ListedFile, list_files
from citelake.storage.location import Location
from citelake.storage.stream import (
    BLOCK_BYTES,
    Stream,
    TooManyLayers,
    Truncated,
    decompressed,
    noting_holes,
)

_HEAD_BYTES = 32 * 1024
_MAX_LINE_LENGTH = BLOCK_BYTES
_EXCERPT_BYTES = 60
_ITEMS_PER_BATCH = 1000
_REMEDY = 'give one DOI a line and no more, or a table with a column "doi"'
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# A DOI may hold any of these, but hardly ever does, apart from the ";2-" of a SICI.
_SEPARATOR = re.compile(r"[,\t|]|;(?!2-)|/[^\s/]* +\S")


@dataclass(frozen=True)
class DoiList:
    name: str
    files: list[ListedFile]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def gather_lists(named_paths: Sequence[tuple[str, Location]]) -> list[DoiList]:
    """Find and check the lists' files, in name order. Paths under one name make one list."""
    files: dict[str, set[ListedFile]] = {}
    for name, path in named_paths:
        files.setdefault(name, set()).update(list_files(path))
    if len(files) > MAX_SOURCES:
        raise UsageError(f"{len(files)} lists are too many: compare up to {MAX_SOURCES}")

    lists = [DoiList(name, sorted(files[name])) for name in sorted(files)]
    # Tasks check every file; this finds the usual mistake before Spark starts.
    for one in lists:
        largest = max(one.files, key=lambda file: file.size)
        try:
            with _opened(largest, verifies=False) as content:
                if isinstance(content, Stream) and not _has_dois(content.peek(_HEAD_BYTES)):
                    raise WrongSource("it starts with no DOI")
        except (WrongSource, TooManyLayers, OSError) as error:
            raise UsageError(_not_a_list(largest, error)) from None
    return lists


def read_dois(file: ListedFile, source: int, tally: Tally) -> Iterator[pa.Array]:
    """Yield the file's DOIs, and note in `tally` what was skipped."""
    try:
        with _opened(file) as content:
            for lines in _lines(content):
                dois = normalize_dois(lines)
                if dois.null_count:
                    tally.add(_skipped(lines.filter(dois.is_null()), source))
                yield dois.drop_null()
    except Truncated as error:
        tally.problems.append(f"{file.path} is truncated or damaged ({error}): the counts are low")
    except (WrongSource, TooManyLayers, OSError) as error:
        tally.problems.append(_not_a_list(file, error))
    except UsageError as error:
        tally.problems.append(str(error))


def _lines(content: Stream | ReferenceList) -> Iterator[pa.Array]:
    """Yield the lines of a plain list, or make such lines of an export's items."""
    if isinstance(content, Stream):
        yield from map(_split_lines, _whole_lines(noting_holes(content)))
    else:
        lines = map(_as_line, content.read())
        while batch := list(islice(lines, _ITEMS_PER_BATCH)):
            yield pa.array(batch, pa.string())


@contextmanager
def _opened(file: ListedFile, *, verifies: bool = True) -> Iterator[Stream | ReferenceList]:
    """Give the bytes of a plain list, or the reader of an export that has a field for DOIs."""
    with ExitStack() as copies, file.location.open() as opened:
        stream = decompressed(verified(opened) if verifies else Stream.of_file(opened))
        if is_tar(stream):
            raise WrongSource("it is a tar archive; unpack it first")
        if stream.peek(len(_BYTE_ORDER_MARK)) == _BYTE_ORDER_MARK:
            stream.take(len(_BYTE_ORDER_MARK))
        head = stream.peek(_HEAD_BYTES)
        obstacle = _why_not_plain(head)
        export = None
        if head.startswith(ZIP_MAGIC) or _has_doi_column(head):
            export = _open_export(file, copies)
        elif obstacle or not _has_dois(head):
            # It may be no list at all, and then the advice of this command is the better one.
            with suppress(UsageError):
                export = _open_export(file, copies)
        if obstacle and not export:
            raise WrongSource(obstacle)
        yield export or stream


def _open_export(file: ListedFile, copies: ExitStack) -> ReferenceList | None:
    # The reader goes through a file more than once.
    export = open_references(copies.enter_context(file.location.as_local_file()))
    columns = export.used_columns()
    return None if export.format == "lines" or (columns and "doi" not in columns) else export


def _has_doi_column(head: bytes) -> bool:
    header = find_header(head.decode(errors="replace").splitlines()[:1], reference_columns)
    return bool(header and "doi" in header.places and len(list(filter(None, header.names))) > 1)


def _why_not_plain(head: bytes) -> str | None:
    """Tell a table from a plain list: `10.1234/a,2020` is a legal DOI, and would be misread."""
    if head.startswith(ZIP_MAGIC):
        return "it has no DOI column"
    if name := unreadable_format(head):
        return f"it looks like {name}"
    lines = [line.strip() for line in head.decode(errors="replace").splitlines() if "10." in line]
    separated = [line for line in lines if _SEPARATOR.search(line)]
    if len(separated) > len(lines) / 2:
        return f"it has columns, as in {separated[0][:_EXCERPT_BYTES]!r}"
    return None


def _has_dois(head: bytes) -> bool:
    lines = _split_lines(head.replace(b"\r", b"\n")).cast(pa.binary()).to_pylist()
    return any(normalize_doi(line.decode(errors="replace")) for line in lines)


def _not_a_list(file: ListedFile, error: Exception) -> str:
    return f"cannot read {file.path} as a list, since {error}: {_REMEDY}"


def _as_line(item: Item) -> str:
    """Give the item's DOI, or else words by which the user can find it."""
    doi = normalize_doi(item.values.get("doi")) or (item.reference and item.reference.doi)
    return doi or f"a row: {item.values.get('title') or ' '.join(item.cells).strip() or item.raw}"


def _whole_lines(stream: Stream) -> Iterator[bytes]:
    rest = b""
    while block := stream.read():
        lines, _, rest = (rest + block.replace(b"\r", b"\n")).rpartition(b"\n")
        if len(rest) > _MAX_LINE_LENGTH:
            raise WrongSource(f"it has a line of over {_MAX_LINE_LENGTH:,} bytes")
        yield lines
    # The last line of a cut file may be half a DOI.
    stream.check()
    yield rest


def _split_lines(text: bytes) -> pa.Array:
    lines = pc.split_pattern(pa.array([text], pa.binary()), b"\n").flatten()
    if b'"' in text:
        lines = pc.replace_substring_regex(lines, rb'^\s*"(.*)"\s*$', rb"\1")
    return lines.filter(pc.greater(pc.binary_length(lines), 0)).view(pa.string())


def _skipped(lines: pa.Array, source: int) -> Tally:
    """Count the lines that hold no DOI, except blank lines and a header."""
    texts = lines.view(pa.binary())
    is_harmless = pc.match_substring_regex(texts, r"(?i)^[\s,;]*(dois?)?[\s,;]*$")
    lost = texts.filter(pc.invert(is_harmless))
    if not len(lost):
        return Tally()
    example = lost[0].as_py()[:_EXCERPT_BYTES].decode(errors="replace")
    return Tally(skipped_by_source=Counter({source: len(lost)}), skipped_examples={source: example})
