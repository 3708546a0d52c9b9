"""An update gives the rows of a rebuild, and says when it cannot be one."""

import os
import shutil
from copy import deepcopy
from random import Random

import pytest

from citelake.engine.choice import Engine
from citelake.graph.stage import STAGE
from citelake.graph.tables import CITATION_CHANGES, MATCHES, TEXT_KEYS, WORKS
from citelake.lake.folder import LakeFolder
from citelake.runs import running
from citelake.schema.tables import RECORDS
from citelake.stages import STAGES
from citelake.storage.location import Location
from tests.graph.corpus import CHANGES, Corpus
from tests.helpers import crossref_work, read_table, rows_of, write_config, write_lines

SEEDS = range(int(os.environ.get("CITELAKE_UPDATE_SEEDS", "1")))
CHANGES_PER_STEP = 6
CITING = [
    crossref_work(
        name, reference=[{"DOI": "10.5555/a"}, {"unstructured": "Wren W. A title. 1950."}]
    )
    for name in "abc"
]


@pytest.fixture
def run(spark, cli, tmp_path):
    def run_on_lake(*arguments):
        outcome = cli(*arguments, "--lake", tmp_path / "lake")
        assert outcome.code == 0, outcome.err
        return outcome.out

    return run_on_lake


@pytest.fixture(scope="module")
def first_build(spark, cli, tmp_path_factory):
    corpus = Corpus(tmp_path_factory.mktemp("first"), Random(0))
    for command in [*corpus.write(), ["graph"]]:
        assert cli(*command, "--lake", corpus.folder / "lake").code == 0
    return corpus


@pytest.fixture
def corpus(first_build, tmp_path):
    """A corpus whose lake has a graph."""
    shutil.copytree(first_build.folder / "lake", tmp_path / "lake")
    corpus = deepcopy(first_build)
    corpus.folder = tmp_path
    return corpus


def ingest(corpus, run):
    for command in corpus.write():
        run(*command)


def summary_of(lake):
    return STAGE.summary_of(LakeFolder(Location.parse(lake)).require_build("graph"))


def stored_rows(lake, table):
    """In the order of the files, so that a table that is not sorted differs."""
    snapshot = LakeFolder(Location.parse(lake)).latest(table)
    if not table.sort_by:
        # Of a record that was only restamped, a rebuild has the newest version.
        columns = ", ".join(name for name in table.column_names if name != "version")
        return sorted(map(repr, read_table(lake, table.name, columns)))
    files = [snapshot.open(file).read().to_pylist() for file in snapshot.data_files()]
    files.sort(key=lambda rows: [rows[0][name] or 0 for name in table.sort_by[:2]])
    return [row for rows in files for row in rows]


def assert_same_as_rebuild(lake, stages=(STAGE,)):
    copy = shutil.copytree(lake, lake.with_name("rebuilt"))
    with running(LakeFolder(Location.parse(copy)), Engine(), rebuild=stages) as runner:
        runner.build(STAGE)
    for table in {RECORDS, *STAGE.outputs} - {TEXT_KEYS, CITATION_CHANGES}:
        assert stored_rows(lake, table) == stored_rows(copy, table), table.name
    # An update leaves the keys of texts that have gone.
    assert {*stored_rows(copy, TEXT_KEYS)} <= {*stored_rows(lake, TEXT_KEYS)}
    for name in ("verdicts", "keys", "override_warnings"):
        assert getattr(summary_of(lake), name) == getattr(summary_of(copy), name)
    shutil.rmtree(copy)


@pytest.mark.embedded_only
@pytest.mark.parametrize("seed", SEEDS)
def test_random_changes_give_the_rows_of_a_rebuild(run, tmp_path, seed):
    random, lake = Random(seed), tmp_path / "lake"
    corpus = Corpus(tmp_path, random)
    corpus.add_override()
    ingest(corpus, run)
    flags = ["--exact-only"] if seed % 5 == 4 else []
    run("graph", "--overrides", corpus.write_overrides(), *flags)

    changes, given_out = random.sample(CHANGES, len(CHANGES)), set()
    for start in range(0, len(changes), CHANGES_PER_STEP):
        edges = set(rows_of(lake, "citations", "citing_id, cited_id"))
        given_out.update(rows_of(lake, "works", "work_id"))
        for change in changes[start : start + CHANGES_PER_STEP]:
            getattr(corpus, change)()
        ingest(corpus, run)
        out = run("graph", "--overrides", corpus.write_overrides(), *flags)

        assert_same_as_rebuild(lake, list(STAGES))
        if "Already up to date: graph" in out:  # the changes had no effect
            continue
        update, now = (
            summary_of(lake).update,
            set(rows_of(lake, "citations", "citing_id, cited_id")),
        )
        assert (update.gained_count, update.lost_count) == (len(now - edges), len(edges - now))
        changed = rows_of(lake, "citation_changes", "build, change, citing_id, cited_id")
        assert {row[1:] for row in changed if row[0] == summary_of(lake).build_number} == {
            *(("gained", *edge) for edge in now - edges),
            *(("lost", *edge) for edge in edges - now),
        }
        current = {*rows_of(lake, "works", "work_id")}
        assert {*rows_of(lake, "work_redirects", "old_id")} == given_out - current
        assert {*rows_of(lake, "work_redirects", "new_id")} <= {*current, (None,)}


@pytest.mark.both_engines
def test_an_update_across_many_parts(run, tmp_path, monkeypatch):
    monkeypatch.setattr("citelake.graph.matches._REFERENCES_PER_RANGE", 80)
    monkeypatch.setattr("citelake.graph.references._BYTES_PER_PART", 10_000)
    monkeypatch.setattr("citelake.graph.links.TEXTS_PER_PART", 100)
    monkeypatch.setattr("citelake.engine.blocks._MAX_DIRECT_FILES", 0)
    monkeypatch.setattr("citelake.graph.update._UPDATES_PER_CLEANING", 1)
    corpus = Corpus(tmp_path, Random(0))
    ingest(corpus, run)
    run("graph")
    for change in ("add_work", "delete_work", "toggle_overfull_key", "change_bibliography"):
        getattr(corpus, change)()
    ingest(corpus, run)

    assert "Texts matched again" in run("graph")
    lake = tmp_path / "lake"
    assert len(LakeFolder(Location.parse(lake)).latest(MATCHES).files) > 2
    used = set(rows_of(lake, "reference_links", "text_digest")) - {(None,)}
    assert rows_of(lake, "text_keys", "text_digest") == sorted(used, key=repr)
    monkeypatch.undo()
    assert_same_as_rebuild(lake)


def test_an_unrelated_work_links_only_its_own_references(corpus, run):
    cited = corpus.works[0]["DOI"]
    references = [{"DOI": cited}, {"unstructured": "Wren W. A field guide to nothing. 1950."}]
    corpus.crossref["10.5555/z"] = {
        "DOI": "10.5555/z",
        "title": ["Zebras"],
        "reference": references,
    }
    corpus.restamp()
    ingest(corpus, run)

    out = run("graph")
    assert "Updated: 2 references linked anew; 1 edge gained and 0 lost" in out
    assert "Texts matched again: 0 of " in out
    assert "new texts: 1" in out


def test_a_killed_update_leaves_the_last_build_and_is_done_again(
    corpus, run, tmp_path, monkeypatch
):
    lake = tmp_path / "lake"
    before = LakeFolder(Location.parse(lake)).state.last_build("graph")
    corpus.add_work()
    ingest(corpus, run)
    # By then every table has been committed.
    monkeypatch.setattr("citelake.lake.state.State.add_build", lambda *_: 1 / 0)
    with (
        pytest.raises(ZeroDivisionError),
        running(LakeFolder(Location.parse(lake)), Engine()) as runner,
    ):
        runner.build(STAGE)
    monkeypatch.undo()

    run("compact")
    folder = LakeFolder(Location.parse(lake))
    assert folder.state.last_build("graph") == before
    assert folder.built(WORKS, before).row_count() == folder.latest(WORKS).row_count() - 1
    assert "Updated: " in run("graph")
    assert_same_as_rebuild(lake)


def test_what_forces_a_rebuild_is_named(run, tmp_path, monkeypatch):
    def reason(*flags):
        out = run("graph", *flags)
        return out.partition("Rebuilt and not updated, because ")[2].partition(".")[0]

    def add(*works):
        run("ingest", "crossref", write_lines(tmp_path / f"{len(works)}.jsonl", works))

    lake = tmp_path / "lake"
    add(*CITING)
    assert reason("--exact-only", "--no-state") == ""
    assert read_table(lake, "reference_links") == read_table(lake, "text_keys") == []
    assert reason("--exact-only") == "the last build kept no state"
    assert reason() == "--exact-only has changed"
    add(crossref_work("z"))
    monkeypatch.setattr("citelake.matching.keys.KEY_SCHEME", 99)
    assert reason() == "the matcher's keys have changed"
    monkeypatch.undo()

    shutil.rmtree(lake / "text_keys")
    assert reason("--exact-only") == "a table of the last build is missing"
    later = {"publisher": "Another Press", "indexed": {"date-time": "2021-01-01T00:00:00Z"}}
    add(*(work | later for work in CITING[:2]))
    assert reason("--exact-only") == "too many records have changed for an update to pay"
    monkeypatch.setitem(vars(STAGE), "revision", "later")
    assert reason("--exact-only").startswith("another version of citelake")


def test_a_config_can_decline_the_state(run, tmp_path):
    sources = {"crossref": [write_lines(tmp_path / "works.jsonl", CITING)]}
    run("run", write_config(tmp_path / "run.toml", sources, keep_state=False, stages=[]))
    assert read_table(tmp_path / "lake", "matches")
    assert read_table(tmp_path / "lake", "reference_links") == []
