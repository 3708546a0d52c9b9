import gzip
import json
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from citelake.errors import UsageError
from citelake.lists.references import open_references

TEXTS = [
    "Möwe, A., Tern, B. (2004). Seeds, soil and rain in the dunes of the northern coast. Bulletin "
    "of Ecology 12, 33-40. doi:10.5555/a.1",
    "Auk F, Skua G. Tides and the nesting of terns: a study of ten summers. J Coast Stud. "
    "1994;3:2-9.",
    "———. 1996. Salt roads of the north, and the people who kept them open in winter. Leeds: "
    "Fenwick.",
    "van Gull, C. and D. Petrel, Counting birds from the air with small and cheap cameras, in "
    "Proceedings of the Meeting on Wings, 2011, pp. 1-12.",
]
LAYOUTS = {
    "numbers": lambda number, lines: [f"{number}. {lines[0]}", *lines[1:]],
    "brackets": lambda number, lines: [f"[{number}] {lines[0]}", *lines[1:]],
    "bullets": lambda _, lines: [f"• {lines[0]}", *lines[1:]],
    "hanging indents": lambda _, lines: [lines[0], *(f"\t{line}" for line in lines[1:])],
    "first lines indented": lambda _, lines: [f"  {lines[0]}", *lines[1:]],
    "blank lines": lambda _, lines: [*lines, ""],
}
QUICK = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
LISTS = st.lists(st.sampled_from(TEXTS), min_size=3, max_size=12)


def laid_out(texts, layout, width):
    wrapped = (textwrap.wrap(text, width, break_on_hyphens=False) for text in texts)
    return "\n".join(line for pair in enumerate(wrapped, 1) for line in layout(*pair))


@pytest.fixture
def texts_of(read):
    return lambda content, name="a.txt": [one.unstructured for one in read(name, content)]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@QUICK
@given(texts=LISTS, width=st.integers(40, 90) | st.just(1000))
def test_references_come_back_however_they_are_wrapped(texts_of, layout, texts, width):
    assert texts_of("References\n" + laid_out(texts, layout, width)) == texts


@QUICK
@given(width=st.integers(40, 90))
def test_wrapped_lines_without_borders_are_refused(texts_of, width):
    content = laid_out(TEXTS, lambda _, lines: lines, width)
    with pytest.raises(UsageError, match="a blank line between them"):
        texts_of(content)
    assert len(texts_of(content, "a.tsv")) == len(content.splitlines())


@QUICK
@given(texts=LISTS, data=st.data())
def test_whole_references_are_never_joined(texts_of, texts, data):
    starts = st.sampled_from(["", " ", "\t", "\n", "1. ", "[2] "])
    assert texts_of("".join(f"{data.draw(starts)}{text}\n" for text in texts)) == texts


def test_words_pages_and_links_are_mended(texts_of):
    content = (
        "[1] Tern B. Seeds and soil in the north-\nern dunes. Bull Ecol 2004, 33-\n"
        "40. https://doi.org/10.5555/\nab-\ncd.1\n"
    )
    assert texts_of(content) == [
        "Tern B. Seeds and soil in the northern dunes. Bull Ecol 2004, 33-40. "
        "https://doi.org/10.5555/ab-cd.1"
    ]


@pytest.mark.parametrize("rest", ["[PubMed] [CrossRef]", "2 (1994) 2-9.", "2: 2-9.", "– P. 2-9."])
def test_the_rest_of_a_reference_is_no_number_or_bullet(texts_of, rest):
    start = "Auk F. Tides and the nesting of terns: a study of ten summers. J Coast Stud"
    assert texts_of(f"1. {start}\n{rest}\n2. {start} 1995.") == [
        f"{start} {rest}",
        f"{start} 1995.",
    ]


SHORT = [
    "Auk, F., & Skua, G. (1994). Tides and the nesting of terns. Coast Studies, 3, 2-9.",
    "Gull C, Petrel D. Counting birds from the air. Wing Res. 2011;8:1-12.",
    "Ada Möwe and Bo Tern. Seeds, soil and rain. In Proceedings of Dunes, pages 33-40, 2004.",
    "Wren, H. (1996). Salt roads of the north in winter. Leeds: Fenwick.",
]


@pytest.mark.parametrize("others", [[], SHORT[3:], SHORT * 5], ids=["alone", "one more", "many"])
@pytest.mark.parametrize(
    ("text", "rest"),
    [(0, "nesting"), (0, "Coast"), (0, "2-9"), (0, "Skua"), (1, "Wing"), (1, "air"), (2, "Dunes")],
)
def test_a_single_wrapped_reference_is_joined_and_named(saved, others, text, rest):
    wrapped = SHORT[text].replace(f" {rest}", f"\n{rest}")
    references = open_references(saved("a.txt", "\n".join([*others, wrapped, *others])))
    assert [item.cells[0] for item in references.items()] == [*others, SHORT[text], *others]
    [warning] = references.warnings
    assert "joined to the line before" in warning
    assert f"'{rest}" in warning


@pytest.mark.parametrize(
    "line", ["ISBN 0-306-40615-2", "10.5555/a", "12", "Salt roads", "Ibid., 4."]
)
def test_a_short_item_is_not_joined_to_the_reference_before(read, line):
    assert len(read("a.txt", f"{SHORT[3].rstrip('.')}\n{line}")) == 2


@pytest.mark.parametrize("label", ["[AS+ 94]", "[GP∗11a]", "[Möwe et al., 2004]", "[vG+11]"])
def test_a_label_starts_a_reference(texts_of, label):
    labels = ["[AS94]", "[GP11]", label, "[Wre96]"]
    content = laid_out(SHORT, lambda n, lines: [f"{labels[n - 1]} {lines[0]}", *lines[1:]], 50)
    assert texts_of(content) == SHORT


PAGE_ENDS = {
    "the heading": lambda page: [f"BIBLIOGRAPHY{page:30}", ""],
    "left pages": lambda page: [f"{page}   Literaturverzeichnis"],
    "a journal": lambda page: ["", f"Tern et al. / Coast Studies 12 (2004) 33–40 {page}", ""],
    "a footer and a header": lambda page: ["", f"Page {page} of 90", "\fSeeds and soil: a draft"],
    "a number": lambda page: ["", f"{page:40}", ""],
}


@pytest.mark.parametrize("page_end", PAGE_ENDS.values(), ids=PAGE_ENDS)
@pytest.mark.parametrize("layout", ["numbers", "hanging indents", "blank lines"])
def test_running_headers_are_left_out_and_named(saved, page_end, layout):
    lines = laid_out(SHORT * 3, LAYOUTS[layout], 50).splitlines()
    for page, place in ((71, 20), (70, 12), (69, 5)):
        lines[place:place] = page_end(page)
    references = open_references(saved("a.txt", "\n".join(lines)))
    assert [item.reference.unstructured for item in references.items()] == SHORT * 3
    [warning] = references.warnings
    assert "left out as page headers" in warning


LINE_NUMBERS = {
    "in front": lambda number, line: f"{number} {line}",
    "after a tab": lambda number, line: f"{number}\t{line}",
    "at the end": lambda number, line: f"{line} {number}",
    "every fifth": lambda number, line: f"{'' if number % 5 else number:3} {line}",
}


@pytest.mark.parametrize("numbered", LINE_NUMBERS.values(), ids=LINE_NUMBERS)
@pytest.mark.parametrize("layout", ["numbers", "hanging indents", "blank lines"])
def test_a_manuscripts_line_numbers_are_no_part_of_it(texts_of, numbered, layout):
    lines = ["5. References", *laid_out(SHORT * 3, LAYOUTS[layout], 50).splitlines()]
    content = "\n".join(
        numbered(number, line.expandtabs(4)) for number, line in enumerate(lines, 353)
    )
    assert texts_of(content) == SHORT * 3


DOUBTS = {
    "the numbers jump from 2 to 4": [
        f"[{n}] {text}" for n, text in zip((1, 2, 4, 5), SHORT, strict=True)
    ],
    "another reference may start at 'Gull C": [f"{SHORT[0]} {SHORT[1]}", *SHORT[2:]],
    "'Further reading' may be no whole reference": [*SHORT, "", "Further reading", *SHORT],
}


@pytest.mark.parametrize(("doubt", "lines"), DOUBTS.items(), ids=DOUBTS)
def test_a_doubt_is_told(saved, doubt, lines):
    [warning] = open_references(saved("a.txt", "\n".join(lines))).warnings
    assert doubt in warning


@pytest.mark.parametrize("dash", ["———.", "---.", "— — —.", "—", "–"])
def test_the_dash_for_a_repeated_author_is_kept(texts_of, dash):
    texts = [TEXTS[1], f"{dash} 1990. On trust. Harbour Science 9: 18."]
    assert texts_of("\n".join(texts)) == texts


@pytest.mark.parametrize("name", ["pmc-strings", "russian", "venice-books"])
def test_real_lists_of_one_reference_a_line_stay_as_they_are(samples, read, name):
    with gzip.open(samples / "matching" / name / "references.jsonl.gz") as file:
        lines = [" ".join(json.loads(next(file))["unstructured"].split()) for _ in range(500)]
    for start in range(0, 500, 20):
        assert len(read("a.txt", "\n".join(lines[start : start + 20]))) == 20
