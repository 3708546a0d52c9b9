"""The stage that merges records into works and links their references. See also `tables`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import msgspec

from citelake.console import counted, say, share, show_table, warn
from citelake.errors import UsageError
from citelake.graph import rules, tables
from citelake.matching.model import model_digest
from citelake.pipeline.dependencies import digest_of
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema.tables import MERGED_RECORDS, RECORDS
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.graph.history import LastBuild
    from citelake.graph.links import Links
    from citelake.graph.matches import Written
    from citelake.graph.update import Update
    from citelake.lake.folder import LakeFolder


_HISTORY = (tables.WORK_REDIRECTS, tables.CITATION_CHANGES)
_COMPARED = (RECORDS, tables.WORKS, tables.WORK_IDENTIFIERS, tables.CITATIONS, *_HISTORY)


class GraphSettings(Settings, frozen=True):
    exact_only: Annotated[bool, "link by identifier alone, with no fuzzy matching"] = False
    overrides: Annotated[
        Location | None, "a CSV file of links to force or forbid; the lake keeps a copy"
    ] = None
    keep_state: Annotated[
        bool, "keep what lets the next build be an update; it takes space", "--no-state"
    ] = True
    max_loss: Annotated[
        float, "stop rather than lose a larger share of the works or edges; 1 allows any loss"
    ] = 0.1

    @classmethod
    def _stored_names(cls) -> list[str]:
        """A loss is allowed for one run, and the limit changes no row."""
        return [name for name in super()._stored_names() if name != "max_loss"]

    def __post_init__(self) -> None:
        if not 0 <= self.max_loss <= 1:
            raise UsageError(f"max_loss is {self.max_loss:g}: give a share from 0 to 1, as in 0.2")
        # A mistake in the file should not wait for an ingest to end.
        if self.overrides:
            _read_overrides(self.overrides)


class VerdictCount(msgspec.Struct):
    status: str
    reason: str
    reference_count: int


class KeyCounts(msgspec.Struct):
    scheme: int
    block_limit: int
    overfull_count: int
    largest_overfull: int


class UpdateCounts(msgspec.Struct):
    number: int  # of updates since the last rebuild
    linked_count: int
    old_text_count: int
    rematched_text_count: int
    new_text_count: int
    gained_count: int
    lost_count: int


class GraphSummary(Summary, frozen=True):
    verdicts: list[VerdictCount]
    keys: KeyCounts | None  # None without fuzzy matching
    override_warnings: list[str]
    update: UpdateCounts | None = None
    rebuild_reason: str | None = None
    work_count: int | None = None
    edge_count: int | None = None
    build_number: int = 1
    changes_since: int = 1  # the build after which `citation_changes` lists every change

    def show(self) -> None:
        total = sum(one.reference_count for one in self.verdicts)
        verdicts = sorted(
            self.verdicts,
            key=lambda one: (rules.STATUSES.index(one.status), -one.reference_count, one.reason),
        )
        rows = [
            (one.status, one.reason, one.reference_count, share(one.reference_count, total))
            for one in verdicts
        ]
        header = ["status", "reason", "references", "share"]
        show_table("References by status and reason", header, rows)
        if self.work_count is not None and self.edge_count is not None:
            works, edges = counted(self.work_count, "work"), counted(self.edge_count, "citation")
            say(f"Graph: {works}, {counted(total, 'reference')}, {edges}")
        if not self.keys:
            say("With --exact-only, no identifier was compared with its reference's text.")
        elif self.keys.overfull_count:
            say(
                f"Overfull match keys, left out: {self.keys.overfull_count:,} (each shared by over "
                f"{self.keys.block_limit} works, the largest by {self.keys.largest_overfull:,})"
            )
        for warning in self.override_warnings:
            warn(f"overrides: {warning}")

    def show_work_done(self) -> None:
        if self.build_number > 1:
            say(f"This is build {self.build_number} of the graph.")
        if self.rebuild_reason:
            say(f"Rebuilt and not updated, because {self.rebuild_reason}.")
        if not (update := self.update):
            return
        say(
            f"Updated: {counted(update.linked_count, 'reference')} linked anew; "
            f"{counted(update.gained_count, 'edge')} gained and {update.lost_count:,} lost"
        )
        if self.keys:
            again, old = update.rematched_text_count, update.old_text_count
            say(
                f"Texts matched again: {again:,} of {old:,} ({again / max(old, 1):.1%}); "
                f"new texts: {update.new_text_count:,}"
            )


def build(run: StageRun[GraphSettings]) -> GraphSummary:
    from citelake.graph.history import LastBuild
    from citelake.graph.losses import LossError

    last = LastBuild(run.folder, run.workspace.store, STAGE.name, _COMPARED)
    if last.has_lost(tables.WORK_REDIRECTS):
        warn("the table work_redirects is missing or damaged, so older ids no longer resolve")
    try:
        return _build(run, last, *_build_numbers(last))
    except LossError:
        last.restore(STAGE.outputs)
        raise


def _build_numbers(last: LastBuild) -> tuple[int, int]:
    """Returns this build's number, and that of the build since which all changes are known."""
    edges = last.snapshots.get(tables.CITATIONS)
    if last.build is None:
        # Each build commits its edges once, so no number recurs even if the state file was lost.
        number = edges.version + 2 if edges else 1
        return number, number
    summary = STAGE.summary_of(last.build)
    number = summary.build_number + 1
    if last.has_lost(tables.CITATION_CHANGES):
        return number, summary.build_number if edges else number
    return number, summary.changes_since if edges else number


def _build(
    run: StageRun[GraphSettings], last: LastBuild, number: int, changes_since: int
) -> GraphSummary:
    from citelake.graph import update as updates
    from citelake.graph.index import count_overfull, write_index
    from citelake.graph.links import link_references
    from citelake.graph.losses import LossCheck
    from citelake.graph.matches import write_matches
    from citelake.graph.overrides import override_warnings, resolve_overrides
    from citelake.graph.redirects import write_redirects
    from citelake.graph.references import read_references
    from citelake.graph.venues import write_venues
    from citelake.graph.works.build import write_works
    from citelake.lists.overrides import parse_overrides
    from citelake.matching.keys import KEY_SCHEME, MAX_BLOCK

    workspace, file, keeps_state = run.workspace, run.folder.overrides_file, run.settings.keep_state
    store, scratch = workspace.store, workspace.scratch
    listed = parse_overrides(file.read_bytes(), str(file)) if file.exists() else []
    records = write_works(run)
    write_redirects(run, last, number)
    LossCheck(run, last).check_works()
    index = write_index(run, run.settings.exact_only)
    write_venues(store, scratch)
    overrides = resolve_overrides(listed, index, store.read(tables.WORK_REDIRECTS))

    chosen = scratch.materialize(updates.list_bibliographies(records, index.works))
    update, rebuild_reason = None, _rebuild_reason(run)
    if run.previous and not rebuild_reason:
        verdicts = STAGE.summary_of(run.previous).verdicts
        had_overrides = any(one.reason == rules.OVERRIDE for one in verdicts)
        ruled = updates.overridden_works(store, run.previous, overrides, had_overrides)
        if update := updates.plan_update(workspace, run.previous, chosen, index, ruled):
            chosen = update.chosen
        else:
            rebuild_reason = "too many records have changed for an update to pay"

    step("Reading the references")
    with_texts = index.texts is not None or bool(overrides.by_citing_id)
    references = read_references(scratch, run.snapshot(RECORDS), chosen, with_texts=with_texts)
    links = link_references(references, index, scratch)

    step("Writing the matches and citations")
    written = write_matches(run, links, overrides, update, last, number)
    if not update:
        updates.replace_text_keys(store, links.text_keys if keeps_state else None)

    keys = None
    if index.texts is not None:
        keys = KeyCounts(KEY_SCHEME, MAX_BLOCK, *count_overfull(store.read(tables.WORK_KEYS)))
    return GraphSummary(
        verdicts=[VerdictCount(*key, count) for key, count in sorted(written.verdicts.items())],
        keys=keys,
        override_warnings=override_warnings(written.overrides, overrides),
        update=_finish_update(run, update, links, written) if update else None,
        rebuild_reason=rebuild_reason,
        work_count=run.folder.latest(tables.WORKS).row_count(),
        edge_count=run.folder.latest(tables.CITATIONS).row_count(),
        build_number=number,
        changes_since=changes_since,
    )


def _rebuild_reason(run: StageRun[GraphSettings]) -> str | None:
    """Says why an update cannot go on from the last build, if that needs saying."""
    from citelake.matching.keys import KEY_SCHEME

    if run.previous is None:
        return run.why_no_previous
    settings, summary = STAGE.settings_of(run.previous), STAGE.summary_of(run.previous)
    if not run.settings.keep_state:
        return "no state is kept"
    if not settings.keep_state:
        return "the last build kept no state"
    if settings.exact_only != run.settings.exact_only:
        return "--exact-only has changed"
    if summary.keys and summary.keys.scheme != KEY_SCHEME:
        return "the matcher's keys have changed"
    return None


def _finish_update(run: StageRun, update: Update, links: Links, written: Written) -> UpdateCounts:
    """Stores the keys of new texts, and counts what the update did."""
    from citelake.graph.update import add_text_keys

    last = STAGE.summary_of(update.previous).update
    number = last.number + 1 if last else 1
    matched_count = new_count = 0
    if keys := links.text_keys:
        matched_count, new_count = keys.row_count, add_text_keys(run, update, keys, number)
    return UpdateCounts(
        number=number,
        linked_count=links.references.row_count,
        old_text_count=run.folder.built(tables.TEXT_KEYS, update.previous).row_count(),
        rematched_text_count=matched_count - new_count,
        new_text_count=new_count,
        gained_count=written.changes[tables.GAINED],
        lost_count=written.changes[tables.LOST],
    )


def _keep_overrides(folder: LakeFolder, settings: GraphSettings) -> GraphSettings:
    """Copies new overrides into the lake, and backs up a file that was edited there."""
    file, state = folder.overrides_file, folder.state
    if not settings.overrides:
        if file.exists():
            _read_overrides(file)  # a mistake shows before Spark starts
        return settings
    content = _read_overrides(settings.overrides)
    old = file.read_bytes() if file.exists() else content
    if old != content and (digest := digest_of(old)) != state.overrides_digest:
        (file.parent / f"overrides-{digest[:8]}.csv").replace_bytes(old)
        step(f"Keeping the lake's edited overrides as overrides-{digest[:8]}.csv")
    file.replace_bytes(content)
    state.overrides_digest = digest_of(content)
    folder.save_state()
    return settings


def _read_overrides(file: Location) -> bytes:
    """Checks an overrides file, and returns its content."""
    from citelake.lists.overrides import parse_overrides

    if not file.is_file():
        raise UsageError(f"no overrides file at {file}: check the path")
    content = file.read_bytes()
    parse_overrides(content, str(file))
    return content


STAGE: Stage[GraphSettings, GraphSummary] = Stage(
    name="graph",
    help="merge records into works, and link their references into citations",
    revision=f"9, with the model {model_digest()}",
    inputs=(RECORDS, MERGED_RECORDS),
    input_files=lambda folder: [folder.overrides_file],
    outputs=(
        *(tables.WORKS, tables.WORK_IDENTIFIERS, tables.MATCHES),
        *(tables.CITATIONS, tables.CITED_BY, tables.WORK_KEYS, tables.WORK_NOTICES),
        *(tables.REFERENCE_LINKS, tables.TEXT_KEYS, tables.VENUES, *_HISTORY),
    ),
    settings=GraphSettings,
    summary=GraphSummary,
    job=build,
    prepare=_keep_overrides,
)
