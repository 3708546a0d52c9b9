"""Which files an ingest has to read. Mistakes in the call are found here, before Spark starts."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from citelake.errors import UsageError
from citelake.lake.listing import ListedFile, list_files
from citelake.lake.location import Location
from citelake.sources.ingest.ledger import FileReading, Outcome
from citelake.sources.ingest.streams import FileStream
from citelake.sources.reading import passed_over

# Enough to tell a wrong call; tasks check every file as they read it.
_PATHS_PROBED = 20
_FILES_PROBED = 20


@dataclass(frozen=True)
class Selection:
    source: str
    paths: Sequence[Location]
    listed: list[ListedFile]
    to_read: list[ListedFile]


def select_files(
    source: str, paths: Sequence[Location], known: Mapping[str, FileReading], lake: Location
) -> Selection:
    """Files that are new, or whose size or modification time has changed, are to be read."""
    by_path = [_candidates(source, path, lake) for path in paths]
    listed = sorted({file for files in by_path for file in files})
    if not listed:
        raise UsageError(no_records_message(source, paths))

    to_read = [
        file
        for file in listed
        if not (file.path in known and known[file.path].is_current_for(file))
    ]
    if to_read:
        for files in by_path[:_PATHS_PROBED]:
            _refuse_wrong_source(source, files)
    return Selection(source, paths, listed, to_read)


def no_records_message(source: str, paths: Sequence[Location]) -> str:
    where = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    return f"no {source} records in {where}: check the source and the path"


def _candidates(source: str, path: Location, lake: Location) -> list[ListedFile]:
    files = [file for file in list_files(path) if not passed_over(source, file.path)]
    if str(lake).startswith(f"{path}/"):
        # The default lake lies in the working directory, which may be the dump's folder.
        return [file for file in files if not file.path.startswith(f"{lake}/")]
    return files


def _refuse_wrong_source(source: str, files: Sequence[ListedFile]) -> None:
    """A stray file among good ones is reported afterwards; only wrong ones are a wrong call."""
    refusals = []
    # Spread over the listing, so that one odd folder does not speak for all.
    for file in files[:: len(files) // _FILES_PROBED + 1]:
        stream = FileStream(source, file)
        with closing(stream.chunks()) as chunks:
            if next(chunks, None) is not None:
                return
        if stream.reading.outcome == Outcome.WRONG_SOURCE:
            refusals.append(stream.reading.describe_problem(file.path))
    if refusals:
        raise UsageError(refusals[0])
