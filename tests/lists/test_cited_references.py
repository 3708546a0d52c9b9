import pytest

from citelake.lists.cited_references import scopus_references, web_of_science_references
from citelake.lists.works import read_works
from citelake.schema.record import Author, Reference

TERN = [Author("AB", "Tern")]
PLACE = {"year": 2004, "container": "BULL ECOL", "volume": "12", "first_page": "33"}
DOI = {"doi": "10.5555/a", "asserted_by": "web-of-science"}
SICI = "10.5555/(sici)1234-5678(200401)12:3<33::aid-a1>3.0.co;2-x"
SHORT_FORMS = {
    "Tern AB, 2004, BULL ECOL, V12, P33, DOI 10.5555/A": Reference(authors=TERN, **PLACE, **DOI),
    "Tern, AB, 2004, BULL ECOL, V0012, P33.": Reference(authors=TERN, **PLACE),
    "TERN AB, 2004, BULL ECOL, V12 Suppl 1, P33": Reference(
        authors=[Author("AB", "TERN")], **PLACE
    ),
    "[Anonymous], 2004, BULL ECOL, V12, p[33, 71]": Reference(**PLACE),
    "2004, BULL ECOL, V12, ARTN 33, DOI DOI 10.5555/a": Reference(**PLACE, **DOI),
    "2004, BULL ECOL, V12, P33, DOI [DOI 10.5555/A, 10.5555/b]": Reference(**PLACE, **DOI),
    "2004, BULL ECOL, V12, P33, DOI\n  10.5555/a": Reference(**PLACE, **DOI),
    f"2004, BULL ECOL, V12, P33, DOI {SICI}": Reference(**PLACE, **DOI | {"doi": SICI}),
    "Tern AB, 2004, Arxiv, DOI arXiv:0401.00001": Reference(
        authors=TERN, year=2004, container="Arxiv", arxiv="0401.00001", asserted_by="web-of-science"
    ),
    "van der Tern Ada B, 2004, VRST, pD33": Reference(
        authors=[Author("Ada B", "van der Tern")], year=2004, container="VRST", first_page="D33"
    ),
    "Le T, 2004, P33": Reference(authors=[Author("T", "Le")], year=2004, first_page="33"),
    "*BIRD TRUST, SEEDS SOIL": Reference(
        authors=[Author(None, "BIRD TRUST")], container="SEEDS SOIL"
    ),
    "Tern AB, 2004, US Patent, Patent No. [6,123,456, 6123456]": Reference(
        authors=TERN, year=2004, container="US Patent, Patent No. [6,123,456, 6123456]"
    ),
    "[王明 Wang Ming], 2004, [学报, BULL ECOL], V12, P33": Reference(
        authors=[Author("Ming", "Wang")], **PLACE
    ),
}
NEW = "Seeds, soil, Bull Ecol, 12, 3, pp. 33-40, (2004)"
OLD = "Seeds, soil (2004) Bull Ecol, 12 (3), pp. 33-40"
LISTS = {
    "commas between authors": [f"Tern A., Möwe B.-C., {NEW}", NEW, f"Skua F., Et al., {NEW}"],
    "semicolons between authors": [f"Tern A.; da Möwe B.; Öre É., {NEW}", f"Skua F; Auk G, {NEW}"],
    "semicolon in a title": ["Tern A., Reeds (Poaceae; Arundo); a review, (2004)", NEW],
    "no year": ["Tern A., Reeds", f"Skua F.; Auk G., {NEW}", "A map of reeds", NEW],
    "older": [f"Tern, A., Möwe, B., {OLD}", "(2001) Reeds, , Heron Press", f"Skua, F., {OLD}"],
    "older, with editors": [
        "Tern, A., (2004) Reeds, p. 3. , Auk, G.; Skua, F. E.; Wren, W., Eds.; Heron Press: Leeds",
        f"Skua, F., {OLD}",
    ],
    "only DOIs": ["https://doi.org/10.5555/a, a map", "https://doi.org/10.5555/b, a map"],
}


@pytest.mark.parametrize(("text", "expected"), SHORT_FORMS.items())
def test_a_short_form_becomes_fields(text, expected):
    assert web_of_science_references(f"{text}; {text}") == [expected] * 2


@pytest.mark.parametrize("texts", LISTS.values(), ids=LISTS)
def test_only_some_semicolons_part_the_references_of_scopus(texts):
    assert [one.unstructured for one in scopus_references("; ".join(texts) + ";")] == texts


@pytest.mark.parametrize(
    "text",
    [
        f"Tern A., da Möwe B., {NEW}",
        f"Tern A.; da Möwe B.; Et al., {NEW}",
        f"Tern, A., da Möwe, B., {OLD}",
    ],
)
def test_a_reference_of_scopus_has_its_text_and_its_fields(text):
    authors = [Author("A.", "Tern"), Author("B.", "da Möwe")]
    fields = PLACE | {"container": "Bull Ecol", "issue": "3", "title": "Seeds, soil"}
    assert scopus_references(text) == [Reference(unstructured=text, authors=authors, **fields)]


def test_counts_and_unknown_ids_are_no_references():
    assert scopus_references("42") == scopus_references("001-234-567-89X; 002-234-567-891") == []


@pytest.mark.parametrize(
    ("funding", "padding"),
    [("Funding Text 1", ""), ("Funding Text 1", ","), ("FUNDING TEXT 1 ", "")],
)
def test_rows_of_scopus_that_are_longer_than_the_header(tmp_path, funding, padding):
    cited = '"Birch, A\u030a., Reed beds (2009) Hedge Sci, 10, p. 77"'
    rows = [
        f"Title,{funding},References,Source,EID{padding}",
        f"Tides,Thanks,{cited},Scopus,2-s2.0-1{padding}",
        f"Reeds,Thanks,More thanks,{cited},Scopus,2-s2.0-2",
    ]
    (tmp_path / "scopus.csv").write_text("\n".join(rows), encoding="utf-8")
    found = [(one.record_id, one.refs[0].authors) for one in read_works(tmp_path / "scopus.csv")]
    assert found == [(f"2-s2.0-{number}", [Author("Å.", "Birch")]) for number in (1, 2)]
