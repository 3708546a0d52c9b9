import io
import textwrap

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from citelake.errors import UsageError
from citelake.lists import pdf_lines
from citelake.lists.columns import simplified
from citelake.lists.references import open_references

TEXTS = [
    "Auk, F., & Skua, G. (1994). Tides and the nesting of terns: a study of ten summers. Coast "
    "Studies, 3, 2-9.",
    "Gull C, Petrel D. Counting birds from the air. Wing Res. 2011;8:1-12.",
    "Ada Möwe and Bo Tern. 2004. Seeds, soil and rain. In Proceedings of the Meeting on Dunes. "
    "https://doi.org/10.5555/a",
    "Wren, H. (1996). Salt roads. Leeds: Fenwick.",
    "Harbour Office (2020). Tide mills of the north: Appendix B. Tables. Report 7.",
] * 3
PROSE = textwrap.wrap("The rain fell on the dunes in 1990, as Tern (2004) has shown. " * 4, 48)
# Each gives a reference's lines, by its number. An empty line is a gap.
LAYOUTS = {
    "brackets": lambda n, first, *rest: [f"[{n}] {first}", *(f"    {one}" for one in rest)],
    "dots": lambda n, first, *rest: [f"{n}. {first}", *rest],
    "bare numbers": lambda n, first, *rest: [f"{n:2}  {first}", *(f"    {one}" for one in rest)],
    "labels": lambda n, first, *rest: [f"[AS+{n:02}] {first}", *(f"{'':8}{one}" for one in rest)],
    "hanging indents": lambda _, first, *rest: [first, *(f"  {one}" for one in rest)],
    "first lines indented": lambda _, first, *rest: [f"  {first}", *rest],
    "gaps": lambda _, *lines: [*lines, ""],
}
SIZE, LEADING, LETTER_WIDTH = 7, 9, 4.21
PAGE = 600, 300
COLUMN_LINES = 22


def listed(layout, texts=TEXTS):
    wrapped = (textwrap.wrap(text, 48, break_on_hyphens=False) for text in texts)
    return [line for n, lines in enumerate(wrapped, 1) for line in LAYOUTS[layout](n, *lines)]


def drawn(pages):
    """Makes a PDF of each page's texts, which are (x, y, text) in points from the top left."""
    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(file) as pdf:
        for texts in pages:
            figure = Figure([length / 72 for length in PAGE])
            for x, y, text in texts:
                figure.text(x / PAGE[0], 1 - y / PAGE[1], text, size=SIZE, family="monospace")
            pdf.savefig(figure)
    return file.getvalue()


def typeset(lines, columns=1, line_numbers=None, by_row=False, header="Coast Studies 12 (2004)"):
    """Fills pages that have a running header and a number."""
    pages = []
    for start in range(0, len(lines), columns * COLUMN_LINES):
        texts, numbers = [], []
        for at, line in enumerate(lines[start : start + columns * COLUMN_LINES]):
            x, y = 50 + at // COLUMN_LINES * 280, 50 + at % COLUMN_LINES * LEADING
            number = (x - 25, y, f"{start + at + 100}")
            texts += [number] if line_numbers == "with the lines" else []
            numbers += [number] if line_numbers == "as a ruler" else []
            texts.append((x + (len(line) - len(line.lstrip())) * LETTER_WIDTH, y, line.strip()))
        texts.sort(key=lambda text: text[1] if by_row else 0)
        pages.append([(50, 25, f"{len(pages) + 1}"), (400, 25, header), *numbers, *texts])
        pages[-1].append((280, 280, f"Page {len(pages)} of 9"))
    return drawn(pages)


@pytest.fixture
def read_pdf(saved):
    def texts_and_warnings(content):
        references = open_references(saved("a.pdf", content))
        return [item.reference.unstructured for item in references.items()], references.warnings

    return texts_and_warnings


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_references_come_back_from_between_the_text_and_an_appendix(read_pdf, layout, columns):
    lines = [*PROSE * 4, "", "References", "", *listed(layout), "", "A Proofs", "", *PROSE]
    assert read_pdf(typeset(lines, columns)) == (TEXTS, [])


@pytest.mark.parametrize("line_numbers", ["with the lines", "as a ruler"])
@pytest.mark.parametrize("layout", ["dots", "bare numbers", "hanging indents"])
def test_line_numbers_are_left_out(read_pdf, layout, line_numbers):
    lines = [*PROSE * 4, "7. Literaturverzeichnis", *listed(layout)]
    assert read_pdf(typeset(lines, line_numbers=line_numbers)) == (TEXTS, [])


def test_the_numbers_of_short_references_are_no_line_numbers(read_pdf):
    texts = [TEXTS[3]] * 6 + [TEXTS[0]] + [TEXTS[3]] * 6
    assert read_pdf(typeset([*PROSE, "", *listed("bare numbers", texts)])) == (texts, [])


def test_columns_that_are_drawn_row_by_row(read_pdf):
    lines = [*PROSE * 4, "R E F E R E N C E S", *listed("hanging indents"), "Appendix", *PROSE * 4]
    assert read_pdf(typeset(lines, columns=2, by_row=True)) == (TEXTS, [])


def test_a_numbered_list_needs_no_heading(read_pdf):
    steps = ["1. Sow the seeds.", "2. Wait for rain.", "3. Count them."]
    assert read_pdf(typeset([*PROSE, *steps, *PROSE, "", *listed("brackets")])) == (TEXTS, [])


@pytest.mark.parametrize("layout", ["brackets", "hanging indents"])
def test_a_table_within_a_reference_is_left_out_and_named(read_pdf, layout):
    lines = ["References", *listed(layout)]
    table = ["", "Table 2: Seeds counted in 1990, by dune", "and by morning.", ""]
    lines[10:10] = [*table, f"{'':20}North 12", f"{'':20}South 14", ""]
    texts, [warning] = read_pdf(typeset(lines))
    assert texts == TEXTS
    assert "'Table 2: Seeds" in warning


@pytest.mark.parametrize("layout", ["brackets", "hanging indents", "gaps"])
def test_a_table_at_a_pages_top_is_no_part_of_a_reference(read_pdf, layout):
    lines = [*PROSE[:3], "References", *listed(layout)]
    table = [
        f"{'':20}{row}" for row in ("Dune Seeds Year", "North Sea 12 1990", "Tern, A. 14 1991")
    ]
    lines[COLUMN_LINES:COLUMN_LINES] = [*table, "", "Table 2: Seeds by dune.", ""]
    assert read_pdf(typeset(lines))[0] == TEXTS


def test_a_running_header_that_names_the_references_starts_no_list(read_pdf):
    lines = [*PROSE * 2, "", "References", *listed("brackets")]
    assert read_pdf(typeset(lines, header="REFERENCES")) == (TEXTS, [])


def test_a_gap_in_the_numbers_is_told(read_pdf):
    lines = [line for line in listed("brackets") if not line.startswith("[4]")]
    texts, [warning] = read_pdf(typeset(["References", *lines]))
    assert texts == TEXTS[:3] + TEXTS[4:]
    assert "from 3 to 5" in warning


def test_a_list_with_nothing_between_its_references_is_told(read_pdf):
    lines = [line for line in listed("gaps") if line]
    texts, [warning] = read_pdf(typeset(["References", *lines]))
    assert texts == TEXTS
    assert "no number, indent or gap" in warning


def test_accents_ligatures_hyphens_and_links_are_mended(read_pdf):
    lines = [
        "References",
        "[1] A. Mowe and C. Benıtez. Tide ﬂats of the north-",
        "ern coast. 2004. https://doi.org/10.5555/",
        "AB-12.x",
        "[2] B. Tern. Seeds. 1994. doi: 10 . 5555 / a . 1",
    ]
    page = [(50, 50 + at * LEADING, line) for at, line in enumerate(lines)]
    page[2:2] = [(50 + at * LETTER_WIDTH, 50 + LEADING, sign) for at, sign in [(8, "¨"), (22, "´")]]
    assert read_pdf(drawn([page]))[0] == [
        "A. Möwe and C. Benítez. Tide flats of the northern coast. 2004. "
        "https://doi.org/10.5555/AB-12.x",
        "B. Tern. Seeds. 1994. doi: 10.5555/a.1",
    ]


def encrypted():
    keys = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'0' * 64}> /U <{'0' * 64}> >>"
    return typeset(PROSE).replace(b"/Root", f"{keys} /Root".encode())


REFUSALS = {
    "has no text, as in a scan": lambda: drawn([[], []]),
    "found no list of references": lambda: typeset([*PROSE, "References", *PROSE]),
    "is a damaged PDF": lambda: typeset(PROSE)[:300],
    "is encrypted": encrypted,
    "has over 3 pages": lambda: drawn([[]] * 4),
}


@pytest.mark.parametrize(("message", "content"), REFUSALS.items(), ids=REFUSALS)
def test_refusals(read_pdf, monkeypatch, message, content):
    monkeypatch.setattr(pdf_lines, "MAX_PAGES", 3)
    with pytest.raises(UsageError, match=message):
        read_pdf(content())


@pytest.mark.parametrize(
    ("paper", "count"), [("s12984-016-0129-6", 49), ("N18-3011", 27), ("2020.acl-main.207", 57)]
)
def test_a_real_pdf_gives_the_references_of_its_tei(samples, paper, count):
    """Each has the letters and digits of the TEI's entry at its place, or else its title."""
    pdf, tei = (
        open_references(samples / "fulltext" / "grobid" / f"{paper}.{suffix}")
        for suffix in ("pdf", "tei.xml")
    )
    pairs = list(zip(pdf.items(), tei.items(), strict=True))
    assert (len(pairs), pdf.warnings) == (count, [])
    for printed, entry in pairs:
        text, known = simplified(printed.reference.unstructured), entry.reference
        if known.unstructured:
            assert simplified(known.unstructured) == text
        else:
            assert simplified(known.title) in text
