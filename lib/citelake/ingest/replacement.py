"""The batches of an `ingest --replace` that are read but not committed, for a rerun to resume."""

from contextlib import suppress

import msgspec

from citelake.lake.data_files import DataFile
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import READER_REVISION, IngestLog, Kind
from citelake.schema.tables import INGEST_LOG
from citelake.storage.location import Location


class _Progress(msgspec.Struct):
    source: str
    ingest_number: int
    reader_revision: int
    files: list[DataFile]


class Replacement:
    def __init__(self, folder: LakeFolder, source: str) -> None:
        """Takes over what a killed call left, if the log has not changed since."""
        self._folder = folder
        self._progress = _Progress(
            source, IngestLog(folder).next_ingest_number(), READER_REVISION, []
        )
        with suppress(FileNotFoundError, msgspec.DecodeError):
            left = msgspec.json.decode(folder.replacement_file.read_bytes(), type=_Progress)
            is_same_call = msgspec.structs.replace(left, files=[]) == self._progress
            if is_same_call and all(self._location(file).exists() for file in left.files):
                self._progress = left

    @property
    def ingest_number(self) -> int:
        return self._progress.ingest_number

    @property
    def files(self) -> list[DataFile]:
        return self._progress.files

    def locations(self, kind: Kind) -> list[Location]:
        return [self._location(file) for file in self.files if file.partition["kind"] == kind]

    def add(self, files: list[DataFile]) -> None:
        self.files.extend(files)
        self._folder.replacement_file.replace_bytes(msgspec.json.encode(self._progress))

    def discard(self) -> None:
        self._folder.replacement_file.remove_file()
        while self.files:
            self._location(self.files.pop()).remove_file()

    def _location(self, file: DataFile) -> Location:
        return self._folder.root / INGEST_LOG.name / file.path
