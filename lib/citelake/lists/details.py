"""Gives the work of a catalog its abstract, affiliations, funders, citations and references."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from citelake.lists.cells import unescape_cell, whole_number
from citelake.lists.cited_references import scopus_references, web_of_science_references
from citelake.lists.values import MISSING
from citelake.schema.record import Affiliation, Author, Figures, Funder, Record
from citelake.sources.cleaning import dates, fields, people, vocabularies

# In RIS and BibTeX, these details are among the notes.
_NOTES = {
    "cited_by_count": re.compile(r"(?i)\b(?:cited by|times cited[a-z ]{0,40})\s*:?\s*([0-9]+)"),
    "export_date": re.compile(r"\bExport Date: ([^;\n]+)"),
    "references": re.compile(r"(?m)(?:^|; )References: (.+)"),
}
_NO_ABSTRACT = "[No abstract available]"
_ISSN = re.compile(r"(?<![0-9-])[0-9]{4}-?[0-9]{3}[0-9Xx](?![0-9-])")
_ADDRESS = re.compile(r"\s*(?:\[([^\[\]]*)\])?((?:&#?\w{1,9};|[^;\n])+)")
_CORRESPONDING = re.compile(r"\((?:Corresponding|Reprint) Author\)")
_LEADING_NAMES = re.compile(r"((?:[^,;]+, [^,;]+; )*([^,;]+), [^,;]+), (.+)")
# Web of Science has `Name [1, 2]`, and at times after it the database that told it so.
_FUNDER = re.compile(r"([^;\[\]]*)(?:\[([^\[\]]*)\])?(?:\[[^\[\]]*\]|[^;])*")
_FUNDING_SOURCE = re.compile(r"Funding Source:[^;]*")
# Scopus has `Name, ACRONYM: 1, 2` or `Name, ACRONYM, (1, 2)`, and any of the parts can be missing.
_SCOPUS_FUNDER = re.compile(r"(.*?)(?:, [A-Z][a-z]*[A-Z0-9][\w&-]*)?(?:: (.+)|, \((.+)\))?")
# Unlike an award that stands alone, or names and awards with only commas between them.
_FUNDER_NAME = re.compile(r"(?=.*[a-z]{3})[^,]*(?:,[^,0-9]*)*")


def add_details(work: Record, details: Mapping[str, str]) -> None:
    """Takes texts by the names of `columns.DETAILS`. A line ends each of several values."""
    texts = {
        name: unescape_cell(unicodedata.normalize("NFC", text).strip())
        for name, text in details.items()
    }
    known = {name: text for name, text in texts.items() if text and text not in MISSING}
    notes = known.get("notes", "")
    known = {name: at[1] for name, note in _NOTES.items() if (at := note.search(notes))} | known

    work.abstract = fields.abstract(known.get("abstract", "").replace(_NO_ABSTRACT, ""))
    work.container_short = work.container_short or fields.plain(known.get("abbreviation"))
    work.issns = fields.issns(_ISSN.findall(f"{known.get('issn')} {known.get('eissn')}")) or ()
    label = known.get("document_type", "").replace("Article; Book", "Book")
    work_type = vocabularies.work_type(label.split(";"))
    work.type = work.type or (work_type if work_type != "other" else None)
    work.affiliations = _affiliations(known, work.authors) or ()
    work.funders = fields.merged_funders(_funders(known)) or ()
    if (count := fields.count(whole_number(known.get("cited_by_count", "")))) is not None:
        date = dates.from_cell(known.get("export_date", ""), is_day_first=True)
        work.figures = Figures(count, date=date)
    if cited := known.get("cited_references"):
        # Dimensions has a column of this name, with bars between the fields.
        work.refs = () if "]|[" in cited else web_of_science_references(cited)
    elif "references" in known:
        work.refs = scopus_references(known["references"])


def bracketed_addresses(text: str, families: Sequence[str]) -> str:
    """Rewrites the addresses in Web of Science's BibTeX as its other formats have them."""
    lines = []
    for line in (" ".join(one.split()) for one in re.split(r"(?<=\.)\s*\n", text)):
        found = _LEADING_NAMES.fullmatch(line)
        if not _CORRESPONDING.search(line):
            is_named = found and found[2] in families
            lines.append(f"[{found[1]}] {found[3]}" if found and is_named else line)
    return "\n".join(lines)


def _affiliations(known: Mapping[str, str], authors: Sequence[Author]) -> list[Affiliation]:
    """Web of Science names the authors before each address, and Scopus the addresses after each."""
    places = {_name_key(author): place for place, author in enumerate(authors, 1)}
    by_author = known.get("author_affiliations", "").split("; ")
    by_author = by_author if len(by_author) == len(authors) else []
    pairs: list[tuple[int | None, str | None]] = []
    for names, text in _ADDRESS.findall(known.get("affiliations", "")):
        if address := people.institution_name(text.rstrip(". ")):
            named = (places.get(_name_key(people.split_author(one))) for one in names.split(";"))
            listed = (place for place, entry in enumerate(by_author, 1) if f", {address}" in entry)
            indexes: list[int | None] = [*filter(None, named), *listed]
            pairs += [(index, address) for index in indexes or [None]]
    return [
        Affiliation(*pair) for pair in sorted(dict.fromkeys(pairs), key=lambda one: one[0] or 0)
    ]


def _funders(known: Mapping[str, str]) -> Iterator[Funder]:
    """Leaves out an award that has no funder's name with it."""
    listed = _FUNDING_SOURCE.sub("", fields.plain(known.get("funders")) or "")
    for name, awards in _FUNDER.findall(listed):
        if name.strip():
            yield fields.funder(name, awards=re.split("[,;] ", awards))
    for entry in (fields.plain(known.get("funding_details")) or "").split("; "):
        found = _SCOPUS_FUNDER.fullmatch(entry)
        if found and _FUNDER_NAME.fullmatch(found[1]):
            yield fields.funder(found[1], awards=(found[2] or found[3] or "").split(", "))


def _name_key(author: Author | None) -> str:
    """The list of authors may have initials where an address has the given names."""
    return f"{author.family} {(author.given or '')[:1]}".casefold() if author else ""
