import pytest

from citelake.errors import UsageError
from citelake.lists.works import read_works
from citelake.schema.record import Author, Figures, Funder, Record
from citelake.sources.problems import Reject

WORK = Record(
    "w", "", doi="10.5555/a", pmid="12", authors=[Author("A.", "Tern")], year=2004, volume="3"
)
LINES = {
    "clean": '{"id":"w","doi":"10.5555/A","pmid":"12","year":2004,"volume":"3",'
    '"authors":[{"given":"A.","family":"Tern"}]}',
    "other types": '{"id":"w","doi":"https://doi.org/10.5555/a","pmid":12,"year":"2004-05",'
    '"volume":3,"authors":["Tern, A."],"title":"","extra":{}}',
}


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_work(saved, line):
    assert list(read_works(saved("works.jsonl", line))) == [WORK]


def test_bad_lines_are_rejects(saved):
    path = saved("works.jsonl", f'{{"title": "Seeds"}}\n\nbroken\n{LINES["clean"]}\n')
    assert list(read_works(path)) == [
        Reject("line 1", "no valid identifier", '{"title": "Seeds"}'),
        Reject("line 3", "not valid JSON", "broken"),
        WORK,
    ]


@pytest.mark.parametrize(("content", "message"), [("", "is empty"), ("id,title", "has no works")])
def test_a_file_without_works_is_refused(saved, content, message):
    with pytest.raises(UsageError, match=message):
        list(read_works(saved("works.jsonl", content)))


def test_a_real_catalog(samples):
    works = list(read_works(samples / "matching" / "dblp-scholar" / "works.jsonl.gz"))
    assert len(works) == 2616
    assert all(work.title for work in works)


ABSTRACT = "Half (50%) of the seeds grow."
SHORT = ["Skua F, 2001, BULL ECOL, V9, P5, DOI 10.5555/s_1", "[Anonymous], 1999, REEDS"]
FULL = ["Skua F.; Auk G., Mud, Bull Ecol, 9, pp. 5-7, (2001)", "Reeds and rushes, (1999)"]
ADDRESSES = ["[Tern, Ada; Wren, Will] Reed Univ, Leeds", "[Wren, Will] Fen Inst, Ely"]
PLACES = "Reed Univ, Leeds; Fen Inst, Ely"
EXPORTS = {
    "wos.tsv": "PT\tAU\tTI\tAB\tC1\tCR\tTC\tSN\tDT\tDA\nJ\tTern, A; Wren, W\tSeeds\t"
    f"{ABSTRACT}\t{'; '.join(ADDRESSES)}\t{'; '.join(SHORT)}\t7\t0305-1048\tArticle\t"
    "2024-08-05\t\n",
    "wos-sheet.csv": "Authors,Article Title,Abstract,Addresses,Affiliations,Cited References,"
    '"Times Cited, WoS Core",ISSN,Document Type,Date of Export\n"Tern, A; Wren, W",Seeds,'
    f'{ABSTRACT},"{"; ".join(ADDRESSES)}",Reed,"{"; ".join(SHORT)}",7,0305-1048,Article,2024-08-05',
    "wos.txt": "FN Web of Science\nVR 1.0\nPT J\nAU Tern, A\n   Wren, W\nTI Seeds\nDT Article\n"
    f"AB {ABSTRACT}\nC1 {ADDRESSES[0]}.\n   {ADDRESSES[1]}.\nCR {SHORT[0]}\n   {SHORT[1]}\n"
    "TC 7\nSN 0305-1048\nDA 2024-08-05\nER\nEF\n",
    "wos.bib": "@article{ WOS:1,\nAuthor = {Tern, Ada and Wren, Will},\nTitle = {{Seeds}},\n"
    "Abstract = {{Half (50\\%) of the\n   seeds grow.}},\nType = {{Article}},\n"
    "Affiliation = {{Tern, A (Corresponding Author), Reed Univ, Leeds.\n"
    "   Tern, Ada; Wren, Will, Reed Univ, Leeds.\n   Wren, Will, Fen Inst, Ely.}},\n"
    "Cited-References = {{Skua F, 2001, BULL ECOL, V9, P5, DOI 10.5555/s\\_1.\n"
    "   {[}Anonymous], 1999, REEDS.}},\nTimes-Cited = {{7}},\nISSN = {{0305-1048}},\n"
    "Unique-ID = {{WOS:1}},\nDA = {{2024-08-05}},\n}\n",
    "scopus.csv": "Authors,Title,Cited by,Affiliations,Authors with affiliations,Abstract,"
    f'References,ISSN,Document Type\nTern A.; Wren W.,Seeds,7,"{PLACES}","Tern A., Reed Univ, '
    f'Leeds; Wren W., Reed Univ, Leeds, Fen Inst, Ely",{ABSTRACT},"{"; ".join(FULL)}",03051048,'
    "Article\n",
    "scopus.ris": "TY  - JOUR\nAU  - Tern, A.\nTI  - Seeds\nAD  - Reed Univ, Leeds\n"
    f"AD  - Fen Inst, Ely\nAB  - {ABSTRACT}\nSN  - 03051048 (ISSN)\nM3  - Article\n"
    f"N1  - Export Date: 05 August 2024; Cited By: 7\nN1  - References: {FULL[0]};\n{FULL[1]}\n"
    "ER  -\n",
    "scopus.bib": "Scopus\nEXPORT DATE: 05 August 2024\n\n@ARTICLE{Tern2004,\ntitle = {Seeds},\n"
    f"affiliations = {{{PLACES}}},\nabstract = {{{ABSTRACT}}},\nissn = {{03051048}},\n"
    f"references = {{{'; '.join(FULL)}}},\ntype = {{Article}},\nnote = {{Cited by: 7}}\n}}\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_keeps_its_references_and_details(saved, name):
    (work,) = read_works(saved(name, EXPORTS[name]))
    assert (work.abstract, work.issns, work.type) == (ABSTRACT, ["0305-1048"], "journal-article")
    is_dated = name not in ("scopus.csv", "scopus.bib")
    assert work.figures == Figures(7, date="2024-08-05" if is_dated else None)
    doi = "10.5555/s_1" if name.startswith("wos") else None
    cited = [(one.year, one.volume, one.first_page, one.doi) for one in work.refs]
    assert cited == [(2001, "9", "5", doi), (1999, None, None, None)]
    assert [author.family for author in work.refs[1].authors] == []

    reed, fen = PLACES.split("; ")
    names_authors = name not in ("scopus.ris", "scopus.bib")
    places = [(1, reed), (2, reed), (2, fen)] if names_authors else [(None, reed), (None, fen)]
    assert [(one.author_index, one.name) for one in work.affiliations] == places


PAGES = {
    "wos.tsv": ("TI\tBP\tEP\nSeeds\t58\t67\n", "67"),
    "continued.tsv": ("TI\tBP\tEP\nSeeds\t58\t+\n", None),
    "wos.txt": ("PT J\nTI Seeds\nBP 58\nEP 67\nER\n", "67"),
    "own tag.ris": ("TY  - JOUR\nTI  - Seeds\nSP  - 58\nEP  - 67\nER  -\n", "67"),
    "short range.ris": ("TY  - JOUR\nTI  - Seeds\nSP  - 158-67\nER  -\n", "167"),
    "scopus.csv": ("Title,Page start,Page end\nSeeds,58,67.0\n", "67"),
    "refworks.csv": ("Title,Start Page,Other Pages\nSeeds,,e226\n", None),
    "range.bib": ("@article{a, title={Seeds}, pages={58--67}}\n", "67"),
}


@pytest.mark.parametrize("name", PAGES)
def test_an_export_keeps_its_last_page(saved, name):
    content, last_page = PAGES[name]
    assert [work.last_page for work in read_works(saved(name, content))] == [last_page]


FUNDING = {
    "wos.tsv": "TI\tFU\nSeeds\tReed, Fen Fund [A 1, B2] Funding Source: UKRI; Mud Trust;  [C3]\n",
    "wos.txt": "PT J\nTI Seeds\nFU Reed, Fen Fund [A 1,\n   B2]; Mud Trust\nER\n",
    "wos.ris": "TY  - JOUR\nTI  - Seeds\nFU  - Reed, Fen Fund [A 1, B2]; Mud Trust\nER  -\n",
    "wos.bib": "@article{a, Title={Seeds},\n"
    "Funding-Acknowledgement = {{Reed, Fen Fund {[}A 1,\n   B2]; Mud Trust}}}\n",
    "older scopus.csv": "Title,Funding Details\n"
    'Seeds,"C3;\xa0Reed, Fen Fund,\xa0RFF: A 1,\xa0B2;\xa0Mud Trust,\xa0MT"\n',
    "scopus.csv": "Title,Funding Details\n"
    'Seeds,"Reed, Fen Fund, RFF, (A 1, B2); Reed, Fen Fund, RFF; Mud Trust; Bog Fund, BF, 12"\n',
}


@pytest.mark.parametrize("name", FUNDING)
def test_an_export_keeps_its_funders(saved, name):
    (work,) = read_works(saved(name, FUNDING[name]))
    funders = [Funder("Reed, Fen Fund", None, ["A 1", "B2"]), Funder("Mud Trust", None, [])]
    assert work.funders == funders


# How many works have a last page, and how many a funder.
REAL_COUNTS = {
    "wos_tab_delimited_win_utf16.txt": (47, 11),
    "asr_webofscience.ris": (5, 6),
    "asr_scopus.csv": (2, 7),
    "lit_scopus.csv": (38, 21),
}


@pytest.mark.parametrize(("name", "counts"), REAL_COUNTS.items())
def test_real_exports_keep_their_last_pages_and_funders(samples, name, counts):
    works = list(read_works(samples / "lists" / "exports" / name))
    assert sum(bool(work.last_page) for work in works) == counts[0]
    assert sum(bool(work.funders) for work in works) == counts[1]


def test_a_work_keeps_its_name_when_its_details_change(saved):
    contents = [
        "Title,Pages\nSeeds,5\n",
        f"Title,Pages,Cited by,Abstract,References\nSeeds,5-9,7,{ABSTRACT},A map of reeds\n",
    ]
    (bare,), (full,) = (list(read_works(saved("a.csv", one), for_lake=True)) for one in contents)
    assert bare.record_id == full.record_id != ""


def test_two_works_with_one_key_of_scopus_get_its_ids(saved):
    entry = (
        "@ARTICLE{Tern2004, title={Seeds}, url={https://a.test/?eid=2-s2.0-%d}, source={Scopus}}\n"
    )
    works = read_works(saved("a.bib", entry % 1 + entry % 2), for_lake=True)
    assert [work.record_id for work in works] == ["2-s2.0-1", "2-s2.0-2"]


def test_dspace_has_a_column_for_each_language(saved):
    content = (
        "id,dc.contributor.author,dc.contributor.author[en],dc.title[de],dc.title[],dc.type[en],"
        "dc.date.issued,dc.description.abstract[de],dc.description.abstract[en]\n"
        'w,"Tern, A.::ab-12::600||Wren, W.","Skua, F.",,Seeds||Samen,Thesis,2004-05,,They grow.\n'
    )
    authors = [Author("A.", "Tern"), Author("W.", "Wren"), Author("F.", "Skua")]
    fields = {"type": "dissertation", "title": "Seeds", "year": 2004, "abstract": "They grow."}
    assert list(read_works(saved("a.csv", content))) == [Record("w", "", authors=authors, **fields)]


def test_a_real_export_has_as_many_references_as_it_says(samples):
    works = list(read_works(samples / "lists" / "exports" / "wos_tab_delimited_win_utf16.txt"))
    assert sum(len(work.refs) for work in works) == 2911
