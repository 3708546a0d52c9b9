import gzip
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from citelake.errors import UsageError
from citelake.lists.json_list import NOT_AN_OBJECT
from citelake.lists.references import open_references
from citelake.lists.results import Result, write_results
from citelake.lists.values import BARE_NUMBER, NO_CONTENT, TOO_LONG
from citelake.schema.record import Author, Reference
from citelake.sources.csv_rows import OPEN_QUOTE

TEXT = "Möwe A, Tern B. Seeds, soil and rain. Bull Ecol. 2004;12:33-40."
STRING = Reference(unstructured=TEXT)
DOI = Reference(doi="10.5555/a.1")
SEEDS = Reference(
    title="Seeds, soil",
    authors=[Author("A.", "Möwe"), Author("B.", "Tern")],
    year=2004,
    container="Bull Ecol",
    volume="12",
    first_page="33",
)
JSON = (
    '{"id": "a", "title": "Seeds, soil", "year": 2004, "container": "Bull Ecol", "volume": "12", '
    '"authors": [{"given": "A.", "family": "Möwe"}, {"given": "B.", "family": "Tern"}], '
    '"first_page": "33"}'
)
HEADER = "Title,Authors,Year,Journal,Volume,Pages\n"
ROW = '"Seeds, soil","Möwe, A., Tern, B.",2004,Bull Ecol,12,33-40\n'
SEMICOLONS = HEADER.replace(",", ";") + 'Seeds, soil;"Möwe, A.; Tern, B.";2004;Bull Ecol;12;33\n'
BIBTEX = r"""% @article{old, title = {Commented out}}
@STRING{be = "Bull"}
@Article{a,
  Author = {M{\"o}we, A. and B. Tern},
  title = "{S}eeds,
           \emph{soil}",
  journal = BE # { Ecol}, year = 2004, volume = {12}, pages = {33--40},
}
"""
RIS = (
    "Provider: Example\n\nTY  - JOUR\nAU  - Möwe, A.\nAU  - Tern, B.\nT1  - Seeds,\n  soil\n"
    "PY  - 2004/05/01/\nJO  - Bull Ecol\nVL  - 12\nSP  - 33\nEP  - 40\nER  -\n"
)

SAME_FIELDS = {
    "json lines": ("a.jsonl", f"\n{JSON}\n\n"),
    "json array": ("a.JSON", f"[\n  {JSON}\n]"),
    "json by content": ("a", JSON),
    "json of other types": ("a.jsonl", JSON.replace("2004", '"2004a"').replace('"12"', "12.0")),
    "json with NaN": ("a.jsonl", JSON.replace('"id"', '"issue": NaN, "id"')),
    "csl json": (
        "a.json",
        '[{"title": "Seeds, soil", "author": [{"given": "A.", "family": "Möwe"}, "B. Tern"], '
        '"issued": {"date-parts": [[2004, 5]]}, "container-title": ["Bull Ecol"], '
        '"volume": 12, "page": "33-40"}]',
    ),
    "csv": ("a.csv", HEADER + ROW),
    "csv from windows": ("A.CSV", "\ufeff" + (HEADER + ROW).replace("\n", "\r\n")),
    "csv from an old mac": ("a.csv", (HEADER + ROW).replace("\n", "\r")),
    "csv gzipped": ("a.csv.gz", gzip.compress((HEADER + ROW).encode())),
    "csv by content": ("a.txt", HEADER + ROW),
    "title and empty rows": ("a.csv", f"References,,\n\n{HEADER},,,\n{ROW},,,,,\n"),
    "header repeated": ("a.csv", HEADER + ROW + HEADER),
    "semicolons": ("a.csv", SEMICOLONS),
    "sep line": ("a.csv", f"sep=;\n{SEMICOLONS}"),
    "spaces after commas": ("a.csv", HEADER.replace(",", ", ") + ROW.replace('","', '", "')),
    "line break in a cell": ("a.csv", HEADER + ROW.replace("Seeds, ", "Seeds,\n")),
    "zotero": (
        "a.csv",
        "Key,Publication Year,Author,Title,Publication Title,Date,Pages,Volume\n"
        'K1,2004,"Möwe, A.; Tern, B.","Seeds, soil",Bull Ecol,2005-01,33–40,12\n',
    ),
    "scopus": (
        "a.csv",
        "Authors,Title,Year,Source title,Volume,Art. No.,Page start,References,Source\n"
        'Möwe A.; Tern B.,"Seeds, soil",2004,Bull Ecol,12,,33,Skua F. Other work,Scopus\n',
    ),
    "web of science": (
        "savedrecs.txt",
        "PT\tAU\tTI\tSO\tID\tPY\tVL\tBP\tAB\tUT\n"
        'J\tMöwe, A.; Tern, B.\tSeeds, soil\tBull Ecol\tSOIL\t2004\t12\t33\t"Odd\tWOS:1\t\n',
    ),
    "labels as reference": ("a.csv", f"Reference,{HEADER}R1,{ROW}"),
    "bibtex": ("a.bib", BIBTEX),
    "bibtex by content": ("a.txt", BIBTEX),
    "bibtex from a web page": ("a.bib", BIBTEX.replace(" and ", "\u00a0and\u00a0")),
    "ris": ("a.ris", RIS),
    "ris from a word processor": ("a.txt", RIS.replace("  - ", "\u00a0 – ")),
    "ris by content, with no end": ("a.txt", RIS.removesuffix("ER  -\n")),
}


@pytest.mark.parametrize(("name", "content"), SAME_FIELDS.values(), ids=SAME_FIELDS)
def test_every_format_gives_the_same_fields(read, name, content):
    assert read(name, content) == [SEEDS]


LISTS = {
    "numbering": (
        "a.txt",
        f"References\n\n[1] {TEXT}\n2. {TEXT}\n(3) {TEXT}\n4\t{TEXT}\n• {TEXT}\n - {TEXT}",
        [STRING] * 6,
    ),
    "initials are no column names": (
        "a.txt",
        f"{TEXT}\nTern, A. R., Skua, PM, Auk, T. I., Seeds",
        [STRING, Reference(unstructured="Tern, A. R., Skua, PM, Auk, T. I., Seeds")],
    ),
    "nor are the words of a title": (
        "a.txt",
        "Tern A. 2004. On seeds, literature, and soil",
        [Reference(unstructured="Tern A. 2004. On seeds, literature, and soil")],
    ),
    "a year is no numbering": ("a.txt", "2004. Seeds", [Reference(unstructured="2004. Seeds")]),
    "identifiers": (
        "a.txt",
        "10.5555/A.1\n2. https://doi.org/10.5555/a.1.\nPMID: 12\nPMC123\n1501.00001v2\nW7\n14\n",
        [
            DOI,
            DOI,
            Reference(pmid="12"),
            Reference(pmcid="PMC123"),
            Reference(arxiv="1501.00001"),
            Reference(target="openalex:W7"),
            BARE_NUMBER,
        ],
    ),
    "only numbers": ("a.txt", "12\n34\n", [Reference(pmid="12"), Reference(pmid="34")]),
    "a heading that names the identifier": ("a.txt", "DOI\n10.5555/a.1\n", [DOI]),
    "too long a line": ("a.txt", f"{'word ' * 200_000}\n{TEXT}", [TOO_LONG, STRING]),
    "too long a cell": ("a.csv", f'text\n"{"x" * 200_000}"\n{TEXT}', [TOO_LONG, STRING]),
    "bad json": (
        "a.jsonl",
        f'{{"id": 1,\n[1]\n{{"id": 2}}\n{{"title": " "}}\n{{"DOI": "10.5555/A.1"}}\n"{TEXT}"',
        [NOT_AN_OBJECT, NOT_AN_OBJECT, NO_CONTENT, NO_CONTENT, DOI, STRING],
    ),
    "json strings": ("a.json", f'["{TEXT}", "10.5555/a.1"]', [STRING, DOI]),
    "one column, quoted or not": ("a.csv", f'Citation\n"{TEXT}"\n{TEXT}\n', [STRING] * 2),
    "one column, no header": ("a.csv", f'"{TEXT}"\n{TEXT}\n10.5555/a.1', [STRING, STRING, DOI]),
    "a known word far down is no header": (
        "a.csv",
        f"{TEXT}\n" * 4 + "Title\n",
        [*[STRING] * 4, Reference(unstructured="Title")],
    ),
    "an open quote spoils one row": (
        "a.csv",
        'doi,note\n10.5555/x,"open\n10.5555/a.1,b\n10.5555/a.1,"c"\n',
        [OPEN_QUOTE, DOI, DOI],
    ),
    "commas that were not quoted": (
        "a.csv",
        "title,year\nSeeds, soil,2004\n",
        ["more cells than the header: quote cells that hold ','"],
    ),
    "years": (
        "a.csv",
        "doi;year\n;2004a\n;2004-05-01\n;5/1/2004\n;2004.0\n;2,004\n;20040501\n"
        "10.5555/a.1;in press",
        [*[Reference(year=2004)] * 6, DOI],
    ),
    "what spreadsheets do to cells": (
        "a.csv",
        'title,pmid,pages\nNA,"990,000,001",12-Mar\n,990000001.0,\n,"=""990000001""",\n,9.9E+08,',
        [*[Reference(pmid="990000001")] * 3, NO_CONTENT],
    ),
    "bibtex identifiers and faults": (
        "a.bib",
        "@misc{a, doi = {10.5555/a\\_1}} @misc{a, eprint = {1501.00001}}\n"
        "@book{b, title = {Never closed,\n"
        "@book{c, title = {50% R&D \\& $\\alpha$}, author = {{Seeds and Soil}}}\n",
        [
            Reference(doi="10.5555/a_1"),
            Reference(arxiv="1501.00001"),
            "not a valid BibTeX entry: check its key, braces and commas",
            Reference(title="50% R&D & α", authors=[Author(None, "Seeds and Soil")]),
        ],
    ),
    "ris accession numbers": (
        "a.ris",
        "TY  - JOUR\nAN  - 12\nDP  - NLM\nTY  - JOUR\nAN  - 12\nDO  - 10.5555/a.1\nER  - \n",
        [Reference(pmid="12"), DOI],
    ),
}


@pytest.mark.parametrize(("name", "content", "expected"), LISTS.values(), ids=LISTS)
def test_lists(read, name, content, expected):
    assert read(name, content) == expected


REFUSED = {
    "empty": ("a.txt", " \n", "is empty"),
    "only a header": ("a.csv", HEADER, "has no references"),
    "an empty array": ("a.json", "[]", "has no references"),
    "not what its suffix says": ("a.bib", TEXT, "has no references"),
    "workbook": ("a.xlsx", b"PK\3\4....", "CSV UTF-8"),
    "latin-1": ("a.txt", TEXT.encode("latin-1"), "not UTF-8"),
    "latin-1 far down": ("a.txt", b"a b c d\n" * 20_000 + b"\xf6", "not UTF-8"),
    "utf-16": ("a.txt", "Seeds".encode("utf-16-le"), "not UTF-8"),
    "cut gzip": ("a.txt.gz", gzip.compress(TEXT.encode())[:-9], "cut short"),
    "cut array": ("a.json", f"[{JSON}, {JSON[:30]}", "not whole JSON"),
    "unknown columns": ("a.csv", "name,amount\nSeeds,3\n", "no column to match by"),
    "columns with no header": ("a.csv", "10.5555/a.1,2004\n", "no column to match by"),
    "other xml": ("a.xml", '<?xml version="1.0"?><PubmedArticleSet/>', "export it as RIS"),
    "cut xml": ("a.xml", "<xml><records><record><titles>", "not whole XML"),
    "latex without a bibliography": ("a.tex", "\\documentclass{article}\nWords\n", "no references"),
    "a row for each field": (
        "a.csv",
        "TITLE,Seeds\nAUTHOR NAMES,Tern A.\nSOURCE TITLE,Bull Ecol\nVOLUME,12\nISSUE,3\n",
        "fields by column",
    ),
}


@pytest.mark.parametrize(("name", "content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(read, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(name, content)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        open_references(tmp_path / "absent.txt")
    with pytest.raises(UsageError, match="give a file"):
        open_references(tmp_path)


def test_a_repeated_id_is_reported_once_however_many_passes(saved):
    references = open_references(saved("a.csv", "id,title\nx,A\n,B\nx,C\n"))
    for _ in range(2):
        assert [item.id for item in references.items()] == ["x", "2", "x"]
    [warning] = references.warnings
    assert "repeated id: 'x' (item 3)" in warning


PIECES = [*'",;\t\n\r{}[]\\%#$= ', "@a{k,", "title", "doi", "TY  - ", "ER  - ", "10.5555/a", "é"]


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("txt", ""), ("csv", "title,doi\n"), ("jsonl", ""), ("bib", "@a{k,title="), ("ris", "TY  - ")],
)
@settings(suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture])
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_is_refused_or_given_back(saved, suffix, start, pieces):
    path = saved(f"a.{suffix}", start + "".join(pieces))
    with suppress(UsageError):
        references = open_references(path)
        items = list(references.items())
        assert all((item.reference is None) != (item.problem is None) for item in items)
        results = [Result("w", "10.5555/a", "T", "strong", "r", 1.0)] * len(items)
        write_results(references, results, path.with_name("out.tsv"))
        *rows, _ = path.with_name("out.tsv").read_text().split("\n")
        assert len(rows) == len(items) + 1
        assert len({row.count("\t") for row in rows}) == 1
        if suffix in ("bib", "ris"):
            write_results(references, results, path.with_stem("out"))
