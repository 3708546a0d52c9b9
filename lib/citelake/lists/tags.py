"""Makes an item of a record whose values are named by tags, as in RIS, MEDLINE or EndNote."""

import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse

from citelake.identifiers.doi import repair_doi
from citelake.identifiers.works import find_identifiers
from citelake.lists.item import Item, entry_cells
from citelake.lists.values import item_of
from citelake.sources.cleaning import people

# A format's tags for each field, the best first, with spaces between them. Beside the fields:
#   book        the container, if there is no other and it is not the title
#   locator     an article number, among other ways to find the work
#   other_doi   where some databases put the DOI, and others something else
#   database    the names of the database and its provider
#   accession   the record's number in that database
#   custom2, custom3, custom5   EndNote's free fields, where databases put PMIDs and PMCIDs
Tags = Mapping[str, str]
Tagged = Mapping[str, Sequence[str]]

_FIELDS = (
    *("id", "title", "year", "container", "container_short", "volume", "issue", "first_page"),
    *("article_number", "doi", "pmid", "pmcid", "isbn", "url"),
)
_PMID_PLACES = {
    "accession": re.compile(r"pubmed|medline|nlm", re.IGNORECASE),
    "custom2": re.compile(r"scopus", re.IGNORECASE),
    "custom5": re.compile(r"embase", re.IGNORECASE),
}
# Some databases put all names on one line. An entity's semicolon does not part them.
_NAME = re.compile(r"(?:&#?\w{1,9};|[^;])+")
_LABELLED_PMID = re.compile(r"\b(?:PUBMED|MEDLINE|PMID)[: ]+([0-9]+)\b")


def tagged_item(tagged: Tagged, tags: Tags) -> Item:
    def every(field: str) -> list[str]:
        return [text for tag in tags.get(field, "").split() for text in tagged.get(tag, ()) if text]

    values = {field: _first(every(field)) for field in _FIELDS}
    if not values["container"] and (book := _first(every("book"))) != values["title"]:
        values["container"] = book
    numbers = filter(str.isalnum, every("locator"))
    values["article_number"] = values["article_number"] or next(numbers, "")
    values["doi"] = values["doi"] or _doi(every("other_doi"))
    values["pmcid"] = values["pmcid"] or next(filter(_is_pmcid, every("custom2")), "")
    if not values["doi"]:
        values["url"] = next(filter(find_identifiers, every("url")), values["url"])

    databases = " ".join(every("database"))
    own = [_first(every(place)) for place, name in _PMID_PLACES.items() if name.search(databases)]
    labelled = _LABELLED_PMID.findall(" ".join(every("accession") + every("custom3")))
    values["pmid"] = values["pmid"] or _first([*labelled, *filterfalse(_is_pmcid, own)])

    # Editors count only if there are no authors.
    by_tag = ([name for name in tagged.get(tag, ()) if name] for tag in tags["authors"].split())
    values["authors"] = "; ".join(next(filter(None, by_tag), []))
    names = _NAME.findall(values["authors"])
    item = item_of(values, people.present(map(people.split_author, names)))
    item.cells = entry_cells(values)
    return item


def _first(texts: Sequence[str]) -> str:
    return next(filter(None, texts), "")


def _is_pmcid(text: str) -> bool:
    return text.startswith("PMC")


def _doi(texts: list[str]) -> str:
    dois = (repair_doi(text.removesuffix("[doi]")) for text in texts if not text.endswith("[pii]"))
    return next(filter(None, dois), "")
