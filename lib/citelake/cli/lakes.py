"""Which lake a command means, and its turn to write there."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from citelake.cli.arguments import Options
from citelake.cli.console import complain
from citelake.cli.progress import showing_progress
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import Ledger
from citelake.pipeline.runner import Runner
from citelake.pipeline.stages import GRAPH, Stage
from citelake.storage.location import Location


def lake_location(options: Options, configured: Location | None = None) -> Location:
    if configured and not options.lake:
        return configured
    return Location.parse(options.lake or os.environ.get("CITELAKE_LAKE") or "lake")


def existing_lake(options: Options) -> LakeFolder:
    return LakeFolder.existing(lake_location(options))


@contextmanager
def running(folder: LakeFolder, *, rebuild: Collection[Stage] = ()) -> Iterator[Runner]:
    with showing_progress(), folder.writing():
        yield Runner(folder, rebuild=rebuild)


def lake_to_search(options: Options) -> LakeFolder:
    """With a warning if its answers are not what the user may take them for."""
    folder = existing_lake(options)
    build = folder.require_build(GRAPH.name)
    if folder.state.synthetic:
        complain(f"{folder.root} is the synthetic demo: name your own lake with --lake")
    elif build.readings != Ledger(folder).readings():
        complain("the graph is older than the last ingest: `citelake graph` brings it up to date")
    return folder
