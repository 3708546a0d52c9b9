"""Maps the column names and JSON keys that people and databases use to reference fields."""

import re
from collections.abc import Mapping, Sequence

Synonyms = Mapping[str, Sequence[str]]

# Lower-case names for each field, the best first. Two-letter names are Web of Science's tags.
_NAMES = {
    "id": "ut id referenceid refid key citationkey citekey bibtexkey eid utuniquewosid",
    "unstructured": "unstructured referencetext referencestring citationtext citationstring "
    "fullreference fullcitation rawreference rawcitation unstructuredcitation "
    "bibliographiccitation citedreference citation reference text raw ref",
    "title": "title articletitle documenttitle papertitle itemtitle primarytitle worktitle "
    "titel titre título titulo ti titleprimary displayname dctitle",
    "subtitle": "subtitle",
    "authors": "authors author authorfullnames authornames authorname authorlist creators "
    "creator firstauthor autor autoren auteur auteurs autores au af authorsprimary "
    "authorshipsauthordisplayname authorshipsrawauthorname contributors dccontributorauthor "
    "dccreator",
    "year": "year publicationyear pubyear yearpublished yearofpublication publishedyear py "
    "publicationdate pubdate datepublished issued published date jahr année año dcdateissued",
    "container": "container containertitle journal journaltitle journalname sourcetitle "
    "publicationtitle journalbook booktitle venue publication periodical zeitschrift revue "
    "revista so periodicalfull primarylocationsourcedisplayname hostvenuedisplayname pubtitle "
    "journalabbreviation periodicalabbrev titlesecondary secondarytitle source "
    "dcrelationjournal dcrelationispartof",
    "container_short": "containershort",
    "volume": "volume vol volumenumber vl bibliovolume journalvolume",
    "issue": "issue issuenumber is biblioissue journalissue",
    "first_page": "firstpage startpage pagestart beginningpage pages page pagerange pp bp "
    "bibliofirstpage pagination",
    "last_page": "lastpage endpage pageend endingpage otherpages ep bibliolastpage",
    "article_number": "articlenumber artno ar",
    "type": "type",
    "doi": "doi dois doilink doiurl articledoi doinumber digitalobjectidentifier di idsdoi itemdoi "
    "dcidentifierdoi",
    "pmid": "pmid pmids pubmedid pubmed pm idspmid medlinepmid dcidentifierpmid",
    "pmcid": "pmcid pmc idspmcid",
    "arxiv": "arxiv arxivid",
    "isbn": "isbn isbn13 isbns isbn10 issnisbn bn dcidentifierisbn",
    "url": "url link primarylocationlandingpageurl dcidentifieruri",
    "notes": "extra note notes",
    "entry_type": "itemtype entrytype referencetype",
}
FIELDS = {field: names.split() for field, names in _NAMES.items()}
# What only a catalog keeps. The two kinds of references are Web of Science's and Scopus's.
_DETAIL_NAMES = {
    "abstract": "abstract abstractnote ab dcdescriptionabstract",
    # Web of Science's references have its own abbreviation, J9, and not ISO's.
    "abbreviation": "journalabbreviation j9 journalisoabbreviation abbreviatedsourcetitle ji",
    "issn": "issn sn dcidentifierissn",
    "eissn": "eissn ei",
    "document_type": "documenttype dt dctype",
    "affiliations": "addresses c1 affiliations",
    "author_affiliations": "authorswithaffiliations",
    "funders": "fundingorgs fu",
    "funding_details": "fundingdetails",
    "cited_by_count": "timescitedwoscore timescited tc citedby citedbycount",
    "export_date": "dateofexport da",
    "cited_references": "citedreferences cr",
    "references": "references",
}
DETAILS = {detail: names.split() for detail, names in _DETAIL_NAMES.items()}
# DSpace has a column for each language of a field: dc.title[en_US].
_DSPACE_COLUMN = re.compile(r"(dc\.[\w.]+)(?:\[[\w*-]*\])?")
# Beside a title, these name what a work cites or how often it is cited, and not the work.
HEADINGS = (
    *("references", "citations", "bibliography", "referencelist", "citedreferences"),
    *("workscited", "literature", "literaturecited"),
)
_LABELS = {
    **{field: field.upper() for field in ("doi", "pmid", "pmcid", "isbn", "url")},
    **{"unstructured": "whole reference", "container": "journal", "arxiv": "arXiv id"},
}
_UNLISTED_FIELDS = ("type", "container_short", "last_page", "notes", "entry_type")
# A table can have several columns for these, such as ISBN and ISBN13, and fill any of them.
_REPEATED_FIELDS = ("doi", "pmid", "pmcid", "arxiv", "isbn", "notes")


def simplified(name: str) -> str:
    """Keeps only letters and digits, in lower case."""
    return "".join(filter(str.isalnum, name.casefold()))


def find_columns(names: Sequence[str], synonyms: Synonyms) -> dict[str, int]:
    """Returns the column index of each field that one of the names stands for."""
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if len(name) < 100:
            places.setdefault(simplified(name), place)
    found = {}
    for field, known_names in synonyms.items():
        if best := next((name for name in known_names if name in places), None):
            found[field] = places[best]
    return found


def dspace_field(name: str) -> str | None:
    found = _DSPACE_COLUMN.fullmatch(name.strip())
    return found[1] if found else None


def reference_columns(names: Sequence[str]) -> dict[str, int]:
    names = _meaningful(names)
    found = find_columns(names, FIELDS)
    if "title" in found:
        return found
    return find_columns(names, {"unstructured": HEADINGS}) | found


def columns_like(place: int, names: Sequence[str]) -> list[int]:
    """Returns the columns that have the same field as the one at this place, which is the first."""
    plain = [simplified(name) for name in _meaningful(names)]
    synonyms = next((FIELDS[one] for one in _REPEATED_FIELDS if plain[place] in FIELDS[one]), [])
    if dspace_field(names[place]):
        synonyms = [*synonyms, plain[place]]
    return [place, *(at for at, name in enumerate(plain) if name in synonyms and at != place)]


def detail_columns(names: Sequence[str]) -> dict[str, int]:
    taken = reference_columns(names).values()
    found = find_columns(_meaningful(names), DETAILS)
    return {detail: place for detail, place in found.items() if place not in taken}


def _meaningful(names: Sequence[str]) -> list[str]:
    # Initials such as "P. M." look like two-letter tags, so tags count only if TI is among them.
    is_abbreviated = any(name.strip().endswith(".") for name in names)
    has_tags = not is_abbreviated and any(name.strip().lower() == "ti" for name in names)
    names = [dspace_field(name) or name for name in names]
    return [name if has_tags or not _is_like_initials(name) else "" for name in names]


def _is_like_initials(name: str) -> bool:
    return len(name) < 10 and len(simplified(name)) == 2 and name.strip().lower() != "id"


def describe_columns(names: Mapping[str, str]) -> str:
    """Says which column gives each field of a reference, as in "title from 'TI'"."""
    return ", ".join(
        f"{_LABELS.get(field, field.replace('_', ' '))} from {names[field].strip()!r}"
        for field in FIELDS
        if field in names and field not in _UNLISTED_FIELDS
    )


def can_be_matched(fields: Mapping[str, int]) -> bool:
    enough_alone = {"unstructured", "title", "doi", "pmid", "pmcid", "arxiv", "isbn", "url"}
    has_place = "container" in fields and ("volume" in fields or "first_page" in fields)
    return has_place or not enough_alone.isdisjoint(fields)
