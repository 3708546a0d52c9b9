"""Writes shards' manifests as JSON lines, only if they differ, so that mtime means a change."""

import filecmp
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from citelake.papers.corpus import SHARD_NAMES
from citelake.storage.location import Location

_LINES_PER_WRITE = 1000


class _Unchanged(Exception):
    pass


@dataclass
class ManifestWriter:
    """Writes the manifests of one run, and counts the outcomes."""

    written_count: int = 0
    unchanged_count: int = 0
    paper_count: int = 0
    problems: list[str] = field(default_factory=list)

    def write(self, manifest: Path, entries: Iterator[msgspec.Struct]) -> None:
        """Writes one manifest. An unreadable shard keeps its old one, and stops no other."""
        try:
            with Location.of(manifest).replacing() as draft:
                while block := list(islice(entries, _LINES_PER_WRITE)):
                    draft.write(self._encode(block))
                draft.flush()
                if manifest.exists() and filecmp.cmp(draft.name, manifest, shallow=False):
                    raise _Unchanged
            self.written_count += 1
        except _Unchanged:
            self.unchanged_count += 1
        except OSError as error:
            self.problems.append(f"{manifest} was not written: {error}")

    def drop_others(self, folder: Path, shards: Collection[str]) -> None:
        """Deletes the manifests of shards that have gone, and no file of another name."""
        for manifest in folder.glob("*.jsonl"):
            if manifest.stem not in shards and SHARD_NAMES[folder.name].fullmatch(manifest.stem):
                manifest.unlink()

    def _encode(self, block: list[msgspec.Struct]) -> bytes:
        with suppress(UnicodeError):
            lines = msgspec.json.Encoder().encode_lines(block)
            self.paper_count += len(block)
            return lines
        if len(block) > 1:
            return b"".join(self._encode([entry]) for entry in block)
        self.problems.append(f"a file's name is not UTF-8: rename it ({block[0]!a})")
        return b""
