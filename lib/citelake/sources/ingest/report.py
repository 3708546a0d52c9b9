"""What an ingest has to say of one source."""

from collections.abc import Mapping
from dataclasses import dataclass

from citelake.sources.ingest.ledger import FileReading, is_harvested
from citelake.sources.ingest.selection import Selection, no_records_message


@dataclass(frozen=True)
class IngestReport:
    source: str
    listed_count: int
    read_count: int
    problems: list[str]  # each leaves the job done only in part
    unlisted: list[str]  # files of earlier ingests that these paths do not name


def report_on(selection: Selection, files: Mapping[str, FileReading]) -> IngestReport:
    """Covers all listed files, so that a truncated one is named on every run."""
    listed = {file.path: files[file.path] for file in selection.listed}
    problems = [
        problem for path, file in listed.items() if (problem := file.describe_problem(path))
    ]
    has_content = any(file.version_count or file.deletion_count for file in listed.values())
    if not has_content and not problems:
        problems.append(no_records_message(selection.source, selection.paths))
    unlisted = sorted(path for path in files.keys() - listed.keys() if not is_harvested(path))
    return IngestReport(selection.source, len(listed), len(selection.to_read), problems, unlisted)
