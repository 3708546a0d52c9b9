import pytest

from citelake.outside.places import with_place

# The example, its stored title and container, and then title, container, volume and first page.
CASES = {
    "a journal as the title": (
        ("Bergdorf, M., (2003) J Chem Phys, 119, p. 9129", "J Chem Phys", None),
        (None, "J Chem Phys", "119", "9129"),
    ),
    "part of a journal as the title": (
        ("Weber, W., (2000) J Phys Chem B, 104 (2)", "J Phys Chem", None),
        (None, "J Phys Chem B", "104", None),
    ),
    "numbers in the title": (
        (
            "Elm, E., Apollo 11, 50 years on (2019) Cell, 9 (6), pp. 4-8",
            "Apollo 11, 50 years on",
            None,
        ),
        ("Apollo 11, 50 years on", "Cell", "9", "4"),
    ),
    "a book in a series": (
        ("Elm, E., (1986) Reed Beds, 5. , Amsterdam: Elsevier", "Reed Beds", None),
        ("Reed Beds", None, "5", None),
    ),
    "a book": (
        ("Elm, E., (1991) Reed Beds, , 4th Edn. New York", "Reed Beds", None),
        ("Reed Beds", None, None, None),
    ),
    "a chapter in Web of Science": (
        ("Small. 2000. WEB KNOWLEDGE FESTSC. 449", "WEB KNOWLEDGE FESTSC", None),
        (None, "WEB KNOWLEDGE FESTSC", None, "449"),
    ),
    "an article in Web of Science": (
        ("Rhead. 2010. NUCLEIC ACIDS RES 38. D613", None, "NUCLEIC ACIDS RES"),
        (None, "NUCLEIC ACIDS RES", "38", "D613"),
    ),
    "Vancouver": (
        ("Elm E. Reed beds. Hedge Sci 2009 Mar;10(2):77-89.", "Reed beds", "Hedge Sci"),
        ("Reed beds", "Hedge Sci", "10", "77"),
    ),
    "APA": (
        ("Elm, E. (2009). Reed beds. Hedge Sci, 10(2), 77-89.", "Reed beds", "Hedge Sci"),
        ("Reed beds", "Hedge Sci", "10", "77"),
    ),
    "a date": (
        ("E. Elm, Reed beds, The Times, May 10, 2009.", "Reed beds", None),
        ("Reed beds", None, None, None),
    ),
    "no text": ((None, None, None), (None, None, None, None)),
}


@pytest.mark.parametrize(("stored", "expected"), CASES.values(), ids=CASES)
def test_with_place(stored, expected):
    work = with_place(dict(zip(("example", "title", "container"), stored, strict=True)))
    assert (work["title"], work["container"], work["volume"], work["first_page"]) == expected
