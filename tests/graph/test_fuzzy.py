import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from citelake.graph.fuzzy import match_fuzzily
from citelake.matching.keys import MAX_BLOCK
from citelake.matching.search import MemoryIndex, match_references
from tests.graph.indexes import index_of
from tests.matching.tables import people, references_table, works_table
from tools.labelled import read_labelled_set

VERDICT = ["work_id", "status", "reason", "score"]


@pytest.fixture
def frame(spark, tmp_path):
    def read(table, name):
        pq.write_table(table, tmp_path / f"{name}.parquet")
        return spark.read.parquet(str(tmp_path / f"{name}.parquet"))

    return read


def match_in_spark(references, works, frame, scratch):
    numbered = references.append_column("place", pa.array(range(references.num_rows)))
    index = index_of(works, scratch).texts
    matches = match_fuzzily(frame(numbered, "references"), index, scratch)
    keys = pq.read_table([file.location.path for file in index.keys])
    assert matches.columns == ["place", *VERDICT]
    return [tuple(row)[1:] for row in sorted(matches.collect(), key=lambda row: row.place)], keys


def match_in_memory(references, works):
    verdicts = match_references(references, MemoryIndex(works)).select(VERDICT)
    return [tuple(row.values()) for row in verdicts.to_pylist()]


@pytest.mark.both_engines
def test_every_reference_gets_a_row_and_overfull_keys_are_reported(frame, scratch):
    moss = {
        "title": "Growth rings of imaginary mosses on north walls",
        "authors": people("Testwell, Ada"),
        "year": 2011,
    }
    editorials = {f"editorial-{n}": {"title": "Editorial"} for n in range(MAX_BLOCK + 1)}
    works = works_table({"moss": moss, "bare": {}, **editorials})
    cited = "Testwell A (2011) Growth rings of imaginary mosses on north walls."
    references = references_table([cited, {}, "Nothing like it at all", cited, moss])

    verdicts, keys = match_in_spark(references, works, frame, scratch)

    assert [verdict[:3] for verdict in verdicts] == [
        ("moss", "strong", "title_author"),
        (None, "unmatched", "too_little_text"),
        (None, "unmatched", "no_candidate"),
        ("moss", "strong", "title_author"),
        ("moss", "strong", "title_author"),
    ]
    assert verdicts == match_in_memory(references, works)
    assert keys["work_count"].filter(keys["work_number"].is_null()).to_pylist() == [MAX_BLOCK + 1]


def test_spark_and_memory_agree_on_real_references(samples, frame, scratch, monkeypatch):
    monkeypatch.setattr("citelake.graph.fuzzy.TEXTS_PER_PART", 1000)
    monkeypatch.setattr("citelake.graph.candidates._VOTE_BYTES_PER_PASS", 20_000)
    labelled = read_labelled_set(samples / "matching" / "econ")
    references = labelled.references.drop_columns("id")
    verdicts, _ = match_in_spark(references, labelled.works, frame, scratch)
    assert verdicts == match_in_memory(references, labelled.works)
