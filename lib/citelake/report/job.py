"""Write the report, one self-contained HTML page. A page that is still current is reused."""

import hashlib

import msgspec

from citelake import __version__
from citelake.engine.choice import Engine
from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.queries.view import LakeView
from citelake.schema.web_tables import AUDITS, CAPTURES, HOLDING_FILES, LINK_CHECKS
from citelake.storage.location import Location

# Raised whenever the page changes, so that lakes get the new one.
_REVISION = 9
_NOT_SHOWN = ("ingest_log", AUDITS.name, LINK_CHECKS.name, CAPTURES.name, HOLDING_FILES.name)


def is_foreign_page(file: Location) -> bool:
    return file.is_file() and b'name="citelake-basis"' not in file.read_bytes()


def require_own_report(folder: LakeFolder) -> None:
    """Refuse to overwrite a report.html that citelake did not write."""
    file = folder.report_file
    if is_foreign_page(file):
        raise UsageError(f"{file} is not citelake's report: move it, or name another lake")


def require_page_path(folder: LakeFolder, out: Location) -> None:
    folder.refuse_as_output(out)
    if out.is_folder():
        raise UsageError(f"{out} is a folder: name a file, such as report.html")


def write_report(view: LakeView, out: Location, engine: Engine) -> None:
    require_page_path(view.folder, out)
    versions = {name: one for name, one in view.versions.items() if name not in _NOT_SHOWN}
    built = view.build and (view.build.digest, view.build.finished_at)
    basis = [__version__, _REVISION, versions, built, view.is_behind]
    key = hashlib.sha256(msgspec.json.encode(basis)).hexdigest()[:32]

    stored = view.folder.report_file
    page = stored.read_bytes() if stored.exists() else b""
    if key.encode() not in page:
        from citelake.report.page import render

        page = render(view, key, engine).encode()
    elif out == stored:
        return
    out.replace_bytes(page)
