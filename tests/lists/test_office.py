import io
from datetime import datetime
from xml.sax.saxutils import escape
from zipfile import ZipFile

import docx
import openpyxl
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement
from docx.oxml.ns import nsdecls, qn

from citelake.errors import UsageError
from citelake.lists import office
from citelake.lists.references import open_references
from citelake.schema.record import Reference

FIRST = "Möwe A, Tern B. Seeds, soil and rain. Bull Ecol. 2004;12:33-40."
SECOND = 'Auk F. "Tides" of the north. Leeds: Fenwick; 1994.'
BOTH = [Reference(unstructured=FIRST), Reference(unstructured=SECOND)]


def saved_bytes(book_or_document):
    file = io.BytesIO()
    book_or_document.save(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved_bytes(book)


def document(*paragraphs):
    made = docx.Document()
    for text in paragraphs:
        made.add_paragraph(text.removeprefix("# "), "Heading 1" if text.startswith("# ") else None)
    return made


def with_part_changed(content, part, change):
    file = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as source, ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name == part else source.read(name))
    return file.getvalue()


def test_the_sheet_with_a_header_is_read_with_its_numbers_and_dates(saved):
    rows = [["My list"], [], [None, "Title", "Date", "PMID", "Pages"]]
    rows.append([None, 'Seeds,\n"soil"', datetime(2004, 5, 1), 12.0, datetime(2020, 3, 12)])
    references = open_references(saved("a.csv", workbook(Notes=[["Made in May"]], List=rows)))
    [item] = references.items()
    assert item.reference == Reference(title='Seeds, "soil"', year=2004, pmid="12")
    assert references.summary == (
        "Read the sheet 'List' (one of 3) as a table: title from 'Title', year from 'Date', "
        "first page from 'Pages', PMID from 'PMID'."
    )


@pytest.mark.parametrize("header", [[], [["Reference"]]])
@pytest.mark.parametrize("margin", [[], [None]])
def test_a_sheet_of_one_column(read, header, margin):
    rows = [margin + row for row in [*header, [FIRST], [SECOND]]]
    assert read("a.xlsx", workbook(List=rows)) == BOTH


def test_a_sheet_with_a_far_cell_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD5000"] = "doi"
    with pytest.raises(UsageError, match="20,000,000 cells"):
        read("a.xlsx", saved_bytes(book))


def test_entities_in_a_workbook_are_refused(read):
    prolog = b'<!DOCTYPE worksheet [<!ENTITY a "Seeds">]>'
    content = workbook(List=[["Title"], ["Seeds"]])
    content = with_part_changed(content, "xl/worksheets/sheet2.xml", lambda xml: prolog + xml)
    with pytest.raises(UsageError, match="is damaged"):
        read("a.xlsx", content)


def test_a_damaged_or_oversized_document_is_refused(read, monkeypatch):
    content = saved_bytes(document(FIRST))
    with pytest.raises(UsageError, match="is damaged"):
        read("a.docx", with_part_changed(content, "word/document.xml", lambda xml: xml[:-30]))
    monkeypatch.setattr(office, "MAX_UNPACKED_BYTES", len(content))
    with pytest.raises(UsageError, match="unpacks to over"):
        read("a.docx", content)


DOCUMENTS = {
    "only a list": ("# My reading", FIRST, "", SECOND),
    "a manuscript": ("# Seeds", "We sowed.", "# 5. References", FIRST, SECOND, "# Data", "None."),
    "headings with no style": ("We sowed.", "WORKS CITED", FIRST, SECOND, "Table 1. Yields", "3"),
    "a caption in the list": ("References", FIRST, "Table 2: seals, by wind.", "12\t3", SECOND),
    "a figure in the list": ("# Literatur", FIRST, "", "Abb. 3. Die Dünen, 1990", "", SECOND),
    "line breaks between references": (f"{FIRST}\n{SECOND}",),
    "a line break within one": (FIRST.replace(" Bull", "\nBull"), SECOND),
}


@pytest.mark.parametrize("paragraphs", DOCUMENTS.values(), ids=DOCUMENTS)
def test_documents(read, paragraphs):
    assert read("a.docx", saved_bytes(document(*paragraphs))) == BOTH


def test_a_bibliography_that_word_made_is_a_table_in_a_content_control(read):
    made = document("# Bibliography")
    table = made.add_table(rows=2, cols=2)
    for number, (row, text) in enumerate(zip(table.rows, (FIRST, SECOND), strict=True), 1):
        row.cells[0].text, row.cells[1].text = f"[{number}]", text
    control, content = OxmlElement("w:sdt"), OxmlElement("w:sdtContent")
    table._element.addprevious(control)
    control.append(content)
    content.append(table._element)
    assert read("a.docx", saved_bytes(made)) == BOTH


@pytest.mark.parametrize("between", ["Fig. 1. Dunes", "# Web sources"])
def test_what_is_left_out_of_a_documents_list_is_named(saved, between):
    path = saved("a.docx", saved_bytes(document("# References", FIRST, between, SECOND)))
    [warning] = open_references(path).warnings
    assert ("Auk F." if between.startswith("#") else between) in warning


def with_notes(made, notes, kind="footnote"):
    """Calls each note from the first paragraph. The file has them in the opposite order."""
    texts = ""
    for number, note in enumerate(notes, 1):
        mark = OxmlElement(f"w:{kind}Reference", {qn("w:id"): str(number)})
        made.paragraphs[0].add_run()._element.append(mark)
        run = f"<w:r><w:{kind}Ref/></w:r><w:r><w:t>{escape(note)}</w:t></w:r>"
        texts = f'<w:{kind} w:id="{number}"><w:p>{run}</w:p></w:{kind}>{texts}'
    xml = f"<w:{kind}s {nsdecls('w')}>{texts}</w:{kind}s>".encode()
    content_type = getattr(CONTENT_TYPE, f"WML_{kind.upper()}S")
    part = Part(PackURI(f"/word/{kind}s.xml"), content_type, xml, made.part.package)
    made.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))
    return saved_bytes(made)


BOOK = "Hal Wren, Salt Roads of the North (Leeds: Fenwick, 1996), 12"
ARTICLE = "Fay Auk and Gil Skua, “Tides; or, How to See Terns,” Coast Studies 3 (1994): 2–9"
APA = "Gull, C., & Petrel, D. (2011). Counting birds from the air. Wing Research, 8, 1-12."
NOTES = {
    "one each": ([f"{BOOK}.", FIRST, APA], [f"{BOOK}.", FIRST, APA]),
    "several": ([f"See {BOOK}; {ARTICLE}; cf. {APA}"], [BOOK, ARTICLE, APA]),
    "sentences": ([f"{BOOK}. {ARTICLE}. See also {APA}"], [f"{BOOK}.", f"{ARTICLE}.", APA]),
    "prose around one": (
        [f"The roads were older. For a survey, see {BOOK}. Nobody has doubted this since."],
        [f"{BOOK}."],
    ),
    "after a colon": ([f"As one reader notes, roads last: {BOOK}, and {APA}"], [BOOK, APA]),
    "only prose": (["I owe this point to a reader.", f"{BOOK}."], [f"{BOOK}."]),
    "ibid": ([f"{BOOK}.", "Ibid., 14.", f"Ibid.; {APA}"], [f"{BOOK}.", "Ibid., 14.", "Ibid.", APA]),
}


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
@pytest.mark.parametrize(("notes", "texts"), NOTES.values(), ids=NOTES)
def test_references_in_notes(read, kind, notes, texts):
    content = with_notes(document("We sowed in 1990."), notes, kind)
    assert [one.unstructured for one in read("a.docx", content)] == texts


def test_a_short_title_and_the_ibid_after_it_are_left_out_and_named(saved):
    notes = [f"{BOOK}.", APA, "Wren, Salt Roads, 15.", "Ibid., 16."]
    references = open_references(saved("a.docx", with_notes(document("We sowed."), notes)))
    assert [item.cells[0] for item in references.items()] == notes[:2]
    assert "'Wren, Salt Roads, 15.', 'Ibid., 16.'" in references.warnings[0]


def test_notes_add_what_the_bibliography_lacks(read):
    listed = "Wren, Hal. Salt Roads of the North. Leeds: Fenwick, 1996."
    made = document("We sowed.", "# Bibliography", FIRST, listed)
    found = read("a.docx", with_notes(made, [f"{BOOK}.", "Ibid.", APA]))
    assert [one.unstructured for one in found] == [FIRST, listed, APA]
