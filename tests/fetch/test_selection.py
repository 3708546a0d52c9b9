import pytest
from hypothesis import given
from hypothesis import strategies as st

from citelake.errors import UsageError
from citelake.fetch.selection import parse_selection
from citelake.identifiers.works import has_issn_check_digit, has_ror_check_digits

SPELLINGS = {
    "--issn 0002-8282,2434-561X": [
        {"issn": "2434561x, 0002–8282"},
        {"ISSN": ["0002-8282", "2434-561X", "00028282"]},
    ],
    "--ror 05a28rw58": [{"ror": "https://ror.org/05A28RW58"}],
    "--years 2020-2020": [{"years": 2020}, {"years": " 2020"}],
    "--years 2015-2020": [{"years": "2015 – 2020"}, {"years": "2015..2020"}],
    "--years 2015-": [{"years": "2015-"}],
    "--years -2015": [{"years": "-2015"}],
    "--filter 'title.search:a b'": [{"filter": "filter=title.search:a b"}],
}
MISTAKES = {
    "wrong check digit": [{"issn": "0002-8283"}, {"ror": "05a28rw85"}],
    "is no ISSN": [{"issn": "Econometrica"}],
    "no range of years": [{"years": "2020-2015"}, {"years": "last year"}, {"years": "-"}],
    "is empty": [{"issn": ""}, {"issn": []}, {"filter": " "}, {"ids": ""}],
    "takes a number": [{"outside": 0}, {"outside": -1}],
    "select by themselves": [{"ids": "a.ris", "years": "2020"}],
    "need a selection": [{"cited": True}],
    "comes only whole": [{"source": "pubmed", "years": "2020"}],
    "from openalex": [{"source": "crossref", "years": "2020", "citing": True}],
    "must have no key": [{"filter": "type:book&api_key=1"}],
    "did you mean issn": [{"isn": "0002-8282"}],
}


def cases(table):
    return [(expected, given) for expected, listed in table.items() for given in listed]


@pytest.mark.parametrize(("flags", "values"), cases(SPELLINGS))
def test_spellings_give_one_selection(flags, values):
    assert parse_selection({"source": "OpenAlex"} | values).flags == flags


@pytest.mark.parametrize(("message", "values"), cases(MISTAKES))
def test_mistakes_are_named(message, values):
    with pytest.raises(UsageError, match=message):
        parse_selection({"source": "openalex"} | values)


@given(st.from_regex(r"[0-9]{4}-[0-9]{3}", fullmatch=True))
def test_an_issn_has_one_check_digit(start):
    assert sum(has_issn_check_digit(start + last) for last in "0123456789X") == 1


@given(st.integers(1, 6), st.sampled_from("0123456789abcdefghjkmnpqrstvwxyz"))
def test_a_typo_in_a_ror_id_is_noticed(place, character):
    ror = "05dxps055"
    typed = ror[:place] + character + ror[place + 1 :]
    assert has_ror_check_digits(typed) == (typed == ror)
