import gzip
import io
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from citelake.errors import UsageError
from citelake.overlap.counts import BLOCKS, ListPlan, count_blocks, pack_dois, pack_list
from citelake.overlap.lists import gather_lists
from citelake.overlap.stage import tabulate
from citelake.overlap.tally import Tally
from citelake.storage.listed_files import list_files
from citelake.storage.location import Location
from tests.benchmarks import doi_lists
from tests.helpers import rows_of


def count(batches):
    shuffled = pa.Table.from_batches(batches, BLOCKS).sort_by("bucket")
    return count_blocks(iter(shuffled.to_batches()))


DOIS = st.text("ab/ä", min_size=1, max_size=40).map("10.1234/{}".format)


@given(st.lists(st.lists(DOIS, max_size=30), min_size=1, max_size=4), st.integers(1, 9))
def test_blocks_count_as_sets_do(lists, bucket_count):
    tally = count(
        batch
        for source, dois in enumerate(lists)
        for batch in pack_dois([pa.array(dois, pa.string())], source, bucket_count)
    )
    masks = [
        sum(1 << source for source, dois in enumerate(lists) if doi in dois)
        for doi in set().union(*lists)
    ]
    assert tally.dois_by_mask == Counter(masks)
    assert tally.records_by_source == {at: len(dois) for at, dois in enumerate(lists) if dois}


def test_the_tables_follow_from_the_masks():
    tally = Tally(Counter({0b001: 5, 0b011: 3, 0b111: 1}), Counter({0: 12, 1: 4, 2: 1}))
    overlap = tabulate(["a", "b", "c"], tally)
    assert [astuple(row) for row in overlap.sources + overlap.pairs + overlap.regions] == [
        *[("a", 12, 9, 5), ("b", 4, 4, 0), ("c", 1, 1, 0)],
        *[("a", "b", 4, 5, 0), ("a", "c", 1, 8, 0), ("b", "c", 1, 3, 0)],
        *[(["a"], 5), (["a", "b"], 3), (["a", "b", "c"], 1)],
    ]


def tally_against_clean(tmp_path, content):
    (tmp_path / "clean").write_bytes(b"10.1234/a\n10.1234/b;2-x\n")
    (tmp_path / "saved").write_bytes(content)
    lists = gather_lists([(name, Location.parse(tmp_path / name)) for name in ("clean", "saved")])
    plans = [ListPlan(source, one.files, 3) for source, one in enumerate(lists)]
    return count(batch for plan in plans for batch in pack_list(plan))


SAVED = {
    "no last line break": b"10.1234/a\n10.1234/b;2-x",
    "Windows": b"\xef\xbb\xbf10.1234/a\r\n10.1234/b;2-x\r\n",
    "old Mac": b"10.1234/a\r10.1234/b;2-x\r",
    "header, blanks and padding": b"DOI\n\n 10.1234/A \n  \n10.1234/B;2-X\t\n",
    "quoted": b'"doi"\n"10.1234/a"\n"10.1234/b;2-x"\n',
    "as links": b"https://doi.org/10.1234/a\ndoi: 10.1234/b;2-x\n",
    "a table": b'title,DOI\n"Seeds, soil",10.1234/A\nRain,https://doi.org/10.1234/b;2-x\n',
    "a gzipped table": gzip.compress(b"doi\tyear\n10.1234/a\t2020\n10.1234/b;2-x\t\n", mtime=0),
    "a table in UTF-16": "TI\tDI\nA\t10.1234/a\nB\t10.1234/b;2-x\n".encode("utf-16"),
    "RIS": b"TY  - JOUR\nDO  - 10.1234/a\nER  - \nTY  - JOUR\nL3  - 10.1234/b;2-x\nER  - \n",
    "gzip": gzip.compress(b"10.1234/a\n10.1234/b;2-x\n", mtime=0),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_list_as_people_save_it(tmp_path, content):
    assert tally_against_clean(tmp_path, content) == Tally({0b11: 2}, {0: 2, 1: 2})


def test_lines_without_a_doi_are_counted(tmp_path):
    tally = tally_against_clean(tmp_path, b"My DOIs\n10.1234/a\n10.1234/\xff\n")
    assert (tally.skipped_by_source, tally.skipped_examples) == ({1: 2}, {1: "My DOIs"})


def test_rows_without_a_doi_are_counted_however_many_come_first(tmp_path):
    tally = tally_against_clean(tmp_path, b"title,doi\n" + b"Seeds,\n" * 5000 + b"Soil,10.1234/a\n")
    assert tally == Tally({0b11: 1, 0b01: 1}, {0: 2, 1: 1}, {1: 5000}, {1: "a row: Seeds"})


def test_a_remote_table_is_read_from_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(Location, "open", lambda self: io.BytesIO(b"doi,year\n10.1234/a,2020\n"))
    (tmp_path / "a.csv").write_text("not what the store has")
    [listed] = list_files(Location.parse(tmp_path / "a.csv"))
    monkeypatch.setattr(Location, "is_local", False)
    assert count(pack_list(ListPlan(0, [listed], 1))) == Tally({1: 1}, {0: 1})


@pytest.mark.parametrize(
    "cut", [lambda text: gzip.compress(text)[:-30], lambda text: text * 9 + bytes(5000)]
)
def test_a_truncated_list_is_named(tmp_path, cut):
    content = b"".join(b"10.1234/%d\n" % number for number in range(999))
    (problem,) = tally_against_clean(tmp_path, cut(content)).problems
    assert "saved is truncated" in problem


REFUSED = {
    "columns": (b"10.1234/a,2020\n", "it has columns"),
    "no DOI column": (b"title,see also\nSeeds,10.1234/a\n", "it has columns"),
    "trailing separators": (b"10.1234/a;;\n10.1234/b;;\n", "it has columns"),
    "columns with spaces": (b"10.1234/a 2020\n", "it has columns"),
    "UTF-16": ("10.1234/a\n".encode("utf-16"), "UTF-16"),
    "a table in Latin-1": ("doi,author\n10.1234/a,Möwe\n".encode("latin-1"), "not UTF-8"),
    "something else": (b"12345\n67890\n", "no DOI"),
    "empty": (b"", "no DOI"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_no_list_is_refused(tmp_path, content, cause):
    with pytest.raises(UsageError, match=cause):
        tally_against_clean(tmp_path, content)


def test_the_regions_give_the_published_figures():
    by_source, by_pair, union = doi_lists.expected_overlap(divisor=1)
    assert union == 235_399_926
    for row in doi_lists.read_figures("sources"):
        assert by_source[row["source"]] == (int(row["rows"]), int(row["dois"]), int(row["unique"]))
    for row in doi_lists.read_figures("pairs"):
        published = int(row["both"]), int(row["only_a"]), int(row["only_b"])
        assert by_pair[row["a"], row["b"]] == published


@pytest.mark.both_engines
def test_lists_give_the_overlap_that_they_were_built_with(spark, cli, tmp_path):
    folders = doi_lists.write_lists(tmp_path, divisor=2000)
    lists = [f"--list={name}={folder}" for name, folder in folders.items()]
    outcome = cli("overlap", *lists, "--out", tmp_path / "out", "--lake", tmp_path / "lake")

    by_source, by_pair, union = doi_lists.expected_overlap(divisor=2000)
    sources, pairs, regions = (
        rows_of(tmp_path / "out", f"overlap_{name}", "*")
        for name in ("sources", "pairs", "regions")
    )
    assert outcome.code == 0
    assert {row[0]: row[1:] for row in sources} == by_source
    assert {row[:2]: row[2:] for row in pairs} == by_pair
    assert {tuple(names): size for names, size in regions} == doi_lists.region_sizes(2000)
    assert f"Union: {union:,} DOIs" in outcome.out
    assert not (tmp_path / "lake").exists()
