"""Upgrades a log that an earlier release wrote, and says what its files would gain if read again.

`upgrade` gives its rows the present form. What only the dumps can mend waits for an ingest, which
gets its choice of files from here.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product, takewhile
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.ingest.file_index import FileIndex, KnownFile
from citelake.ingest.log_rows import TaskResult, written_files
from citelake.ingest.selection import Selection
from citelake.ingest.streams import checksum_of
from citelake.lake.data_files import (
    DataFileWriter,
    commit_files,
    pending_write,
    row_groups,
    stored_files,
)
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import READER_REVISION, IngestLog, Kind, Outcome
from citelake.lake.snapshot import Snapshot
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.arrow import columns_of, conform
from citelake.schema.tables import INGEST_LOG
from citelake.sources.registry import SOURCES, passed_over
from citelake.storage.listed_files import ListedFile, files_below, list_files
from citelake.storage.location import Location

# Readers of revision 1 wrote format 1. This is the first revision that flags unverified rows.
_FLAGGING_REVISION = 4
# Before it, only the problem of their file tells of such rows. Format 1 also kept corrupt ones.
_ENDED_EARLY, _CORRUPT = "data ends early|ends inside a member", "corrupt"
# Before it, a catalog lost references, and one file's works could hide another's.
CATALOG_REVISION = 6
# In format 1, a PMID's version came before the year.
_PUBMED_VERSION = r"^(?:v([0-9]+)-)?([0-9]{4})(n[0-9]{4}-[0-9]+)$"
_UPGRADED_COLUMNS = ["path", "reading", "version", "is_unverified"]
_PLACES_OF_LISTS = ("deleted_ids.csv*", "../deleted_ids.csv*", "updated_*/*.csv*", "20??-??.csv*")
_ARCHIVES = r"\.(?:tar|tgz|zip)(?:\.\w+)?$"


class _Gain(NamedTuple):
    """What a source's reader has taken from a dump since some `READER_REVISION`."""

    source: str
    revision: int
    description: str
    paths: str = ""  # a pattern for the files that it concerns


_GAINS = (
    _Gain("datacite", 2, "the withdrawals in its monthly CSV files", _ARCHIVES),
    _Gain("jats", 2, "each of several citations in one ref"),
    _Gain("openalex", 2, "any list of deletions that was passed over", _ARCHIVES),
    _Gain("pubmed", 2, "the dates that rank its records against those of E-utilities"),
    _Gain("tei", 2, "each citation of a JATS ref", rf"\.xml\.jats\.xml$|{_ARCHIVES}"),
    _Gain("crossref", 3, "retractions, aliases, relations, licences, funders and more fields"),
    _Gain("datacite", 3, "relations, licences, abstracts, funders, affiliations and more fields"),
    _Gain("dblp", 3, "ISBNs"),
    _Gain("doaj", 3, "abstracts, affiliations, subjects and more fields"),
    _Gain("fatcat", 3, "abstracts, licences, links to full text and more fields"),
    _Gain("jats", 3, "retractions, types of article, affiliations, funders and more fields"),
    _Gain("oai", 3, "abstracts, languages, licences, subjects and more fields"),
    _Gain("openalex", 3, "retractions, affiliations, funders, abstracts and more fields"),
    _Gain("pubmed", 3, "retractions, abstracts, affiliations, funders and more fields"),
    _Gain("tei", 3, "abstracts, affiliations, funders and more fields"),
    _Gain("crossref", 5, "withdrawals"),
    _Gain("datacite", 5, "withdrawals"),
    _Gain("dblp", 5, "withdrawals"),
    _Gain("oai", 5, "withdrawals"),
    _Gain("openalex", 5, "merged, restored and withdrawn works, PMCIDs, types and further DOIs"),
    _Gain("openlibrary", 5, "the removal of impossible years"),
    _Gain("wikipedia", 5, "the citations that call a module, and the DOIs of preprints"),
    _Gain("crossref", 6, "its counts of citations"),
    _Gain("openalex", 6, "its counts of citations, open-access status, primary topics and FWCI"),
)


def upgrade(runner: Runner) -> None:
    """Rewrites the rows that today's rules would rank wrongly, in one commit for each source.

    The rows of their files lack `is_unverified` until then, so the log itself says what is left.
    """
    log = IngestLog(runner.folder)
    for source in log.ingest_numbers():
        cut: set[str] = set()
        is_misspelt = False
        for part in filter(_lacks_flags, log.parts(source, Kind.FILE)):
            files = _read_columns(part, ["path", "reading", "file", "is_unverified"]).flatten()
            files = files.filter(pc.field("is_unverified").is_null())
            cut.update(_reading_names(files.filter(_was_cut())).to_pylist())
            is_misspelt |= source == "pubmed" and bool(files.filter(_is_of_format_1()))
        if cut or is_misspelt:
            _rewrite(runner, source, pa.array(cut, pa.string()))


def upgraded_rows(rows: pa.Table, cut: pa.Array, source: str, kind: str) -> pa.Table:
    """Gives rows of the log the present form. `cut` names the readings that are unverified."""
    columns = columns_of(rows)
    flags = rows["is_unverified"].fill_null(False) if kind == Kind.FILE else rows["is_unverified"]
    columns["is_unverified"] = pc.if_else(pc.is_in(_reading_names(rows), cut), True, flags)
    if source == "pubmed":
        respelt = pc.replace_substring_regex(rows["version"], _PUBMED_VERSION, r"\2-00-v\1-\3-")
        columns["version"] = pc.replace_substring(respelt, "-v-", "-v001-")
    return pa.table(columns)


def _rewrite(runner: Runner, source: str, cut: pa.Array) -> None:
    from citelake.engine.parts import for_each_part

    root = runner.folder.root
    files = [
        file
        for file in stored_files(INGEST_LOG, runner.folder.latest(INGEST_LOG))
        if file.partition["source"] == source and file.partition["kind"] != Kind.REJECT
    ]

    def rewrite(number: int) -> TaskResult:
        file, writer = files[number], DataFileWriter(write)
        keys = _read_columns(file.location(root), _UPGRADED_COLUMNS)
        if keys.equals(upgraded_rows(keys, cut, **file.partition)):
            return TaskResult(input_count=1)
        for rows in row_groups(INGEST_LOG, file.location(root)):
            writer.write(INGEST_LOG, upgraded_rows(rows, cut, **file.partition), **file.partition)
        return TaskResult(1, file.row_count, writer.finish())

    step(f"Upgrading the log of {source}")
    # This raises the format's version, so that the first release refuses what it would misread.
    runner.folder.save_state()
    # A task holds one row group at a time, so any engine will do for a log of any size.
    with runner.workspace({"job": "upgrade"}, 0) as workspace:
        with pending_write(root, INGEST_LOG) as write:
            tasks = for_each_part(workspace.spark, len(files), rewrite)
            added = written_files("ingest_log", len(files), tasks, write)
        removed = [file for file, task in zip(files, tasks, strict=True) if task.files]
        commit_files(root, INGEST_LOG, added, workspace.store.provenance, removed=removed)


def _lacks_flags(part: Location) -> bool:
    return bool(_read_columns(part, ["reading", "is_unverified"])["is_unverified"].null_count)


def _read_columns(part: Location, names: list[str]) -> pa.Table:
    schema = pa.schema(map(INGEST_LOG.arrow_schema.field, names))
    return conform(Snapshot.open(part).read(names), schema)


def _reading_names(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rows["reading"].cast(pa.string()), rows["path"], " ")


def _is_of_format_1() -> pc.Expression:
    return pc.field("file.reader_revision") == 1


def _is_before_flags() -> pc.Expression:
    return pc.field("file.reader_revision") < _FLAGGING_REVISION


def _was_cut() -> pc.Expression:
    """Whether a reader that flagged nothing took records from a file that failed its checksum."""
    problem = pc.field("file.problem")
    ended_early = _is_before_flags() & pc.match_substring_regex(problem, _ENDED_EARLY)
    return ended_early | (_is_of_format_1() & pc.match_substring(problem, _CORRUPT))


def has_older_files(log: IngestLog, source: str) -> bool:
    return log.has_files(source, pc.field("file.reader_revision") < READER_REVISION)


def select_files(
    folder: LakeFolder, source: str, paths: Sequence[Location], index: FileIndex, rereads: bool
) -> Selection:
    """Chooses the files of an ingest. With `rereads`, also those that have something to gain."""
    if not has_older_files(IngestLog(folder), source):
        return Selection(folder, source, paths, index)
    restores = _has_lost_rows(folder, source)
    return OlderSelection(folder, source, paths, index, rereads=rereads, restores=restores)


@dataclass
class OlderSelection(Selection):
    """Of a source with files that an earlier reader read. Those of format 1 have no checksum."""

    rereads: bool = False  # whether the files that it misread are read again
    restores: bool = False  # whether all are, for the rows that `compact` dropped

    def files_without_paths(self) -> Iterator[ListedFile]:
        yield from super().files_without_paths()
        yield from _lists_passed_over(self.source, self.index)

    def files_to_check(self) -> Iterator[ListedFile]:
        return self.index.files_to_check(READER_REVISION if self.rereads or self.restores else 0)

    def is_read_again(self, file: KnownFile) -> bool:
        if self.restores and file.reader_revision < _FLAGGING_REVISION:
            return True
        return self.rereads and (_may_be_garbled(file) or bool(_gains_of(self.source, file)))

    def seems_unchanged(self, known: KnownFile, file: ListedFile, checksum: str | None) -> bool:
        if known.checksum or known.outcome == Outcome.UNREADABLE:
            return super().seems_unchanged(known, file, checksum)
        # There is only the size and the time. The folder's name tells a dump's parts apart.
        is_in_place = known.found_at == file.path or _shared_names(known.found_at, file.path) >= 2
        return known.is_untouched(file) and is_in_place and known.outcome != Outcome.TRUNCATED

    def before_a_move(self, file: ListedFile) -> KnownFile | None:
        return super().before_a_move(file) or self._namesake(file)

    def _namesake(self, file: ListedFile) -> KnownFile | None:
        """Finds a file of the same name and size that has no checksum, unless it differs."""
        namesakes = [
            known
            for known in self.index.without_checksum(file.size)
            if _shared_names(known.found_at, file.path)
            and not self.index.is_listed_elsewhere(known.path, file.path)
        ]
        closest = max(namesakes, key=lambda one: _shared_names(one.path, file.path), default=None)
        if closest is None or closest.outcome == Outcome.TRUNCATED:
            return closest
        original = next(files_below(Location.parse(closest.found_at)), None)
        if original and checksum_of(self.source, original) != checksum_of(self.source, file):
            return None
        return closest


def _shared_names(first: str, second: str) -> int:
    """How many names two paths have in common, from their ends."""
    pairs = zip(reversed(first.split("/")), reversed(second.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _has_lost_rows(folder: LakeFolder, source: str) -> bool:
    """Whether an earlier release's `compact` may have dropped a row that would be current.

    It kept one version of a PMID, and an unverified record in place of a good one. Its commits
    name no revision.
    """
    is_truncated = pc.field("file.outcome") == Outcome.TRUNCATED.value
    at_risk = is_truncated & (_was_cut() | _is_of_format_1())
    if source == "pubmed":
        at_risk = _is_before_flags()
    if not IngestLog(folder).has_files(source, at_risk):
        return False
    history = folder.latest(INGEST_LOG).delta_table.history()
    notes = (commit.get("userMetadata", "") for commit in history)
    return any('"compact"' in note and "reader_revision" not in note for note in notes)


def gain_of_rereading(source: str, index: FileIndex) -> str | None:
    """Says in words what `ingest SOURCE --reread` would bring, if anything."""
    if source not in SOURCES:
        return None
    is_garbled = any(map(_may_be_garbled, index.current_files()))
    sound = (file for file in index.current_files() if not _may_be_garbled(file))
    missed = {gain for file in sound for gain in _gains_of(source, file)}
    if any(_lists_passed_over(source, index)):
        missed |= {gain for gain in _GAINS if (gain.source, gain.revision) == (source, 2)}
    gains = [gain.description for gain in sorted(missed)]
    gains += ["the removal of false records from a corrupt file"] if is_garbled else []
    return ", and ".join(gains) or None


def _gains_of(source: str, file: KnownFile) -> list[_Gain]:
    later = (one for one in _GAINS if one.source == source and one.revision > file.reader_revision)
    return [gain for gain in later if re.search(gain.paths, file.path)]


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
    return file.reader_revision == 1 and _CORRUPT in (file.problem or "")
