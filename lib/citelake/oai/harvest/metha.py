"""Finds how far the caches of the harvester metha, which the lake has ingested, have come."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime

from citelake.ingest.file_index import FileIndex
from citelake.lake.ingest_log import FileRow, Outcome
from citelake.oai.protocol import base_url, repository_of
from citelake.sources.formats.oai import metha_scope
from citelake.web.addresses import origin_of

# A file is named after the last day that it was asked for.
_FILE_NAME = re.compile(r"/([0-9]{4}-[0-9]{2}-[0-9]{2})-[0-9]{8}\.xml(?:\.\w+)?$")


def metha_checkpoints(
    files: Iterable[FileRow], prefix: str, set_spec: str | None
) -> dict[str, str]:
    """Returns, by repository, the last day before any file of its cache that is damaged."""
    whole: dict[str, set[str]] = defaultdict(set)
    damaged: dict[str, str] = {}
    with closing(FileIndex(row for row in files if _FILE_NAME.search(row.path))) as index:
        for file in index.current_files():
            name, scope = _FILE_NAME.search(file.found_at), metha_scope(file.found_at)
            if name and scope and scope[:2] == (set_spec or "", prefix) and origin_of(scope[-1]):
                repository, day = repository_of(base_url(scope[-1])), str(name[1])
                if file.outcome in (Outcome.COMPLETE, Outcome.PASSED_OVER):
                    whole[repository].add(day)
                else:
                    damaged[repository] = min(day, damaged.get(repository, day))
    today = datetime.now(UTC).date().isoformat()
    last_days = {
        repository: max((day for day in days if day < damaged.get(repository, "9")), default="")
        for repository, days in whole.items()
    }
    return {name: f"{min(day, today)}T00:00:00Z" for name, day in last_days.items() if day}
