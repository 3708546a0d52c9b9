import gzip
from random import Random
from statistics import mean
from typing import NotRequired, TypedDict

import msgspec
import pyarrow as pa
import pytest

from citelake.graph.tables import WORKS
from citelake.indicators.counts import (
    count_citations,
    covered_years,
    list_authors,
    self_citations,
    with_percentiles,
)
from citelake.indicators.disruption import hot_references, score_disruption
from citelake.queries.related import link_works
from tests.helpers import frame_of
from tests.indicators import plain


def frames(scratch, edges, years):
    ends = pa.table(list(zip(*edges, strict=True)), ["citing_id", "cited_id"])
    columns = {"work_id": list(years), "work_number": range(len(years)), "year": years.values()}
    works = pa.table({name: list(values) for name, values in columns.items()})
    works = works.append_column("type", pa.array([None, "book"] * len(years))[: len(years)])
    return scratch.materialize_tables([ends]), scratch.materialize_tables([works])


def scores_of(scratch, edges, works, max_citers):
    scores = score_disruption(edges, works, hot_references(edges, max_citers), scratch.materialize)
    return {work: (score, is_capped) for work, score, is_capped in scores.collect()}


@pytest.fixture(scope="module")
def random_graph():
    random = Random(0)
    years = {f"w{n}": random.choice([None, *range(2000, 2012)]) for n in range(120)}
    cited = [*years, *(f"outside{n}" for n in range(30)), *["w0", "outside0"] * 12]
    edges = {(work, one) for work in years for one in random.sample(cited, random.randrange(7))}
    return sorted((a, b) for a, b in edges if a != b), years


def test_counts_and_percentiles(scratch, random_graph):
    edges, years = random_graph
    counts = count_citations(*frames(scratch, edges, years), {*range(2002, 2011)} - {2005})
    rows = with_percentiles(
        counts.withColumn("known_citation_count", counts.citation_count), 2010
    ).collect()
    citers = plain.neighbours(edges)[1]
    assert len(rows) == len(years)
    for row in rows:
        own, year = citers[row.work_id], years[row.work_id]
        assert row.citation_count == len(own)
        if year is None:
            assert row.citation_3y_count is row.citation_percentile is None
            continue
        early_count = sum(years[one] in range(year, year + 4) for one in own)
        assert row.citation_3y_count == (early_count if year in (2001, 2005, 2006, 2007) else None)
        if year > 2010:
            assert row.citation_percentile is None
            continue
        peers = [
            len(citers[one.work_id]) for one in rows if (one.year, one.type) == (year, row.type)
        ]
        assert row.citation_percentile == pytest.approx(plain.percentile(len(own), peers))


def test_a_cap_only_moves_the_scores_that_it_marks_towards_zero(scratch, random_graph):
    expected, graph = plain.disruption(*random_graph), frames(scratch, *random_graph)
    whole, capped = (scores_of(scratch, *graph, limit) for limit in (1000, 10))
    assert whole == {work: (pytest.approx(score), False) for work, score in expected.items()}

    assert capped.keys() == whole.keys()
    moved = {work for work in whole if capped[work][0] != whole[work][0]}
    assert moved
    for work in moved:
        assert capped[work][1]
        assert 0.5 <= capped[work][0] / whole[work][0] < 1


@pytest.mark.parametrize("max_citers", [1000, 100])
def test_disruption_among_more_similar_works_than_a_group_holds(scratch, max_citers):
    random = Random(0)
    years = {f"w{n}": 2000 + n // 150 for n in range(300)}
    edges = {(work, f"w{random.randrange(20)}") for work in years}
    edges |= {(work, "famous") for work in years if random.random() < 0.9}
    edges = sorted((a, b) for a, b in edges if a != b)
    expected = plain.disruption(edges, years, {"famous"} if max_citers == 100 else set())
    found = scores_of(scratch, *frames(scratch, edges, years), max_citers)
    assert {work: score for work, (score, _) in found.items()} == pytest.approx(expected)


# The works with references by year, and the years that they cover.
COVERAGE = {
    "a hundredth": ({2019: 900, 2020: 1000, 2021: 10}, [2019, 2020, 2021]),
    "less": ({2019: 900, 2020: 1000, 2021: 9}, [2019, 2020]),
    "the future": ({2020: 3, 2099: 3}, [2020]),
    "a stray in the next year": ({2008: 2, 2009: 2, 2010: 1}, [2008, 2009]),
    "strays on all sides": ({1900: 1, 1950: 1, 2007: 40, 2008: 1, 2009: 40, 2012: 1}, [2007, 2009]),
    "a literature that grew": ({1930: 5, 2010: 5, 2020: 5000}, [1930, 2020]),
    "a work now and then": ({2003: 1, 2006: 1, 2020: 1}, range(2000, 2007)),
    "no references": ({}, []),
}


@pytest.mark.parametrize(("counts", "expected"), COVERAGE.values(), ids=COVERAGE)
def test_stray_dates_cover_no_year(counts, expected):
    assert covered_years(counts, this_year=2026) == set(expected)


ONE, OTHER = "0000-0002-1825-0097", "0000-0001-5109-3700"
# A citing and a cited author, and whether they count as one person.
AUTHORS = {
    "same name": (("Ada", "Alder"), ("Ada", "Alder"), True),
    "an initial": (("A.", "Alder"), ("Ada M.", "ALDER"), True),
    "initials run together": (("Ada", "Alder"), ("AM", "Alder"), True),
    "accents and hyphens": (("Éva", "Kovács-Nagy"), ("Eva", "Kovacs Nagy"), True),
    "another script": (("Иван", "Петров"), ("Ivan", "Petrov"), True),
    "Chinese": (("明", "王"), ("明", "王"), True),
    "other Chinese names": (("明", "王"), ("芳", "王"), False),
    "an organisation": ((None, "World Bank"), (None, "World Bank"), True),
    "a changed name": (("Ada", "Alder", ONE), ("Ada", "Birch", ONE), True),
    "one ORCID known": (("Ada", "Alder", ONE), ("Ada", "Alder"), True),
    "namesakes": (("Ada", "Alder", ONE), ("Ada", "Alder", OTHER), False),
    "another given name": (("Ada", "Alder"), ("Anne", "Alder"), False),
    "another second syllable": (("Xiao-Ming", "Wang"), ("Xiao-Li", "Wang"), False),
    "syllables run together": (("Xiao-Ming", "Wang"), ("Xiaoming", "Wang"), True),
    "another middle initial": (("JA", "Smith"), ("J. B.", "Smith"), False),
    "a short name in capitals": (("JAN", "SMITH"), ("John", "Smith"), False),
    "another initial": (("A.", "Alder"), ("B.", "Alder"), False),
    "no given name": ((None, "Alder"), ("Ada", "Alder"), False),
    "anonymous": ((None, "Anonymous"), (None, "Anonymous"), False),
    "anonymous in Spanish": ((None, "Anónimo"), (None, "Anónimo"), False),
    "a placeholder": (("NA", "NA"), ("NA", "NA"), False),
    "a name like one": (("Na", "Na"), ("Na", "Na"), True),
}


def test_who_is_the_same_author(spark, materialize):
    def work(work_id, author):
        own = dict(zip(("given", "family", "orcid"), author, strict=False))
        return {"work_id": work_id, "authors": [{"family": f"Only {work_id}"}, own]}

    works = [{"work_id": "no authors"}]
    for case, (citing, cited, _) in AUTHORS.items():
        works += [work(case, citing), work(f"cited by {case}", cited)]
    pairs = [(case, cited) for case in AUTHORS for cited in (f"cited by {case}", "no authors")]
    edges = spark.createDataFrame(pairs, "citing_id string, cited_id string")
    authors = materialize(list_authors(frame_of(spark, WORKS, works)))
    found = self_citations(edges, authors, materialize)
    assert sorted(row.citing_id for row in found.collect()) == sorted(
        case for case, (*_, is_same) in AUTHORS.items() if is_same
    )


def test_self_citations_among_more_similar_works_than_a_group_holds(spark, scratch):
    random = Random(0)
    # Namesakes do not make a self-citation, but they put all works together.
    lists = {
        f"w{n}": {*random.sample(range(400), random.choice([0, 1, 5, 40]))} for n in range(400)
    }
    rows = [
        {"work_id": work, "key": key, "first_name": "", "middle_name": "", "orcid": orcid}
        for work, people in lists.items()
        for key, orcid in [
            *((f"k{one}", "") for one in people),
            *((f"n{n}", work) for n in range(40)),
        ]
    ]
    pairs = sorted({tuple(random.sample(list(lists), 2)) for _ in range(5000)})
    edges = frames(scratch, pairs, {"w0": 2000})[0]
    authors = scratch.materialize_tables([pa.Table.from_pylist(rows)])
    found = self_citations(edges, authors, scratch.materialize).collect()
    assert sorted(map(tuple, found)) == [(a, b) for a, b in pairs if lists[a] & lists[b]]


class Cited(TypedDict):
    DOI: NotRequired[str]


class Work(TypedDict):
    """Only these fields are decoded, which is several times faster."""

    DOI: str
    issued: dict
    reference: NotRequired[list[Cited]]


@pytest.fixture(scope="module")
def economics(samples):
    """The sample's years, and its edges by DOI as written, with no repair and no aliases."""
    works = {}
    for file in (samples / "sources" / "crossref" / "economics").glob("*.gz"):
        for work in msgspec.json.Decoder(Work).decode_lines(gzip.decompress(file.read_bytes())):
            works[work["DOI"].lower()] = work
    cited = {
        (doi, reference.get("DOI", "").lower())
        for doi, work in works.items()
        for reference in work.get("reference", ())
    }
    years = {doi: work["issued"]["date-parts"][0][0] for doi, work in works.items()}
    return sorted((a, b) for a, b in cited if a != b and b in works), years


def test_the_published_figures_of_the_economics_sample(scratch, economics):
    graph = frames(scratch, *economics)
    totals = (
        count_citations(*graph, set(range(1900, 2100)))
        .groupBy()
        .sum("citation_count", "citation_3y_count")
    )
    assert tuple(totals.first()) == (45_501, 13_147)

    scores = {work: score for work, (score, _) in scores_of(scratch, *graph, 10**6).items()}
    assert (len(scores), round(mean(scores.values()), 6)) == (8013, 0.307071)
    assert scores == pytest.approx(plain.disruption(*economics))


@pytest.mark.parametrize(
    ("by", "expected"),
    [("co-citation", (217_222, 274_201, 50)), ("coupling", (290_766, 369_361, 17))],
)
def test_the_links_of_the_economics_sample(economics, by, expected):
    citing, cited = zip(*economics[0], strict=True)

    class Edges:
        def references(self, _):
            yield pa.table({"work_id": citing, "other_id": cited})

        def citers(self, _):
            yield pa.table({"work_id": cited, "other_id": citing})

    strengths = link_works(Edges(), list(economics[1]), by)["strength"].to_pylist()
    assert (len(strengths), sum(strengths), max(strengths)) == expected
