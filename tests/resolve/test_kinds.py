"""Notes on errata, repeated authors, revised working papers and wrong DOIs."""

import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citelake import Pipeline
from citelake.graph.rules import identifiers_in
from citelake.matching.ibid import MAY_REPEAT, completed
from citelake.resolve import match
from citelake.schema.record import Author, Reference
from tests.helpers import read_table, write_lines

TIDES = "Tidal mixing and the residence time of coastal lagoons"
CITATION = "J Coast Stud. 2011 Mar;12(3):345-60."
CREEKS = "Salt marsh creeks after a decade of winter storms"


def article(name, title, family, year, volume, page):
    place = {"container": "Journal of Coastal Studies", "volume": volume, "first_page": page}
    named = {"id": name, "doi": f"10.5555/{name}", "type": "journal-article", "title": title}
    return named | {"authors": [{"family": family}], "year": year} | place


WORKS = [
    article("tides", TIDES, "Alder", 2011, "12", "345"),
    article("erratum", f"Erratum: {TIDES}", "Alder", 2012, "13", "88"),
    article("mud", "On mud", "Alder", 2014, "15", "201"),
    article("creeks", CREEKS, "Birch", 2009, "10", "77"),
    article("reeds", "Reed beds", "Alder", 2016, None, None) | {"type": "book", "container": None},
    article("w4711", "Harbour dues and the growth of ports", "Cedar", 2003, None, None)
    | {"type": "report", "container": None},
]
# One list, each reference with the status and the work that `match` gives it.
REFERENCES = [
    (f"Alder A. {TIDES}. {CITATION} Erratum in: J Coast Stud. 2012;13:88.", "strong", "tides"),
    ("Ibid., pp. 350-352.", "strong", "tides"),
    ("———. 2014. “On mud.” Journal of Coastal Studies 15: 201–9.", "strong", "mud"),
    ("---. 2016. Reed Beds. London: Heron Press.", "strong", "reeds"),
    ("A. Alder, J. Coast. Stud. 12, 345 (2011) [Erratum-ibid. 13, 88 (2012)]", "strong", "tides"),
    ("B. Birch, ibid. 10, 77 (2009)", "strong", "creeks"),
    (
        f"Alder A. Erratum: {TIDES}. J Coast Stud. 2012;13:88. Erratum for: {CITATION}",
        "strong",
        "erratum",
    ),
    (
        f"Alder A. {TIDES} [published correction appears in J Coast Stud. 2012;13(1):88. "
        f"doi: 10.5555/erratum]. {CITATION} doi:10.5555/tides",
        "exact",
        "tides",
    ),
    (
        "Cedar, C. (2007). Harbour dues and the growth of ports. Working Paper 4711.",
        "strong",
        "w4711",
    ),
    (f"Alder A. {TIDES}. {CITATION} doi:10.5555/mud", "strong", "tides"),
    (
        "Wren W. The gulls of the northern islands. Bird Notes 1950;3:9. doi:10.5555/creeks",
        "conflict",
        None,
    ),
    (
        f"Alder A. Приливное перемешивание в лагунах // {CITATION} doi:10.5555/tides",
        "exact",
        "tides",
    ),
    ("See the figure at https://doi.org/10.5555/creeks", "exact", "creeks"),
]


@pytest.mark.parametrize("local_limit", [1000, 1], ids=["in process", "in Spark"])
def test_a_list(cli, spark, tmp_path, monkeypatch, local_limit):
    monkeypatch.setattr(match, "MAX_LOCAL_REFERENCES", local_limit)
    listed = write_lines(tmp_path / "in.jsonl", [{"unstructured": row[0]} for row in REFERENCES])
    works, out = write_lines(tmp_path / "works.jsonl", WORKS), tmp_path / "out.jsonl"
    done = cli("match", "--references", listed, "--works", works, "--out", out)
    assert "Check the identifier of 2 references" in done.out
    results = map(json.loads, out.read_text().splitlines())
    assert [(one["unstructured"], one["status"], one["work"]) for one in results] == REFERENCES


def test_the_graph_and_explain_give_the_answers_of_match(cli, spark, tmp_path):
    references = [{"unstructured": text} for text, _, _ in REFERENCES]
    citing = {"DOI": "10.5555/citing", "deposited": {}, "reference": references}
    pipeline = Pipeline(tmp_path / "lake", spark)
    pipeline.ingest("shelf", write_lines(tmp_path / "works.jsonl", WORKS), catalog=True)
    pipeline.ingest("crossref", write_lines(tmp_path / "citing.jsonl", [citing]))
    pipeline.graph()
    matches = sorted(read_table(tmp_path / "lake", "matches"), key=lambda row: row["ref_index"])
    assert [(row["status"], row["cited_doi"]) for row in matches] == [
        (status, work and f"10.5555/{work}") for _, status, work in REFERENCES
    ]

    explained = cli("explain", REFERENCES[9][0], "--lake", tmp_path / "lake").out
    assert "Refused: doi:10.5555/mud" in explained
    assert "Differs in: title, year, volume, page" in explained
    assert "Verdict: strong (doi_of_another_work" in explained
    assert f"doi:10.5555/tides  {TIDES}" in explained


def test_an_entry_in_conflict_keeps_its_doi(cli, tmp_path):
    listed, out = tmp_path / "in.bib", tmp_path / "out.bib"
    listed.write_text(f"@article{{a, author={{Birch}}, title={{{CREEKS}}}, doi={{10.5555/mud}}}}")
    works = write_lines(tmp_path / "works.jsonl", WORKS)
    assert cli("match", "--references", listed, "--works", works, "--out", out).code == 0
    assert " doi={10.5555/mud}" in out.read_text()
    assert "citelake_doi = {10.5555/creeks}" in out.read_text()


@pytest.mark.parametrize(
    ("text", "identifiers"),
    [
        (f"{CITATION} Retraction in: J. 2012;1:2. doi: 10.5555/b. PMID: 12.", ["pmid:12"]),
        (
            f"{CITATION} (erratum: ibid. 13(1), 88, doi:10.5555/b) arXiv:1101.0001",
            ["arxiv:1101.0001"],
        ),
        ("Alder A (2012). Comment on: Tides. J 13:88. doi:10.5555/a", ["doi:10.5555/a"]),
        ("Alder A. Error correction in: theory. doi:10.5555/a", ["doi:10.5555/a"]),
        ("Alder A. Tides [Correction]. J 13:88. doi:10.5555/a", ["doi:10.5555/a"]),
    ],
)
def test_only_a_notes_identifiers_are_ignored(text, identifiers):
    assert identifiers_in(text) == identifiers


@pytest.mark.parametrize(
    ("previous", "expected"),
    [
        ("Alder, Ann, and Ben Birch. 2011. Tides.", "Alder, Ann, and Ben Birch"),
        ("Alder, A. B. (2011). Tides.", "Alder, A. B"),
        ("Alder A, Birch B. Tidal mixing. J Coast 2011", "Alder A, Birch B"),
        ("[3] Alder, Ann. Tidal Mixing. London, 2011.", "Alder, Ann"),
        ("A. Alder, Tides of the north, London 2011", "A. Alder"),
    ],
)
@pytest.mark.parametrize("dash", ["———", "___", "—", "Idem", "Id."])
def test_a_dash_stands_for_the_authors(previous, expected, dash):
    references = [Reference(unstructured=text) for text in (previous, *[f"{dash}, On mud."] * 2)]
    texts = [one.unstructured for one in completed(references)]
    assert texts == [previous, *[f"{expected} ———, On mud."] * 2]


def test_a_dash_in_the_field_of_authors():
    references = [Reference(authors=[Author(None, name)]) for name in ("Alder", "——.", "---")]
    assert {one.authors[0].family for one in completed(references)} == {"Alder"}


PIECES = ["Ibid.", "ivi", "—", "--", "Id.", " ", ", ", "12", "(1999)", "Alder", "[1] ", "“", "."]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1).map("".join)))
def test_the_graph_looks_at_every_reference_that_would_change(texts):
    references = [Reference(unstructured=text) for text in texts]
    for written, whole in zip(references, completed(references), strict=True):
        assert whole == written or re.search(MAY_REPEAT, written.unstructured)


def test_the_shared_cases(cli, samples, tmp_path):
    folder, out = samples / "lists" / "cases", tmp_path / "out.jsonl"
    with (folder / "expected.tsv").open() as file:
        expected = {
            row["case"]: row["works"].split() for row in csv.DictReader(file, delimiter="\t")
        }
    found = {}
    for case in expected:
        works = folder / case / "works.jsonl"
        (listed,) = set((folder / case).iterdir()) - {works}
        cli("match", "--references", listed, "--works", works, "--out", out)
        found[case] = [json.loads(line).get("work") for line in out.read_text().splitlines()]
    assert found == expected
