import csv

import pytest

from citelake.lists.references import open_references
from citelake.lists.values import OTHERS
from citelake.lists.works import read_works
from citelake.schema.record import Author, Reference

TERN = [Author("B.", "Tern")]
TABLES = {
    "openalex": (
        "display_name,authorships.author.display_name,primary_location.source.display_name,"
        "biblio.volume,ids.pmid\nSeeds,B. Tern,Bull,3,https://pubmed.ncbi.nlm.nih.gov/12\n"
    ),
    "refworks": (
        'Title Primary,"Authors, Primary",Periodical Full,Volume,PMID\nSeeds,"Tern,B.",Bull,3,12\n'
    ),
    "cochrane": 'Author(s),Title,Source,Volume,PubMed ID\n"Tern, B.",Seeds,Bull,3,PUBMED 12\n',
    "scopus, with unnamed cells": (
        "Authors,Title,Source title,Funding Text 1,Volume,PubMed ID\nTern B.,Seeds,Bull,a,,c,3,12\n"
    ),
}


@pytest.mark.parametrize("content", TABLES.values(), ids=TABLES)
def test_tables_of_databases(read, content):
    expected = Reference(title="Seeds", authors=TERN, container="Bull", volume="3", pmid="12")
    assert read("a.csv", content) == [expected]


SECOND_COLUMNS = {
    "an empty isbn": ('Title,ISBN,ISBN13\nA,"=""""","=""9780000000019"""', "isbn", "9780000000019"),
    "a spoilt isbn": ("Title,ISBN,ISBN-10\nA,9.78E+12,0000000019", "isbn", "9780000000019"),
    "a link": ("Title,DOI,DOI Link\nA,NA,https://doi.org/10.5555/a", "doi", "10.5555/a"),
    "json": ('{"title": "A", "isbn": null, "isbn13": "9780000000019"}', "isbn", "9780000000019"),
}


@pytest.mark.parametrize(("content", "field", "value"), SECOND_COLUMNS.values(), ids=SECOND_COLUMNS)
def test_an_identifier_is_read_from_any_of_its_columns(read, content, field, value):
    assert read("a.txt", content) == [Reference(title="A", **{field: value})]


WITH_NOTE = {
    "zotero's table": 'Title,DOI,Extra\nA,,"%s"',
    "csl": '[{"title": "A", "note": "%s"}]',
    "bibtex": "@incollection{a, title = {A}, note = {%s}}",
    "ris": "TY  - CHAP\nTI  - A\nN1  - %s\nER  - ",
}
NOTES = {
    "DOI: 10.5555/a": {"doi": "10.5555/a"},
    "Publisher: Fenwick PMID: 12 DOI: 10.5555/a": {"doi": "10.5555/a", "pmid": "12"},
    "https://doi.org/10.5555/a": {"doi": "10.5555/a"},
    "arXiv:1501.00001 [cs]": {"arxiv": "1501.00001"},
    "Erratum in: Bull Ecol. DOI: 10.5555/b": {},
    "Unlike doi:10.5555/b": {},
    "citelake refused: doi:10.5555/b": {},
}


@pytest.mark.parametrize("content", WITH_NOTE.values(), ids=WITH_NOTE)
@pytest.mark.parametrize(("note", "identifiers"), NOTES.items())
def test_a_note_gives_the_works_own_identifiers(read, content, note, identifiers):
    assert read("a.txt", content % note) == [Reference(title="A", **identifiers)]


def test_dspace_has_a_column_for_each_language(read):
    content = (
        "id,dc.contributor.author,dc.contributor.author[en],dc.title,dc.title[en]\n"
        'a,"Tern, B.||Auk, F.::7::600",,Seeds,\nb,,"Tern, B.",,Soil\n'
    )
    assert read("a.csv", content) == [
        Reference(title="Seeds", authors=[*TERN, Author("F.", "Auk")]),
        Reference(title="Soil", authors=TERN),
    ]


CUT_SHORT = {
    "table": "Title,Authors,Item Type\nA,Tern B. et al.,bookSection",
    "csl": '{"type": "chapter", "title": "A", "author": ["B. Tern", {"literal": "others"}]}',
    "json": '{"type": "book-chapter", "title": "A", "authors": ["B. Tern et al."]}',
    "bibtex": "@incollection{a, title = {A}, author = {Tern, B. and others}}",
    "ris": "TY  - CHAP\nTI  - A\nAU  - Tern, B.\nAU  - et al.\nER  - ",
}


@pytest.mark.parametrize("content", CUT_SHORT.values(), ids=CUT_SHORT)
def test_a_reference_keeps_its_type_and_et_al_but_a_work_has_no_such_author(saved, content):
    path = saved("a.txt", content)
    [item], [work] = open_references(path).items(), read_works(path)
    assert (item.type, item.reference.authors) == ("book-chapter", [*TERN, OTHERS])
    assert work.authors == TERN


def test_names_in_two_scripts_keep_their_latin_form(read):
    line = (
        "[王明 Wang Ming], 2013, [种子学报(英文版), Seed Journal], V4, DOI [10.5555/a, 10.5555/b]"
    )
    expected = Reference(
        unstructured="Wang Ming, 2013, Seed Journal, V4, DOI [10.5555/a, 10.5555/b]"
    )
    assert read("a.txt", line) == read("a.jsonl", f'{{"unstructured": "{line}"}}') == [expected]


SUMMARIES = {
    "Read as JSON: title from 'Title', DOI from 'doi'.": '{"Title": "A"}\n{"doi": "10.5555/a"}',
    "Read as a table: title from 'TI', journal from 'SO'.": "TI\tSO\tAB\nA\tB\tC\n",
    "Read as one reference a line.": "10.5555/a\n",
    "Read as MEDLINE.": "PMID- 12\n",
}


@pytest.mark.parametrize(("summary", "content"), SUMMARIES.items())
def test_the_summary_says_what_was_read(saved, summary, content):
    assert open_references(saved("a.txt", content)).summary == summary


# How many references have a DOI, and how many a PMID, in a field or a link.
IDENTIFIER_COUNTS = {
    "asr_cinahl.ris": (9, 0),
    "asr_cochrane.csv": (3, 3),
    "asr_embase.xlsx": (10, 10),
    "asr_pubmed.ris": (50, 50),
    "asr_scopus.ris": (10, 7),
    "lit_scopus.csv": (44, 24),
    "reflib_blue-light.xml": (72, 102),
    "syn_WoS_txt_example.txt": (4, 1),
}


def test_real_exports_give_their_true_counts(samples):
    with (samples / "lists" / "exports.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) >= 23
    for row in rows:
        items = list(open_references(samples / "lists" / "exports" / row["file"]).items())
        assert len(items) == int(row["true_references"].removeprefix("about ")), row["file"]
        references = [item.reference for item in items if not item.raw.startswith("@set")]
        assert all(one.unstructured or (one.title and one.year) for one in references), row["file"]


@pytest.mark.parametrize(("name", "counts"), IDENTIFIER_COUNTS.items())
def test_real_exports_keep_their_identifiers(samples, name, counts):
    found = [item.reference for item in open_references(samples / "lists/exports" / name).items()]
    assert (sum(bool(one.doi) for one in found), sum(bool(one.pmid) for one in found)) == counts
