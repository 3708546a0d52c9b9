import pytest

from citelake.schema.record import Author
from citelake.sources.cleaning import dates, fields
from citelake.sources.cleaning.people import institution_name, split_author
from citelake.sources.cleaning.vocabularies import work_type

NAMES = {
    "Family, Given M.": ("Given M.", "Family"),
    "Given M. Family": ("Given M.", "Family"),
    "Family GM": ("GM", "Family"),
    "GM Family": ("GM", "Family"),
    "Family G. M.": ("G. M.", "Family"),
    "GIVEN FAM": ("GIVEN", "FAM"),
    "Given van der Family": ("Given", "van der Family"),
    "van Family": (None, "van Family"),
    "Van Family": ("Van", "Family"),
    "Given Family, Jr.": ("Given", "Family"),
    "Family, Given, 1900-1980": ("Given", "Family"),
    "Family et al.": (None, "Family"),
    "The Sample Consortium": (None, "The Sample Consortium"),
}
VALUES = [
    (fields.pages, "e12–e19, 44", ("e12", "e19")),
    (fields.pages, "1098-102", ("1098", "1102")),
    (fields.pages, "12", ("12", None)),
    (fields.plain, "&lt;i&gt;A&lt;/i&gt;<br/>R&D &copy", "A R&D &copy"),
    (fields.plain, "a<b and c>d", "a<b and c>d"),
    (
        fields.urls,
        ["http://a.example/1 http://a.example/2"],
        ["http://a.example/1", "http://a.example/2"],
    ),
    (fields.urls, ["See http://a.example/1.", None], ["http://a.example/1"]),
    (institution_name, "Reed University and NBER (email: )", "Reed University and NBER"),
    (institution_name, "Fen Institute (FI), (E-mail: a@b.example).", "Fen Institute (FI)"),
    (institution_name, "Fen Institute (e-mail )", "Fen Institute"),
    (institution_name, "Fen Institute (email:", "Fen Institute"),
    (institution_name, "Fen Institute (Email Studies)", "Fen Institute (Email Studies)"),
    (institution_name, "(email: )", None),
    (dates.from_text, "2021-02-30", "2021-02"),
    (dates.from_text, "Spring 1999", "1999"),
    (dates.from_text, "0001-01-01", None),
    (dates.year, 20200, None),
    (work_type, ["Text", "Doctoral Thesis"], "dissertation"),
    (work_type, ["Software"], "other"),
    (work_type, [None], None),
]


@pytest.mark.parametrize(("name", "parts"), NAMES.items())
def test_split_author(name, parts):
    assert split_author(name) == Author(*parts)


def test_a_placeholder_is_no_author():
    placeholders = ["NA", "&NA;", "n/a", "N. N.", "et al.", "Unknown, Author", "(:unav)"]
    placeholders += ["[No authors listed]", "(:unkn) unknown", "Not Available", "NA NA"]
    assert [name for name in placeholders if split_author(name)] == []
    names = ["Na", "NA, Ki", "Na Li", "Smith NA", "N. An", "Null", "Given", "Nana", "Anonymous"]
    assert [name for name in names if not split_author(name)] == []


@pytest.mark.parametrize(("clean", "value", "expected"), VALUES)
def test_values(clean, value, expected):
    assert clean(value) == expected


def test_versions_sort_by_time_whatever_their_spelling():
    in_order = [
        "unknown",
        "2020-01-01",
        "2020-01-01T12:00:00+05:00",
        "2020-01-01 08:00:00",
        "2020-01-01T08:00:00.250Z",
        "2020-01-01T08:00:01Z",
    ]
    versions = [*map(dates.version, in_order), dates.deletion_version("2020-01-01")]
    versions += [dates.version("2020-01-02"), dates.deletion_version(None)]
    assert versions == sorted(set(versions))
