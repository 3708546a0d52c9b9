import pytest
from hypothesis import given
from hypothesis import strategies as st

from citelake.lists.item import Item
from citelake.lists.references import open_references
from citelake.resolve.match import WorksFile
from citelake.schema.record import Author, Reference
from citelake.verification import catalogs
from citelake.verification.job import verify_items
from tests.helpers import write_lines
from tests.verification.catalog import (
    DUNES,
    ICE,
    KELP_PREPRINT,
    MUDFLATS,
    SPRAY,
    TIDES,
    TRIAL,
    WORKS,
)

TITLE, JOURNAL = TIDES["title"], "J Coast Stud. 2011;12(3):345-59."
AUTHORS = "Alder A, Müller W, Wei C, van der Birch D."
INVENTED = "Quantum effects govern sediment transport in estuaries"


def tides(**changes):
    return {k: v for k, v in (TIDES | {"doi": None} | changes).items() if v and k != "id"}


def dunes(**changes):
    return {k: v for k, v in (DUNES | changes).items() if v and k != "id"}


SOUND = {
    "fields": tides(),
    "a bare DOI": "https://doi.org/10.5555/TIDES.",
    "Vancouver": f"{AUTHORS} {TITLE}. {JOURNAL} doi:10.5555/tides.",
    "APA": "Alder, A., Mueller, W., Wei, C., & van der Birch, D. (2011). "
    f"{TITLE}. Journal of Coastal Studies, 12(3), 345–359.",
    "IEEE": f"A. Alder, W. Muller, C. Wei, and D. van der Birch, “{TITLE},” J. Coast. Stud., "
    "vol. 12, no. 3, pp. 345–359, Mar. 2011.",
    "Chicago": f'Alder, Ann, William Müller, Chen Wei, and Dirk van der Birch. 2011. "{TITLE}." '
    "Journal of Coastal Studies 12 (3): 345–59.",
    "Springer": f"Alder, A., Müller, W., Wei, C., Birch, D.: {TITLE}. JCS 12, 345 (2011)",
    "no commas": f"Alder A. Müller W. Wei C. van der Birch D. (2011). {TITLE}. JCS 12 345–359.",
    "capitals": f"ALDER, A.; MÜLLER, W.; WEI, C.; VAN DER BIRCH, D. {TITLE.upper()}. {JOURNAL}",
    "no title": "A. Alder, W. Müller, C. Wei and D. van der Birch, J. Coast. Stud. 12, 345 (2011).",
    "et al.": f"Alder A, Müller W, et al. {TITLE}. {JOURNAL}",
    "et al. in fields": tides(authors=["Ann Alder", "et al."]),
    "dots before the last": f"Alder, A., Müller, W., … van der Birch, D. (2011). {TITLE}. JCS.",
    "the first surname alone": tides(authors=["Alder"]),
    "a nickname": tides(authors=["Ann Alder", "Bill Müller", "Chen Wei", "Dirk van der Birch"]),
    "a surname first": tides(authors=["Ann Alder", "W. Müller", "Wei Chen", "D. van der Birch"]),
    "a group too": f"Alder A, Müller W; Lagoon Research Consortium. {TITLE}. {JOURNAL}",
    "no subtitle": tides(title="Tidal Mixing of Nutrients in Shallow Lagoons"),
    "American spelling": tides(title=TITLE.replace("harbours", "harbors")),
    "GOST": f"Alder, A. {TITLE} / A. Alder, W. Müller, C. Wei [et al.] // J. Coast. Stud. – 2011.",
    "a broken name": f"Al- der A, Müller W, et al. {TITLE}. {JOURNAL}",
    "a parser's wrong fields": tides(authors=["A"], unstructured=f"{AUTHORS} {TITLE}. {JOURNAL}"),
    "MLA": f"Alder, Ann, et al. “{TITLE}.” Journal of Coastal Studies, vol. 12, 2011, pp. 345–59.",
    "the title first": f"{TITLE}. A. Alder, W. Müller, C. Wei, D. van der Birch. JCS 2011.",
    "a publisher": f"{AUTHORS} {TITLE}. J Coast Stud. Springer Berlin; 2011;12:345-59.",
    "a date of access": f"{AUTHORS} {TITLE}. J Coast Stud 12:345 (accessed Dec. 15, 2023).",
    "the pages that cite it": f"{AUTHORS} {TITLE}. J Coast Stud, 2011. 1, 3, 6",
    "the page of a passage": f"{AUTHORS} {TITLE}. Journal of Coastal Studies 12 (2011), 351.",
}
CASES = {
    **{name: (reference, "verified", "tides", []) for name, reference in SOUND.items()},
    "an acronym": (dunes(container="ICSM"), "verified", "dunes", []),
    "a shortened meeting": (
        dunes(container="Proc. Int. Conf. Shore Model."),
        "verified",
        "dunes",
        [],
    ),
    "a series": (dunes(container="Lecture Notes in Computer Science"), "verified", "dunes", []),
    "proceedings printed twice": (dunes(first_page="91", last_page="100"), "verified", "dunes", []),
    "the preprint's year": (dunes(year=2018), "verified", "dunes", []),
    "people for a group": (
        f"Fir H, Elm G, et al. {TRIAL['title']}. Proc Natl Acad Harb U S A. 2016;7:20.",
        *("verified", "trial", []),
    ),
    "Cyrillic": (
        f"Ольхин Ю.А., Березина Е.В. {ICE['title']} // Вестник океанологии. 2014. № 2. С. 75-84.",
        *("verified", "ice", []),
    ),
    "Chinese": (
        f"杨松，柳桦．{MUDFLATS['title']}［J］．海岸学报，2018，41（2）：100-112．",
        *("verified", "mudflats", []),
    ),
    "Chinese, with other authors": (
        f"林枫, 柏杉. {MUDFLATS['title']}[J]. 海岸学报, 2018, 41(2): 100-112.",
        *("wrong", "mudflats", ["authors"]),
    ),
    "translated": (
        "Olkhin Yu.A., Berezina E.V. Transport of pollutants by drifting ice in shallow bays. "
        "Vestnik okeanologii. 2014, no. 2, pp. 75-84 (in Russian).",
        *("verified", "ice", []),
    ),
    "a book": ("Fir, H. (1990). Salt marshes. Leeds: Marram Press.", "verified", "book", []),
    "a short title": (
        "Khalil Khan and Gus Elm. Rip Tides. In Proc. Annual Conference of the Northern "
        "Chapter of the Association for Shore Science, 2019.",
        *("verified", "rips", []),
    ),
    "an acronym that skips a word": (
        "Khan K, Elm G. Rip tides. NASS. 2019.",
        "verified",
        "rips",
        [],
    ),
    "an invented subtitle": (
        dunes(title=f"{DUNES['title']}: a warning"),
        "slip",
        "dunes",
        ["title"],
    ),
    "another subtitle": (
        f"{AUTHORS} {TITLE.partition(':')[0]}: quantum effects on sediment transport. {JOURNAL}",
        *("slip", "tides", ["title"]),
    ),
    "a workshop for its conference": (
        dunes(container="ICSM Workshops"),
        "slip",
        "dunes",
        ["venue"],
    ),
    "more authors and no title": (
        "A. Alder, W. Müller, C. Wei, D. van der Birch, H. Fir, J. Coast. Stud. 12, 345 (2011).",
        *("slip", "tides", ["authors"]),
    ),
    "a sister journal": (tides(container="JCS Letters"), "wrong", "tides", ["venue"]),
    "a series for a journal": (
        tides(container="Lecture Notes in Physics"),
        "wrong",
        "tides",
        ["venue"],
    ),
    "pages far off": (dunes(first_page="601", last_page="610"), "slip", "dunes", ["pages"]),
    "an impossible year": (dunes(year=2202), "slip", "dunes", ["year"]),
    "a short invented title beside a DOI": (
        f"{AUTHORS} Trade and Trust. {JOURNAL} doi:10.5555/tides",
        *("wrong", "tides", ["title"]),
    ),
    "one in single quotes": (
        f"Alder, A. et al. (2011) ‘{INVENTED.title()}’, J Coast Stud, 12(3). doi:10.5555/tides",
        *("wrong", "tides", ["title"]),
    ),
    "a book with a paper's title": (
        f"Fir, H. (2013). {TITLE}. Marram University Press.",
        *("not_covered", None, []),
    ),
    "a chapter of a known book": (
        "Elm, G. (1990). Birds of the mud flats. In H. Fir (Ed.), Salt marshes (pp. 1-9).",
        *("not_covered", None, []),
    ),
    "a workshop's paper, printed again": (
        f"Ivy I. {SPRAY['title']}. J Coast Stud. 2011.",
        *("not_covered", None, []),
    ),
    "an article's number like a year": (
        f"Fir H. {INVENTED}. Mar Phys 2019, 10, 2087.",
        *("not_covered", None, []),
    ),
    "a year to come": (dunes(title=INVENTED, authors=["H Fir"], year=2087), "not_found", None, []),
    "in press": (f"Fir H. {INVENTED}. J Coast Stud. 2011, in press.", "not_covered", None, []),
    "a year": (tides(year=2012), "slip", "tides", ["year"]),
    "a year in a text": (
        f"{AUTHORS} {TITLE}. J Coast Stud. 2009;12:345.",
        "slip",
        "tides",
        ["year"],
    ),
    "a page": (tides(first_page="346"), "slip", "tides", ["pages"]),
    "a last page": (
        f"{AUTHORS} {TITLE}. J Coast Stud. 2011;12:345-95.",
        "slip",
        "tides",
        ["pages"],
    ),
    "a volume": (f"{AUTHORS} {TITLE}. J Coast Stud. 2011;21:345-59.", "slip", "tides", ["volume"]),
    "an issue": (tides(issue="4"), "slip", "tides", ["issue"]),
    "a word": (tides(title=TITLE.replace("shallow", "deep")), "slip", "tides", ["title"]),
    "a word more": (f"{AUTHORS} Towards {TITLE}. {JOURNAL}", "slip", "tides", ["title"]),
    "a misspelt name": (dunes(authors=["Eve Ceder", "Femi Dogwood"]), "slip", "dunes", ["authors"]),
    "another given name": (
        dunes(authors=["Eve Cedar", "Tom Dogwood"]),
        "slip",
        "dunes",
        ["authors"],
    ),
    "another order": (dunes(authors=["Femi Dogwood", "Eve Cedar"]), "slip", "dunes", ["authors"]),
    "a dropped author": (
        f"Alder A, Müller W, Wei C. {TITLE}. {JOURNAL}",
        "slip",
        "tides",
        ["authors"],
    ),
    "a gap before et al.": (
        f"Alder A, Wei C, et al. {TITLE}. {JOURNAL}",
        "slip",
        "tides",
        ["authors"],
    ),
    "an added author": (f"Fir H, {AUTHORS} {TITLE}. {JOURNAL}", "slip", "tides", ["authors"]),
    "an unknown DOI": (tides(doi="10.9999/abc"), "slip", "tides", ["doi"]),
    "other authors": (tides(authors=["Hal Fir", "Gus Elm"]), "wrong", "tides", ["authors"]),
    "other authors in a text": (f"Fir H, Elm G. {TITLE}. {JOURNAL}", "wrong", "tides", ["authors"]),
    "another venue": (tides(container="Annals of Marine Physics"), "wrong", "tides", ["venue"]),
    "another conference": (dunes(container="JCS", first_page=None), "wrong", "dunes", ["venue"]),
    "an invented title beside a DOI": (
        tides(title=INVENTED, doi="10.5555/tides"),
        *("wrong", "tides", ["title"]),
    ),
    "the same in a text": (
        f"{AUTHORS} {INVENTED.title()}. {JOURNAL} doi:10.5555/tides",
        *("wrong", "tides", ["title"]),
    ),
    "an invented title on real pages": (tides(title=INVENTED), "wrong", "tides", ["title"]),
    "another work's DOI": (tides(doi="10.5555/sand"), "wrong", "tides", ["doi"]),
    "a namesake's DOI": ("Fir, H. (1990). Salt marshes. 10.5555/review", "wrong", "book", ["doi"]),
    "another journal and pages": (
        f"{AUTHORS} {TITLE}. Mar Phys. 2011;12:7-19.",
        *("wrong", "tides", ["venue", "pages"]),
    ),
    "an article after a meeting": (
        dunes(container="Marine Physics", year=2022, first_page="7", last_page="30"),
        *("not_covered", None, []),
    ),
    "invented, with no title": ("H. Fir, J. Coast. Stud. 12, 402 (2011).", "not_found", None, []),
    "a volume counted otherwise": (
        "H. Fir, J. Coast. Stud. 1103, 402 (2011).",
        "not_covered",
        None,
        [],
    ),
    "a preprint as an article": (
        f"Elm G. {KELP_PREPRINT['title']}. J Coast Stud. 2011;12:400-10.",
        *("wrong", "kelp", ["venue"]),
    ),
    "invented": (f"Fir H. {INVENTED}. J Coast Stud. 2011;12:402-11.", "not_found", None, []),
    "invented, in fields": (
        tides(title=INVENTED, authors=["Hal Fir"], first_page="402"),
        *("not_found", None, []),
    ),
    "another year": (f"Fir H. {INVENTED}. J Coast Stud. 2015;16:402-11.", "not_covered", None, []),
    "another journal": (f"Fir H. {INVENTED}. Mar Phys. 2011;12:402-11.", "not_covered", None, []),
    "a venue with few works": (dunes(title=INVENTED, authors=["H Fir"]), "not_covered", None, []),
    "an unknown book": (
        "Elm, G. (2004). Salt marshes. Oslo: Fjord Press.",
        "not_covered",
        None,
        [],
    ),
    "an article of a known preprint": (
        f"Elm G. {KELP_PREPRINT['title']}. Mar Phys. 2013;4:1-9.",
        *("not_covered", None, []),
    ),
    "a reply": (
        f"Fir H. Reply to: {TITLE}. Mar Phys. 2012;3:9-10.",
        *("not_covered", None, []),
    ),
    "a bare unknown DOI": ("10.9999/abc", "not_covered", None, []),
    "nothing": ({"year": "n.d."}, "rejected", None, []),
}


@pytest.fixture(scope="module")
def works(tmp_path_factory):
    return WorksFile(write_lines(tmp_path_factory.mktemp("works") / "works.jsonl", WORKS))


@pytest.fixture(scope="module")
def catalog(works):
    return catalogs.file_catalog(works.tables(), [])


def items_of(references, folder):
    rows = [{"unstructured": one} if isinstance(one, str) else one for one in references]
    return list(open_references(write_lines(folder / "references.jsonl", rows)).items())


def summaries(results):
    values = [result.values() for result in results]
    return [(v["verdict"], v["work"], [one["field"] for one in v["differences"]]) for v in values]


@pytest.fixture(scope="module")
def results(catalog, tmp_path_factory):
    items = items_of((case[0] for case in CASES.values()), tmp_path_factory.mktemp("list"))
    return dict(zip(CASES, verify_items(items, catalog, None), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_verdict(results, name):
    assert summaries([results[name]]) == [CASES[name][1:]]


def test_a_difference_has_both_values(results):
    assert results["a last page"].values()["differences"] == [
        {"field": "pages", "stated": "345-95", "found": "345-359"}
    ]


def test_a_preprint_that_was_published_is_flagged(catalog, tmp_path):
    cited = f"Cedar E, Dogwood F. {DUNES['title']}."
    texts = [f"{cited} arXiv:1811.01234, 2018.", f"{cited} arXiv preprint, 2018.", f"{cited} ICSM."]
    values = [one.values() for one in verify_items(items_of(texts, tmp_path), catalog, None)]
    assert [(one["verdict"], one["work"], one["published"]) for one in values] == [
        ("verified", "dunes-preprint", "dunes"),
        ("verified", "dunes-preprint", "dunes"),
        ("verified", "dunes", None),
    ]


def test_a_volume_with_gaps_is_not_covered(tmp_path):
    apart = [
        {**one, "first_page": f"{n}00", "last_page": f"{n}09"} for n, one in enumerate(WORKS, 1)
    ]
    catalog = catalogs.file_catalog(
        WorksFile(write_lines(tmp_path / "w.jsonl", apart)).tables(), []
    )
    (result,) = verify_items(items_of([CASES["invented"][0]], tmp_path), catalog, None)
    assert result.judgement.verdict == "not_covered"


def test_a_file_too_large_to_hold_gives_the_same_results(works, results, monkeypatch):
    monkeypatch.setattr(catalogs, "MAX_LOCAL_WORKS", 2)
    items = [one.item for one in results.values()]
    (table,) = works.tables()
    slices = [table.slice(start, 3) for start in range(0, len(table), 3)]
    catalog = catalogs.file_catalog(slices, [item.reference or Reference() for item in items])
    assert summaries(verify_items(items, catalog, None)) == summaries(results.values())


PIECES = st.sampled_from(
    [*f"{AUTHORS} {TITLE} {JOURNAL}".split(), "et al.", "“", "”", "(", ")", "等"]
)
TEXTS = st.lists(PIECES | st.text(max_size=4), max_size=30).map(" ".join)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=5))
def test_any_text_beside_a_doi_gets_that_work_or_is_not_verified(catalog, texts):
    references = [Reference(unstructured=one[0], doi="10.5555/tides") for one in texts]
    references += [
        Reference(title=title, authors=[Author(None, name)], container=venue, doi="10.5555/tides")
        for title, name, venue in texts
    ]
    for result in verify_items([Item("1", one) for one in references], catalog, None):
        verdict, work, differences = summaries([result])[0]
        assert work == "tides" or verdict != "verified"
        assert bool(differences) == (verdict in ("slip", "wrong"))
