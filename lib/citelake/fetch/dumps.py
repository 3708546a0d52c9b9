"""Keeps a copy of a source's whole dump in the lake, and downloads only what has changed."""

import shutil
from functools import partial
from itertools import chain
from multiprocessing.pool import ThreadPool

from rich.filesize import decimal

from citelake.clock import now
from citelake.console import counted, note
from citelake.errors import CitelakeError, UsageError
from citelake.fetch.coverage import DUMP, Coverage, Fetched
from citelake.fetch.download import Downloader, digest_of
from citelake.fetch.releases import DUMPS, DumpFile, Release
from citelake.fetch.selection import Selection
from citelake.fetch.servers import Server
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.storage.listed_files import files_below, remove_files
from citelake.web.client import Client
from citelake.web.failures import FetchError

MAX_UNASKED_BYTES = 10 * 10**9
_LOCAL_CONNECTIONS = 8
# A release that changes during the download is taken again, so often in all.
_ROUNDS = 3


class NeedsConsent(UsageError):
    def __init__(self, plan: str) -> None:
        super().__init__(f"{plan}: to start it, add --yes, or in a config `yes = true`")
        self.plan = plan


class DumpCopy:
    def __init__(self, runner: Runner, client: Client, selection: Selection) -> None:
        self._runner, self._client, self._selection = runner, client, selection
        self._dump = DUMPS[selection.source]
        self._server = Server.of(self._dump.variable)
        self._folder = runner.folder.fetched_folder / selection.source / DUMP
        self._markers = runner.folder.fetch_progress_folder / selection.source
        self._downloader = Downloader(self._server, client.policy, self._folder, self._markers)
        self._coverage = Coverage(runner.folder, selection, DUMP)
        last = self._coverage.last(DUMP)
        self._earlier = last.release if last else None  # the last one that was ingested whole

    def fetch(self) -> Fetched:
        started_at, release = now(), self._current()
        for _ in range(_ROUNDS):
            problems = self._download(self._lacking(release))
            taken, release = release, self._current()
            if release == taken:
                break
            note(f"{self._server.name}'s release has changed meanwhile.")
        else:
            problems = [f"{self._server.name} is publishing a release: run the command again later"]

        replaces = bool(self._earlier and self._dump.replaces(self._earlier, release.name))
        row = self._coverage.row(DUMP, started_at, next(iter(problems), None))
        row.release = self._earlier if problems else release.name
        if problems:
            # Part of a new edition must not stand in for the whole of the last one.
            is_ingested = not replaces and any(files_below(self._folder))
            return Fetched([self._folder] if is_ingested else [], [row], problems)
        paths = [self._folder / file.name for file in release.files] if replaces else [self._folder]
        return Fetched(paths, [row], [], replaces, partial(self._remove_outdated, release))

    def _current(self) -> Release:
        try:
            release = self._dump.current(self._client, self._server)
            if release.name < (self._earlier or ""):
                raise FetchError(f"it offers {release.name}, and the lake has {self._earlier}")
            return release
        except FetchError as error:
            raise CitelakeError(f"{self._server.name} failed ({error}): try again later") from None

    def _lacking(self, release: Release) -> list[DumpFile]:
        present, markers = self._present(), self._marker_names()
        own = {name.partition("-")[0] for name in markers}
        lacking = []
        for file in release.files:
            if file.name in present and digest_of(file.name) not in own:
                raise UsageError(f"citelake did not download {self._folder / file.name}: move it")
            is_current = self._downloader.marker(file).name in markers
            if not (file.name in present and (is_current or self._is_settled(file.name))):
                lacking.append(file)
        return lacking

    def _download(self, files: list[DumpFile]) -> list[str]:
        if not files:
            note(f"The lake has all files of {self._server.name}'s current release.")
            return []
        self._announce(files)
        if self._runner.engine.has_executors():
            return self._download_in_tasks(files)
        problems = []
        # Unlike an executor's, these threads do not keep an interrupted program from ending.
        with ThreadPool(min(self._dump.max_connections, _LOCAL_CONNECTIONS)) as pool:
            for done, problem in enumerate(pool.imap(self._downloader.download, files), 1):
                step(f"Downloaded {done:,} of {counted(len(files), 'file')}")
                problems += [problem] if problem else []
        return problems

    def _download_in_tasks(self, files: list[DumpFile]) -> list[str]:
        from citelake.engine.tasks import balance, run_tasks

        download = self._downloader.download
        groups = balance(files, lambda file: file.size or 1, self._dump.max_connections)
        with self._runner.workspace({"job": "fetch"}, 0) as workspace:
            step(f"Downloading {counted(len(files), 'file')}")
            problems = run_tasks(workspace.spark, groups, lambda group: list(map(download, group)))
            return list(filter(None, chain(*problems)))

    def _announce(self, files: list[DumpFile]) -> None:
        root, size = self._runner.folder.root, sum(file.size or 0 for file in files)
        free = shutil.disk_usage(root.path).free if root.is_local else None
        bound = "at least " if any(file.size is None for file in files) else ""
        plan = f"{counted(len(files), 'file')} of {bound}{decimal(size)} from {self._server.name}"
        space = "" if free is None else f", and {decimal(free)} are free"
        if free is not None and size > free:
            raise UsageError(f"the download has {plan}{space}: name a lake on a larger disk")
        if size > MAX_UNASKED_BYTES and not self._selection.yes:
            raise NeedsConsent(f"the download has {plan}{space}")
        note(f"Downloading {plan}{space}.")

    def _remove_outdated(self, release: Release) -> None:
        """Removes the files that the release no longer has, if citelake downloaded them."""
        markers = self._marker_names()
        own = {name.partition("-")[0] for name in markers}
        listed = {file.name for file in release.files}
        folders = {name.rpartition("/")[0] for name in listed}
        # A settled partition keeps its files, even if the release has cut it into others.
        present = self._present()
        older = filter(self._is_settled, present)
        kept = {one for one in older if one.rpartition("/")[0] in folders}
        gone = [name for name in present - listed - kept if digest_of(name) in own]
        remove_files(self._folder / name for name in gone)

        needed = {self._downloader.marker(file).name for file in release.files}
        settled = set(map(digest_of, kept))
        outdated = [one for one in markers - needed if one.partition("-")[0] not in settled]
        remove_files(self._markers / name for name in outdated)

    def _is_settled(self, name: str) -> bool:
        return bool(self._earlier and self._dump.is_settled(self._earlier, name))

    def _present(self) -> set[str]:
        return {file.path.removeprefix(f"{self._folder}/") for file in files_below(self._folder)}

    def _marker_names(self) -> set[str]:
        return {file.location.name for file in files_below(self._markers)}
