import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from citelake.lists.references import open_references
from citelake.lists.values import OTHERS
from citelake.lists.works import read_works
from citelake.schema.record import Author, Reference

BIBITEMS = {
    "plain": (
        r"""\bibitem{k}
        A.~M{\"o}we. % checked
        \newblock Seeds \& soil.
        \newblock {\em Bull. Ecol.}, 12\penalty0 (3):\penalty0 33--40, 2004{\natexlab{a}}.""",
        "A. Möwe. Seeds & soil. Bull. Ecol., 12(3):33–40, 2004.",
    ),
    "a link that hides a doi": (
        r"""\bibitem[{Tern et~al.(2004)Tern, [Auk]}]{k} B. Tern. 2004.
        \href {https://doi.org/10.5555/a--1} {Seeds}. \url{http://example.org/~a%20b}""",
        "B. Tern. 2004. Seeds. http://example.org/~a%20b doi:10.5555/a--1",
    ),
    "revtex": (
        r"""\bibitem [{\citenamefont {Tern}(2004)}]{k}%
        \BibitemOpen \bibfield {author} {\bibinfo {author} {\bibfnamefont {B.}~\bibnamefont
        {Tern}},\ }\href {\doibase 10.5555/%
        a.1} {\bibfield {journal} {\bibinfo {journal} {Bull. Ecol.}\ }\textbf {\bibinfo {volume}
        {12}},\ \bibinfo {pages} {33} (\bibinfo {year} {2004})}\BibitemShut {NoStop}%""",
        "B. Tern, Bull. Ecol. 12, 33 (2004) doi:10.5555/a.1",
    ),
    "astronomy": (
        r"\bibitem[Tern(2004)]{k} Tern B., 2004, \mn@doi [\apj] {10.5555/a\_1}, 12, 33",
        "Tern B., 2004, apj doi:10.5555/a_1, 12, 33",
    ),
    "acm": (
        r"""\bibitem{k} B. Tern. \showarticletitle{The \texttt{seed} tool}. \urldef\tempurl%
        \url{https://doi.org/10.5555/a} \showDOI{\tempurl} \showeprint[arxiv]{1501.00001}""",
        "B. Tern. The seed tool. https://doi.org/10.5555/a arXiv:1501.00001",
    ),
    "written by hand": (
        r"\bibitem{k} B. Tern, ``Seeds,'' Bull.\ Ecol.\ {\bf 12}, doi:10.5555/a\_1--2",
        'B. Tern, "Seeds," Bull. Ecol. 12, doi:10.5555/a_1--2',
    ),
    "a repeated author": (
        r"\bibitem{k} \bysame, \emph{Seeds and soil}, 2004.",
        "———, Seeds and soil, 2004.",
    ),
    "harvard": (
        r"\harvarditem[Tern]{Tern and Auk}{2004}{k} Tern, B. \harvardand\ Auk, F. 2004, Seeds.",
        "Tern, B. and Auk, F. 2004, Seeds.",
    ),
}


def bibliography(items):
    return (
        f"\\begin{{thebibliography}}{{9}}\n% \\bibitem{{x}}\n{items}\n\\end{{thebibliography}}\nEnd"
    )


@pytest.mark.parametrize(("code", "text"), BIBITEMS.values(), ids=BIBITEMS)
def test_a_bibitem_is_read_as_it_prints(saved, code, text):
    [item] = open_references(saved("a.txt", bibliography(code))).items()
    assert (item.id, item.reference.unstructured) == ("k", text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.lists(st.lists(st.sampled_from([*"{}[]$\\~ \n", r"\href", r"\emph", "a"])), min_size=1))
def test_no_code_loses_a_bibitem(saved, bodies):
    items = "\n".join(rf"\bibitem{{k{at}}} " + "".join(body) for at, body in enumerate(bodies))
    read = open_references(saved("a.bbl", bibliography(items))).items()
    assert [item.id for item in read] == [f"k{at}" for at in range(len(bodies))]


def test_a_biblatex_bbl_is_read_by_its_fields(read):
    entry = r"""\entry{k}{article}{}
      \name{author}{2}{}{%
        {{hash=1}{%
           family={M{\"o}we}, familyi={M\bibinitperiod}, given={Ada\bibnamedelima C.}}}%
        {{hash=2}{%
           family={Tern}, given={B.}, prefix={van}}}%
      }
      \strng{namehash}{1}
      \field{journaltitle}{Bull Ecol}
      \field{title}{{S}eeds}
      \field{year}{2004}
      \field{pages}{33\bibrangedash 40}
      \verb{doi}
      \verb 10.5555/a_1
      \endverb
    \endentry
    """
    authors = [Author("Ada C.", "Möwe"), Author("B.", "van Tern")]
    fields = {"year": 2004, "container": "Bull Ecol", "first_page": "33", "doi": "10.5555/a_1"}
    assert read("a.bbl", entry * 2) == [Reference(title="Seeds", authors=authors, **fields)]


OLD_NAMES = {
    "options": r"{2}{}{{{}{M{\"o}we}{M.}{Ada}{A.}{}{}{}{}}{{}{Tern}{T.}{B.}{B.}{van}{v.}{}{}}}",
    "with hashes": r"""{2}{}{%
        {{hash=1}{M{\"o}we}{M\bibinitperiod}{Ada}{A\bibinitperiod}{}{}{}{}}%
        {{uniquename=0,hash=2}{Tern}{T\bibinitperiod}{B.}{B\bibinitperiod}{van}{v}{}{}}%
      }""",
    "without options": r"{2}{{{M{\"o}we}{M.}{Ada}{A.}{}{}{}{}} {{Tern}{T.}{B.}{B.}{van}{v.}{}{}}}",
}


@pytest.mark.parametrize("names", OLD_NAMES.values(), ids=OLD_NAMES)
def test_names_as_old_releases_of_biblatex_wrote_them(read, names):
    entry = rf"\entry{{k}}{{book}}\true{{moreauthor}}\name{{author}}{names}\field{{title}}{{Seeds}}"
    [reference] = read("a.bbl", entry)
    assert reference.authors == [Author("Ada", "Möwe"), Author("B.", "van Tern"), OTHERS]


def test_crossref_gives_what_an_entry_lacks_but_no_identifier(read):
    content = """@inbook{a, title = {Seeds}, crossref = {B}, date = {2005}}
    @book{b, title = {Soil}, crossref = {c}, doi = {10.5555/b}}
    @mvbook{c, title = {Works}, author = {Tern, B.}, year = 2004}
    @misc{d, title = {Loop}, crossref = {d}, journal = {Rain}}"""
    authors = [Author("B.", "Tern")]
    assert read("a.bib", content) == [
        Reference(title="Seeds", authors=authors, year=2005, container="Soil"),
        Reference(title="Soil", authors=authors, year=2004, doi="10.5555/b"),
        Reference(title="Works", authors=authors, year=2004),
        Reference(title="Loop", container="Rain"),
    ]


def test_a_subtitle_is_part_of_a_reference_and_a_field_of_a_work(saved):
    path = saved("a.bib", "@book{a, title = {Seeds}, subtitle = {A history}}")
    [item], [work] = open_references(path).items(), read_works(path)
    assert item.reference.title == "Seeds: A history"
    assert (work.title, work.subtitle) == ("Seeds", "A history")


def test_bibtex_as_scopus_writes_it(saved):
    content = "@ARTICLE{van Tern,B2004,\ntitle={Seeds},\nart_number={e3},\npubmed_id={12},\n}"
    [item] = open_references(saved("a.bib", content)).items()
    assert (item.id, item.raw) == ("van Tern,B2004", content)
    assert item.reference == Reference(title="Seeds", first_page="e3", pmid="12")
