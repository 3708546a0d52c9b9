import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citelake.identifiers.doi import find_dois, normalize_doi, repair_doi
from citelake.identifiers.doi_arrays import normalize_dois

ABC = "10.1234/abc"
SICI = "10.1002/(sici)1096-9888(199912)34:12<1322::aid-jms888>3.0.co;2-#"
SICI_ENCODED = SICI.replace("<", "%3C").replace(">", "%3E").replace("#", "%23")
BRACKETED = "10.1061/(asce)0733-9399(1997)123:9(897)"

PRESENTED = {
    " 10.1234/ABC ": ABC,
    "doi:10.1234/abc": ABC,
    "DOI: 10.1234/abc": ABC,
    "info:doi/10.1234/abc": ABC,
    "http://dx.doi.org/10.1234/abc": ABC,
    "dx.doi.org/10.1234/abc": ABC,
    "https://doi.org/urn:doi:10.1234:abc": ABC,
    "https://doi.org/10.1234%2Fabc": ABC,
    "https://doi.org/10.1234/%41bc": ABC,
    "https://doi.org/10.1234/abc?x=1#top": ABC,
    "https://doi-org.proxy.example.edu/10.1234/abc": ABC,
    "http://dx.doi.org.proxy.example.edu/10.1234/abc": ABC,
    "https://doi.org/https://doi.org/10.1234/abc": ABC,
    "http://doi.acm.org/10.1234/abc": ABC,
    "https://doi.org/10.1234/a+b": "10.1234/a+b",
    SICI.upper(): SICI,
    f"https://doi.org/{SICI}": SICI,
    f"https://doi.org/{SICI_ENCODED}": SICI,
    BRACKETED.upper(): BRACKETED,
    "10.1001/.389": "10.1001/.389",
    "10.1002//jhet.780": "10.1002//jhet.780",
    "10.2210/pdb4hhb/pdb": "10.2210/pdb4hhb/pdb",
    "10.12714/egejfas.2002.19.1.%p": "10.12714/egejfas.2002.19.1.%p",
    "10.1000.10/abc": "10.1000.10/abc",
    "10.1234/ÄB": "10.1234/Äb",
    "10.1234/": None,
    "10.1234": None,
    "10/abcde": None,
    "": None,
}
DAMAGED = {
    "10.1234/abc.": ABC,
    "10.1234/abc);": ABC,
    "10.1234/abc/": ABC,
    "10.1234/abc/abstract": ABC,
    "10.1234/abc/full/html": ABC,
    "10.1234/abc.pdf": ABC,
    "10.1234/abc/epdf;jsessionid=12": ABC,
    "10.1234/a\u200bbc\u200e": ABC,
    "10.1234/abc (accessed 2020)": ABC,
    "10.1234/a\u2013b": "10.1234/a-b",
    "10.1101/2020.01.02.123456v2": "10.1101/2020.01.02.123456",
    "10.1101/123456v1.full.pdf": "10.1101/123456",
    "10.5194/gmd- 9- 1747-2016": "10.5194/gmd-9-1747-2016",
    "10.1037//0002-9432.1": "10.1037/0002-9432.1",
    SICI.replace("<", "&lt;").replace(">", "&gt;"): SICI,
}
IN_TEXT = {
    "A title (doi:10.1234/ABC). Next": [ABC],
    f"See {SICI}, and ({BRACKETED}).": [SICI, BRACKETED],
    f"https://example.org/doi/{SICI_ENCODED}/abstract": [SICI],
    "https://example.org/article?id=10.1234%2Fabc&type=print": [ABC],
    "https://example.org/content/pdf/10.1234/abc.pdf?download=1": [ABC],
    '<a href="https://doi.org/10.1234/abc">10.1234/abc</a>': [ABC],
    "<https://doi.org/10.1234/abc>": [ABC],
    "10.1234/abc;10.1234/def": [ABC, "10.1234/def"],
    "10.\u200b1234/\u200babc": [ABC],
    "110.1234/5 and 10.1234/ and 10.12/3": [],
}

PIECES = ["doi:", "https://doi.org/", "http://dx.doi.org/", "DOI ", " ", "10.1234/", "10.12", "\n"]
PIECES += [*list("aZÄ9/%?#.()<>;"), "%2F", "%ff", "/pdf", ";2-", "\u200b"]
pieces = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
doi_like = st.tuples(st.sampled_from(["", *PIECES[:5]]), pieces).map("10.1234/".join) | pieces


@pytest.mark.parametrize(("text", "doi"), PRESENTED.items())
def test_presentation_is_taken_off(text, doi):
    assert normalize_doi(text) == doi
    assert repair_doi(text) == doi


@pytest.mark.parametrize(("text", "doi"), DAMAGED.items())
def test_only_a_repair_changes_a_legal_name(text, doi):
    assert repair_doi(text) == doi
    assert normalize_doi(text) == text


@pytest.mark.parametrize(("text", "dois"), IN_TEXT.items())
def test_find_dois(text, dois):
    assert find_dois(text) == dois


@given(doi_like)
def test_every_answer_is_in_normal_form(text):
    for doi in (normalize_doi(text), repair_doi(text), *find_dois(text)):
        assert normalize_doi(doi) == doi


@given(st.lists(doi_like | st.none()))
def test_arrays_give_the_same_answers(texts):
    texts = [*texts, *PRESENTED]
    dois = normalize_dois(pa.array(texts, pa.string()))
    assert dois.to_pylist() == [normalize_doi(text) for text in texts]


def test_a_line_that_is_not_utf8_is_no_doi():
    lines = pa.array([b"10.1234/\xff", b"doi:10.1234/\xff", b"10.1234/ABC"]).view(pa.string())
    assert normalize_dois(lines).to_pylist() == [None, None, ABC]
