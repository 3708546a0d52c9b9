import csv
import subprocess
import sys
from collections import Counter

import bibtexparser
import pandas as pd
import pytest

import citelake
from citelake.lake.folder import LakeFolder
from citelake.lists.bibliography import FIELDS, write_works
from citelake.lists.references import open_references
from citelake.queries.abstracts import find_abstracts
from citelake.queries.look_ups import LookUps
from citelake.queries.view import LakeView
from citelake.storage.location import Location
from tests.helpers import read_table, rows_of
from tests.indicators.plain import neighbours


@pytest.fixture(scope="module")
def lake(demo_lake):
    return citelake.Lake(demo_lake)


@pytest.fixture(scope="module")
def start(demo_lake):
    edges = rows_of(demo_lake, "citations", "citing_id, cited_id")
    references, citers = neighbours(edges)
    with_dois = [work for work in citers if work.startswith("doi:") and references[work]]
    return sorted(with_dois, key=lambda work: (-len(citers[work]), work))[:3]


def ranked(counts, left_out):
    kept = [(work, count) for work, count in counts.items() if work not in left_out]
    return sorted(kept, key=lambda pair: (-pair[1], pair[0]))


@pytest.mark.parametrize("outside", [False, True])
def test_each_relation(lake, demo_lake, start, outside, monkeypatch):
    monkeypatch.setattr("citelake.queries.related._EDGES_HELD", 0)
    edges = rows_of(demo_lake, "citations", "citing_id, cited_id")
    edges += rows_of(demo_lake, "outside_citations", "citing_id, outside_id") if outside else []
    references, citers = neighbours(edges)

    def found(by, **options):
        rows = lake.related(start, by, outside=outside, **options)
        return list(zip(rows.work_id, rows.strength, strict=True))

    def linked(works):
        return Counter(other for one in works for other in (*references[one], *citers[one]))

    for by, there, back in [("co-citation", citers, references), ("Coupling", references, citers)]:
        strengths = Counter(c for a in start for b in there[a] for c in back[b])
        assert found(by) == ranked(strengths, start) != []
    near = ranked(linked(start), start)
    far = ranked(linked(dict(near)), {*start, *dict(near)})
    assert (found("citation"), found("direct citation", steps=2)) == (near, near + far)

    for direction, links in [("Backward", references), ("citing", citers)]:
        strengths = Counter(other for one in start for other in links[one])
        assert found("citation", direction=direction) == ranked(strengths, start) != []
    screened = [near[0][0], far[0][0], "10.5555/none"]
    assert found("citation", steps=2, screened=screened) == near[1:] + far[1:]
    for row in lake.related(start, "citation", steps=2, outside=outside).fillna("").itertuples():
        before = start if row.steps == 1 else dict(near)
        citing = {one for one in citers[row.work_id] if one in before}
        cited = {one for one in references[row.work_id] if one in before}
        direction = "both" if citing and cited else "backward" if citing else "forward"
        assert row.direction == direction
        assert row.starting_works == ("; ".join(sorted(citing | cited)) if row.steps == 1 else "")


def test_abstracts_are_those_of_the_merged_works(spark, lake, demo_lake):
    expected = dict(
        lake.work_details().dropna(subset="abstract").select("work_id", "abstract").collect()
    )
    view = LakeView(LakeFolder(Location.of(demo_lake)))
    work_ids = [one for (one,) in rows_of(demo_lake, "works", "work_id")]
    assert find_abstracts(LookUps(view), work_ids) == expected != {}


def test_what_it_starts_from(lake, cli, demo_lake, start, tmp_path):
    expected = lake.related(start, count=5, titles=True)
    assert list(expected.title) == [lake.work(one)["title"] for one in expected.work_id]
    listed = tmp_path / "list.txt"
    listed.write_text("\n".join(f"https://doi.org/{one[4:].upper()}" for one in start))
    outputs = [tmp_path / name for name in ("matched.csv", "matched.jsonl")]
    for out in outputs:
        cli("match", "--references", listed, "--out", out, "--lake", demo_lake)

    for ids in [listed, *map(str, outputs), pd.read_csv(outputs[0]), [*start, None, start[0]]]:
        assert lake.related(ids, count=5, titles=True).equals(expected)
    with pytest.warns(UserWarning, match="left out 1 of 4 .* '10.5555/none'"):
        assert lake.related([*start, "10.5555/none"], count=5, titles=True).equals(expected)


def test_mistakes_name_their_remedy(lake, start, monkeypatch):
    monkeypatch.setattr("citelake.queries.related.MAX_WORKS_REACHED", 2)
    mistakes = {
        "did you mean coupling": (start, "couplng", 1),
        "go by citation": (start, "coupling", 2),
        "go 1 or 2": (start, "citation", 3),
        "none of these works": ("10.5555/none", "citation", 1),
        "over 5,000 works": (range(5001), "citation", 1),
        "no column work": (pd.DataFrame({"doi": start}), "citation", 1),
        "start from fewer": (start, "citation", 1),
    }
    for message, (ids, by, steps) in mistakes.items():
        with pytest.raises(citelake.CitelakeError, match=message):
            lake.related(ids, by, steps=steps)
    with pytest.raises(citelake.CitelakeError, match="coupling has no direction"):
        lake.related(start, "coupling", direction="forward")


def test_the_command_matches_a_ris_file_without_spark(lake, demo_lake, start, tmp_path):
    works = [work for work in read_table(demo_lake, "works") if work["work_id"] in start]
    works = [work | {"abstract": None} for work in works]
    works[0] |= {"doi": None, "pmid": None}
    write_works(works, [], tmp_path / "included.ris")
    code = "import sys, citelake.cli.main as cli; sys.exit(cli.main() or 'pyspark' in sys.modules)"
    arguments = ["related", "included.ris", "--top", "4", "--out", "out.csv", "--lake", demo_lake]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "3 starting works by co-citation" in done.stdout
    assert "raise --top" in done.stdout
    assert list(pd.read_csv(tmp_path / "out.csv").work_id) == list(lake.related(start).work_id[:4])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".ris", ".bib"])
def test_written_works_stay_text_and_read_back(tmp_path, suffix):
    title = "=50% of x^2 & y_1\nER  - "
    authors = [
        {"given": "Éva", "family": "Alder"},
        {"given": None, "family": "Food and Drug Office"},
    ]
    work = dict.fromkeys(FIELDS) | {"work_id": "doi:10.5555/a_1", "doi": "10.5555/a_1"}
    work |= {"title": title, "authors": authors, "year": 2001, "is_retracted": True, "strength": 7}
    bare = dict.fromkeys(FIELDS) | {"work_id": "pmid:1", "pmid": "1", "strength": 1}
    # Other works' DOIs must not pass for its own.
    others = {
        "starting_works": "doi:10.5555/b; doi:10.5555/c",
        "abstract": "See doi:10.5555/d.\nER  -",
    }
    out = tmp_path / f"out{suffix}"
    write_works(
        [work | others, bare | others], ["strength", "starting_works"], out, ["starting_works"]
    )

    first, second = (item.reference for item in open_references(out).items())
    assert (first.doi, first.year, second.pmid) == ("10.5555/a_1", 2001, "1")
    assert (second.doi, second.unstructured) == (None, None)
    assert first.title.replace("ˆ", "^") == "=50% of x^2 & y_1 ER -"
    assert (first.authors[0].given, first.authors[0].family) == ("Éva", "Alder")
    assert "true" in out.read_text()
    if suffix == ".csv":
        assert next(csv.DictReader(out.read_text().splitlines()))["title"].startswith("'=")
    if suffix == ".bib":
        entry = bibtexparser.parse_file(str(out)).entries[0]
        assert entry["abstract"] == "See doi:10.5555/d. ER -"
        assert first.authors[1].family == "Food and Drug Office"


@pytest.mark.parametrize("name", ["related.csv", "related.ris", "related.bib"])
def test_its_output_names_works_that_have_no_identifier(lake, demo_lake, tmp_path, name):
    (work_id,) = rows_of(demo_lake, "outside_works", "max(outside_id)")[0]
    write_works(
        [dict.fromkeys(FIELDS) | {"work_id": work_id, "title": "A book"}], [], tmp_path / name
    )
    found = lake.related(tmp_path / name, "citation", outside=True)
    assert list(found.work_id) == list(lake.cited_by(work_id, outside=True).work_id) != []
