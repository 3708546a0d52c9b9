"""Which files an earlier reader misread, so that a lake gains from reading them again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from citelake.lake.listing import ListedFile, files_below
from citelake.lake.location import Location
from citelake.sources.formats.paper_paths import JATS_COPY
from citelake.sources.ingest.file_index import FileIndex, KnownFile
from citelake.sources.parse_json import DELETION_LISTS

_ARCHIVE = r"\.(?:tar|tgz|zip)(?:\.\w+)?$"
_CSV = re.compile(r"\.csv(?:\.\w+)?$", re.IGNORECASE)
# What the log says of a file that failed its checksum.
CORRUPT = "corrupt"


class Improvement(NamedTuple):
    revision: int  # of the first reader that has it
    paths: str  # a pattern for the files that it concerns
    gain: str


_CITATIONS = "each of several citations in one ref"
IMPROVEMENTS = {
    "datacite": Improvement(2, _ARCHIVE, "the withdrawals in its monthly CSV files"),
    "jats": Improvement(2, "", _CITATIONS),
    "openalex": Improvement(2, _ARCHIVE, "any list of deletions that was passed over"),
    "pubmed": Improvement(2, "", "the dates that rank its records against those of E-utilities"),
    "tei": Improvement(2, f"{re.escape(JATS_COPY)}$|{_ARCHIVE}", _CITATIONS),
}


def gains_from_rereading(source: str, file: KnownFile) -> bool:
    better = IMPROVEMENTS.get(source)
    is_older = better is not None and file.reader_revision < better.revision
    return _may_be_garbled(file) or bool(better and is_older and re.search(better.paths, file.path))


def gain_of_rereading(source: str, index: FileIndex) -> str | None:
    """What `ingest SOURCE --reread` would bring, in words."""
    is_improved = is_garbled = has_checksums = has_files = False
    for file in index.current_files():
        has_files, has_checksums = True, has_checksums or file.checksum is not None
        is_garbled |= _may_be_garbled(file)
        is_improved |= not _may_be_garbled(file) and gains_from_rereading(source, file)
    # Lists that were passed over are not in the log. The first ingest with checksums finds them.
    is_improved |= source in DELETION_LISTS and has_files and not has_checksums
    gains = [IMPROVEMENTS[source].gain] if is_improved else []
    gains += ["the removal of false records from a corrupt file"] if is_garbled else []
    return ", and ".join(gains) or None


def files_to_reread(source: str, index: FileIndex) -> Iterator[ListedFile]:
    """The source's files that still lie where they were last found, and lists beside them."""
    dump_folders = set()
    for known in index.current_files():
        yield from files_below(Location.parse(known.found_at))
        if source in DELETION_LISTS:
            dump_folders.add(known.found_at.rpartition("/")[0].partition("/updated_")[0])
    for folder in sorted(dump_folders):
        yield from (file for file in files_below(Location.parse(folder)) if _is_list(file, folder))


def _is_list(file: ListedFile, folder: str) -> bool:
    name = file.path.removeprefix(f"{folder}/")
    is_in_place = name.startswith(("deleted_ids.", "updated_")) or re.match("[0-9]{4}-", name)
    return bool(is_in_place and _CSV.search(name))


def _may_be_garbled(file: KnownFile) -> bool:
    return file.reader_revision == 1 and CORRUPT in (file.problem or "")
