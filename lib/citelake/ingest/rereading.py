"""Finds the files that an earlier release misread, for `ingest --reread`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from citelake.errors import UsageError
from citelake.ingest.file_index import FileIndex, KnownFile
from citelake.sources.recognition import passed_over
from citelake.sources.registry import SOURCES
from citelake.sources.source import Improvement
from citelake.storage.listing import ListedFile, files_below, list_files
from citelake.storage.location import Location

_PLACES_OF_LISTS = ("deleted_ids.csv*", "../deleted_ids.csv*", "updated_*/*.csv*", "20??-??.csv*")
# What the log says of a file that failed its checksum.
CORRUPT = "corrupt"


def gains_from_rereading(source: str, file: KnownFile) -> bool:
    return _may_be_garbled(file) or bool(_improvements_for(source, file))


def gain_of_rereading(source: str, index: FileIndex) -> str | None:
    """Says in words what `ingest SOURCE --reread` would bring, if anything."""
    if source not in SOURCES:
        return None
    is_garbled = any(map(_may_be_garbled, index.current_files()))
    sound = (file for file in index.current_files() if not _may_be_garbled(file))
    missed = {better for file in sound for better in _improvements_for(source, file)}
    if any(_lists_passed_over(source, index)):
        missed |= {better for better in SOURCES[source].improvements if better.revision == 2}
    gains = [better.gain for better in sorted(missed)]
    gains += ["the removal of false records from a corrupt file"] if is_garbled else []
    return ", and ".join(gains) or None


def files_to_reread(source: str, index: FileIndex) -> Iterator[ListedFile]:
    """Yields the source's files that are still in place, and the deletion lists beside them."""
    for known in index.current_files():
        yield from files_below(Location.parse(known.found_at))
    yield from _lists_passed_over(source, index)


def _improvements_for(source: str, file: KnownFile) -> list[Improvement]:
    return [
        better
        for better in SOURCES[source].improvements
        if file.reader_revision < better.revision and re.search(better.paths, file.path)
    ]


def _lists_passed_over(source: str, index: FileIndex) -> Iterator[ListedFile]:
    """Finds deletion lists beside old dumps. Format 1 left no trace of passing them over."""
    if SOURCES[source].deletion_list:
        old = (file.found_at for file in index.current_files() if file.reader_revision == 1)
        dumps = sorted({path.rpartition("/")[0].partition("/updated_")[0] for path in old})
        for dump, place in product(dumps, _PLACES_OF_LISTS):
            with suppress(UsageError):
                found = list_files(Location.parse(f"{dump}/{place}"))
                yield from (
                    file
                    for file in found
                    if not index.at(file.path) and not passed_over(source, file.path)
                )


def _may_be_garbled(file: KnownFile) -> bool:
    return file.reader_revision == 1 and CORRUPT in (file.problem or "")
