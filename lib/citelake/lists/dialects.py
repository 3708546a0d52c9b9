"""Describes the formats that name values by tags, and makes an item of a record's values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse

from citelake.identifiers.doi import repair_doi
from citelake.identifiers.works import find_identifiers
from citelake.lists.columns import DETAILS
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
#   notes       where Scopus and Web of Science put some of `columns.DETAILS`
Tags = Mapping[str, str]
Tagged = Mapping[str, Sequence[str]]

_FORMATS = ("RIS", "MEDLINE", "Web of Science", "EndNote", "RefWorks")
# Each field's tags in these formats.
_TAGS = {
    "id": ("ID", "PMID OID", "UT", "", "ID"),
    "entry_type": ("TY", "PT", "DT", "%0", "RT"),
    "title": ("TI T1 CT BT", "TI BTI TT", "TI", "%T %B", "T1"),
    "authors": ("AU A1 A2 ED", "FAU AU CN FED ED", "AF AU CA GP BE", "%A %E %Y", "A1 A2"),
    "year": ("PY Y1 DA", "DP", "PY EA", "%D %8", "YR FD"),
    "container": ("JF T2 JO JA J2 J1", "JT TA", "SO JI J9", "%J", "JF JO T2"),
    "container_short": ("", "TA", "J9 JI", "", ""),
    "book": ("BT", "BTI", "", "%B", ""),
    "volume": ("VL", "VI", "VL", "%V", "VO"),
    "issue": ("IS", "IP", "IS", "%N", "IS"),
    "first_page": ("SP", "PG", "BP", "%P", "SP"),
    "last_page": ("EP", "", "EP", "", "OP"),
    "article_number": ("C7", "", "AR", "", ""),
    "locator": ("", "LID", "", "", ""),
    "doi": ("DO DI", "", "DI", "", "DO"),
    "other_doi": ("L3 M3", "AID LID", "", "%R", ""),
    "pmid": ("PM", "PMID", "PM", "", ""),
    "pmcid": ("", "PMC", "", "", ""),
    "isbn": ("SN", "ISBN", "BN", "%@", "SN"),
    "url": ("UR", "", "", "%U", "UL LK"),
    "database": ("DB DP", "", "", "%~ %W", "DB DS"),
    "accession": ("AN", "", "UT", "%M", "AN"),
    "custom2": ("C2", "", "", "%2", ""),
    "custom3": ("C3", "", "", "%3", ""),
    "custom5": ("C5", "", "", "%5", ""),
    "abstract": ("AB N2", "AB", "AB", "%X", "AB"),
    "abbreviation": ("J9 JI J2", "", "", "", ""),
    "issn": ("SN", "", "SN", "", ""),
    "eissn": ("", "", "EI", "", ""),
    "document_type": ("M3", "", "DT", "", ""),
    "affiliations": ("AD", "", "C1", "", ""),
    "funders": ("FU", "", "FU", "", ""),
    "cited_by_count": ("", "", "TC", "", ""),
    "export_date": ("", "", "DA", "", ""),
    "cited_references": ("CR", "", "CR", "", ""),
    "notes": ("N1", "", "", "", ""),
}
_FIELDS = (
    *("id", "title", "year", "container", "container_short", "volume", "issue", "first_page"),
    *("last_page", "article_number", "doi", "pmid", "pmcid", "isbn", "url", "entry_type"),
)
_ONE_A_LINE = ("authors", "url", "cited_references", "affiliations")
_PMID_PLACES = {
    "accession": re.compile(r"pubmed|medline|nlm", re.IGNORECASE),
    "custom2": re.compile(r"scopus", re.IGNORECASE),
    "custom5": re.compile(r"embase", re.IGNORECASE),
}
# Some databases put all names on one line. An entity's semicolon does not part them.
_NAME = re.compile(r"(?:&#?\w{1,9};|[^;])+")
_LABELLED_PMID = re.compile(r"\b(?:PUBMED|MEDLINE|PMID)[: ]+([0-9]+)\b")


@dataclass(frozen=True)
class Dialect:
    name: str
    sign: re.Pattern[str]  # a line that no other format has
    line: re.Pattern[str]  # gives the tag and the value
    tags: Tags
    openers: tuple[str, ...] = ()  # a record has each once, mostly at its start
    borders: tuple[str, ...] = ()  # stand between records
    wraps_names: bool = False  # else a line with no tag, after a name, is another name

    def tag(self, line: str) -> str | None:
        found = self.line.match(line)
        return found[1] if found else None

    def values_by_tag(self, lines: Iterable[str]) -> Tagged:
        """Collects a record's values. A line with no tag continues the one before."""
        one_a_line = " ".join(self.tags.get(field, "") for field in _ONE_A_LINE).split()
        parts: dict[str, list[list[str]]] = defaultdict(list)
        tag = ""
        parts[tag].append([])
        for line in lines:
            if found := self.line.match(line):
                tag = found[1]
                parts[tag].append([found[2] or ""])
            elif tag in one_a_line and not self.wraps_names:
                parts[tag].append([line])
            else:
                parts[tag][-1].append(line)
        return {tag: list(map(_joined, values)) for tag, values in parts.items()}

    def item(self, lines: list[str]) -> Item:
        item = tagged_item(self.values_by_tag(lines), self.tags)
        item.raw = "".join(lines)
        return item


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
    values["notes"] = "\n".join(every("notes"))
    values["authors"] = "; ".join(next(filter(None, by_tag), []))
    names = _NAME.findall(values["authors"])
    item = item_of(values, people.present(map(people.split_author, names)))
    item.cells = entry_cells(values)
    item.details = partial(_details, tagged, tags)
    return item


def _details(tagged: Tagged, tags: Tags) -> dict[str, str]:
    def lines(field: str) -> str:
        texts = ("\n".join(tagged.get(tag, ())) for tag in tags.get(field, "").split())
        return next(filter(None, texts), "")

    return {detail: lines(detail) for detail in (*DETAILS, "notes")}


def _first(texts: Sequence[str]) -> str:
    return next(filter(None, texts), "")


def _is_pmcid(text: str) -> bool:
    return text.startswith("PMC")


def _doi(texts: list[str]) -> str:
    dois = (repair_doi(text.removesuffix("[doi]")) for text in texts if not text.endswith("[pii]"))
    return next(filter(None, dois), "")


def _joined(lines: list[str]) -> str:
    return " ".join(filter(None, map(str.strip, lines)))


def _tags_of(name: str) -> Tags:
    return {field: tags[_FORMATS.index(name)] for field, tags in _TAGS.items()}


def _at_line_start(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|\r)(?:{pattern})", re.MULTILINE)


_TWO_CHARACTER_TAG = re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:[ \t](.*)|\s*)$", re.DOTALL)

RIS = Dialect(
    "RIS",
    sign=_at_line_start(r"[^\S\r\n]*(?:TY\s{1,3}[-–—]\s|ER  -)"),
    line=re.compile(r"[\s\ufeff]*([A-Z][A-Z0-9])\s{1,3}[-–—](?:\s+(.*))?$", re.DOTALL),
    tags=_tags_of("RIS"),
)
MEDLINE = Dialect(
    "MEDLINE",
    sign=_at_line_start(r"(?:PMID|OWN|FAU|JT|TA)[ \xa0]*[-–—]\s"),
    line=re.compile(r"\ufeff?([A-Z]{2,4})\s*[-–—](?:\s+(.*))?$", re.DOTALL),
    tags=_tags_of("MEDLINE"),
    openers=("PMID", "OWN"),
    wraps_names=True,
)
WEB_OF_SCIENCE = Dialect(
    "Web of Science's plain text",
    sign=_at_line_start(r"FN .{0,200}\s++VR [0-9]|PT [A-Z]\s*$"),
    line=_TWO_CHARACTER_TAG,
    tags=_tags_of("Web of Science"),
    openers=("PT",),
    borders=("FN", "VR", "ER", "EF"),
)
ENDNOTE = Dialect(
    "EndNote's tagged format",
    sign=_at_line_start(r"%[0TAJ] "),
    line=re.compile(r"[ \t\ufeff]*(%\S)(?:\s+(.*))?$", re.DOTALL),
    tags=_tags_of("EndNote"),
    openers=("%0",),
)
REFWORKS = Dialect(
    "RefWorks' tagged format",
    sign=_at_line_start(r"RT [A-Z][A-Za-z ,/]*[\r\n]+[A-Z][A-Z0-9] "),
    line=_TWO_CHARACTER_TAG,
    tags=_tags_of("RefWorks"),
    openers=("RT",),
    borders=("ER",),
)
DIALECTS = (RIS, MEDLINE, WEB_OF_SCIENCE, ENDNOTE, REFWORKS)
# An element's tag is its parent's name and its own.
ENDNOTE_XML_TAGS = {
    "id": "record/rec-number",
    "entry_type": "record/ref-type",
    "title": "titles/title",
    "authors": "authors/author secondary-authors/author",
    "year": "dates/year pub-dates/date",
    "container": "titles/secondary-title periodical/full-title titles/alt-title periodical/abbr-1",
    "volume": "record/volume",
    "issue": "record/number record/issue",
    "first_page": "record/pages",
    "article_number": "record/custom7",
    "other_doi": "record/electronic-resource-num",
    "isbn": "record/isbn",
    "url": "related-urls/url web-urls/url",
    "database": "record/remote-database-name record/remote-database-provider",
    "accession": "record/accession-num",
    "custom2": "record/custom2",
    "custom3": "record/custom3",
    "custom5": "record/custom5",
    "abstract": "record/abstract",
}
