"""Opens a table's folder to delta-rs."""

import atexit
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from citelake.errors import UsageError
from citelake.storage import s3
from citelake.storage.location import Location

_PERCENT_ESCAPE = re.compile("%[0-9a-fA-F]{2}")


def table_uri(folder: Location) -> str:
    """Returns the table's path for delta-rs, which would decode a `%20` in it once too often."""
    if not _PERCENT_ESCAPE.search(folder.path):
        return str(folder)
    if not folder.is_local:
        raise UsageError(f"{folder} has a percent escape, which Delta misreads: rename it")
    log = folder / "_delta_log"
    log.make_folder()
    return _folder_with_link_to(log.path)


def storage_options(folder: Location) -> dict[str, str] | None:
    return s3.delta_rs_options() if folder.scheme == "s3" else None


@cache
def _folder_with_link_to(log: str) -> str:
    # A link to the table itself would be resolved. delta-rs needs nothing but the log.
    folder = tempfile.mkdtemp(prefix="citelake-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (Path(folder) / "_delta_log").symlink_to(log)
    return folder
