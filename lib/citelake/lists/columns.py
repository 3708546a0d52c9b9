"""Maps the column names and JSON keys that people and databases use to reference fields."""

from collections.abc import Mapping, Sequence

Synonyms = Mapping[str, Sequence[str]]

# Lower-case names for each field, the best first. Two-letter names are Web of Science's tags.
_NAMES = {
    "id": "ut id referenceid refid key citationkey citekey bibtexkey eid utuniquewosid",
    "unstructured": "unstructured referencetext referencestring citationtext citationstring "
    "fullreference fullcitation rawreference rawcitation unstructuredcitation "
    "bibliographiccitation citedreference citation reference text raw ref",
    "title": "title articletitle documenttitle papertitle itemtitle primarytitle worktitle "
    "titel titre título titulo ti titleprimary displayname",
    "subtitle": "subtitle",
    "authors": "authors author authorfullnames authornames authorname authorlist creators "
    "creator firstauthor autor autoren auteur auteurs autores au af authorsprimary "
    "authorshipsauthordisplayname authorshipsrawauthorname contributors",
    "year": "year publicationyear pubyear yearpublished yearofpublication publishedyear py "
    "publicationdate pubdate datepublished issued published date jahr année año",
    "container": "container containertitle journal journaltitle journalname sourcetitle "
    "publicationtitle journalbook booktitle venue publication periodical zeitschrift revue "
    "revista so periodicalfull primarylocationsourcedisplayname hostvenuedisplayname pubtitle "
    "journalabbreviation periodicalabbrev titlesecondary secondarytitle source",
    "container_short": "containershort",
    "volume": "volume vol volumenumber vl bibliovolume journalvolume",
    "issue": "issue issuenumber is biblioissue journalissue",
    "first_page": "firstpage startpage pagestart beginningpage pages page pagerange pp bp "
    "bibliofirstpage pagination",
    "last_page": "lastpage bibliolastpage",
    "article_number": "articlenumber artno ar",
    "type": "type",
    "doi": "doi dois doilink doiurl articledoi doinumber digitalobjectidentifier di idsdoi itemdoi",
    "pmid": "pmid pmids pubmedid pubmed pm idspmid medlinepmid",
    "pmcid": "pmcid pmc idspmcid",
    "arxiv": "arxiv arxivid",
    "isbn": "isbn isbn13 isbns isbn10 issnisbn bn",
    "url": "url link primarylocationlandingpageurl",
}
FIELDS = {field: names.split() for field, names in _NAMES.items()}
# Beside a title, these name what a work cites or how often it is cited, and not the work.
HEADINGS = (
    *("references", "citations", "bibliography", "referencelist", "citedreferences"),
    *("workscited", "literature", "literaturecited"),
)
_LABELS = {
    **{field: field.upper() for field in ("doi", "pmid", "pmcid", "isbn", "url")},
    **{"unstructured": "whole reference", "container": "journal", "arxiv": "arXiv id"},
}
_CATALOG_FIELDS = ("type", "container_short", "last_page")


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


def reference_columns(names: Sequence[str]) -> dict[str, int]:
    # Initials such as "P. M." look like two-letter tags, so tags count only if TI is among them.
    is_abbreviated = any(name.strip().endswith(".") for name in names)
    has_tags = not is_abbreviated and any(name.strip().lower() == "ti" for name in names)
    if not has_tags:
        names = ["" if _is_like_initials(name) else name for name in names]
    found = find_columns(names, FIELDS)
    if "title" in found:
        return found
    return find_columns(names, {"unstructured": HEADINGS}) | found


def _is_like_initials(name: str) -> bool:
    return len(name) < 10 and len(simplified(name)) == 2 and name.strip().lower() != "id"


def describe_columns(names: Mapping[str, str]) -> str:
    """Says which column gives each field of a reference, as in "title from 'TI'"."""
    return ", ".join(
        f"{_LABELS.get(field, field.replace('_', ' '))} from {names[field].strip()!r}"
        for field in FIELDS
        if field in names and field not in _CATALOG_FIELDS
    )


def can_be_matched(fields: Mapping[str, int]) -> bool:
    enough_alone = {"unstructured", "title", "doi", "pmid", "pmcid", "arxiv", "isbn", "url"}
    has_place = "container" in fields and ("volume" in fields or "first_page" in fields)
    return has_place or not enough_alone.isdisjoint(fields)
