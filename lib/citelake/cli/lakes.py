"""Which lake a command means."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from citelake.cli.arguments import Options
from citelake.cli.progress import showing_progress
from citelake.lake.folder import LakeFolder
from citelake.lake.location import Location
from citelake.pipeline.runner import Runner


def lake_location(options: Options, configured: Location | None = None) -> Location:
    if configured and not options.lake:
        return configured
    return Location.parse(options.lake or os.environ.get("CITELAKE_LAKE") or "lake")


def existing_lake(options: Options) -> LakeFolder:
    return LakeFolder.existing(lake_location(options))


@contextmanager
def running(folder: LakeFolder, *, rebuild: bool = False) -> Iterator[Runner]:
    with showing_progress(), folder.writing():
        yield Runner(folder, rebuild=rebuild)
