"""Makes a reference of the values that a row, an object or an entry has for each field."""

import re
from collections.abc import Mapping, Sequence

from citelake.identifiers import works
from citelake.identifiers.doi import repair_doi
from citelake.identifiers.url import clean_url
from citelake.lists.cells import unescape_cell, whole_number
from citelake.lists.identifiers import lake_identifier
from citelake.lists.item import Item
from citelake.schema.record import Author, Reference
from citelake.sources.cleaning import dates, fields, people, vocabularies

MAX_TEXT_LENGTH = 10_000
TOO_LONG = f"longer than {MAX_TEXT_LENGTH:,} characters"
NO_CONTENT = "no text, field or valid identifier"
BARE_NUMBER = "only a number: if it is a PubMed id, write PMID: before it"
# The last author of a reference whose list of authors ends in "et al.".
OTHERS = Author(family="others")

# How R, pandas, databases and spreadsheets write that a value is missing.
MISSING = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "-", "–", "—"}

_IDENTIFIER_FIELDS = ("doi", "pmid", "pmcid", "arxiv", "isbn")
_UNLIMITED = ("authors", "notes")
_MAX_IDENTIFIER_LENGTH = 400
_COMPACT_DATE = re.compile(r"([0-9]{4})[01][0-9][0-3][0-9]")
# What a spreadsheet makes of pages such as 3-12. The order of the two numbers is lost.
_SPREADSHEET_DATE = re.compile(
    r"[0-9]+[-. ]+[A-Z][a-z]{2}|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[-. ]+[0-9]+"
    r"|[0-9]+([-/.])[0-9]+\1[0-9]+"
)
_PAGE_LABEL = re.compile(r"^(?:pp?(?:\. ?| )|UNSP |ARTN )")
# Cochrane and Web of Science name the database before the number, and Ovid adds a link after it.
_AROUND_PMID = re.compile(r"^(?:pubmed|medline)[: ]+| \[http.*", re.IGNORECASE)
# Web of Science gives the names in a Chinese reference twice: [王明 Wang Ming], [学报, Journal].
_BILINGUAL = re.compile(
    r"\[[^\[\]]{0,200}[\u3040-\u9fff\uac00-\ud7af][^\w\[\]]{0,9}([A-Za-z][^\[\]\u3040-\ud7af]*)\]"
    r"(?=,|$)"
)

# Zotero keeps a chapter's DOI in a note. After other words, an identifier is another work's.
_OWN_IDENTIFIER = re.compile(
    r"(?im)(?:^[^\w\n]{0,9}|\b(?=(?-i:DOI|PMID|PMCID|arXiv):))"
    r"((?:(?:doi|pmid|pmcid|(?:arxiv preprint )?arxiv):? ?|https?://|10\.)\S+)"
)
_ABOUT_OTHER_WORK = re.compile(
    r"(?is)(?<!\S)(?:errat|corr[ei]|comment|retract|reply|reprint|republ|translat|review|original"
    r"|update|supplement|data|code\b|see\b|cites\b|references|citelake).*"
)
# The names of RIS, BibTeX and JATS that the sources' vocabulary lacks.
_ENTRY_TYPES = {
    **dict.fromkeys(("jour", "jfull", "ejour", "journal"), "article"),
    **dict.fromkeys(("conf", "cpaper", "conference", "confproc"), "inproceedings"),
    **{"chap": "chapter", "inbook": "chapter", "thes": "thesis"},
    **{"rprt": "report", "techreport": "report"},
}

_ENDS_IN_OTHERS = re.compile(r"(?i)(?:\bet\.? ?al|(?:[,;|]|\band) ?others)\W*$")
_ET_AL = re.compile(r"(?<![\s,;])[\s,;]*\b(?:et al\b\.?|and others\b)")
_NAME_SEPARATOR = re.compile(r"[;|]")
_AND = re.compile(r"(?:^|\s)(?:and|AND|&)\s")
_GENERATION = re.compile(r", ?(?:Jr|Sr|II|III)\.?(?=,|$)")
_INITIALS = re.compile(r"(?:[^\W\d_](?:\.[ -]?|[ -]|$))+|[^\W\d_]{2,3}")


def item_of(values: Mapping[str, str], authors: Sequence[Author] | None = None) -> Item:
    """Builds an item from field values. A format that splits names itself gives `authors`."""
    known = cleaned(values)
    item_id = known.get("id", "")
    if any(
        len(value) > MAX_TEXT_LENGTH for field, value in known.items() if field not in _UNLIMITED
    ):
        return Item(item_id, None, TOO_LONG)
    reference = reference_of(known, authors)
    if reference.authors and _ENDS_IN_OTHERS.search(known.get("authors", "")[-20:]):
        reference.authors = [*reference.authors, OTHERS]
    if reference != Reference():
        label = known.get("entry_type") or known.get("type")
        return Item(item_id, reference, values=known, type=entry_type(label))
    is_number = known.get("unstructured", "").isdecimal()
    return Item(item_id, None, BARE_NUMBER if is_number else NO_CONTENT)


def entry_type(label: str | None) -> str | None:
    """Returns Crossref's type for the name that a format has for a kind of entry."""
    return vocabularies.work_type([_ENTRY_TYPES.get(label.lower(), label)]) if label else None


def _own_identifiers(note: str | None) -> str | None:
    """Returns the identifiers that a note gives for its own work."""
    own = note and _ABOUT_OTHER_WORK.sub("", note[:MAX_TEXT_LENGTH])
    return own and " ".join(_OWN_IDENTIFIER.findall(own))


def cleaned(values: Mapping[str, str]) -> dict[str, str]:
    """Drops the values that are missing, and collapses the white space of the others."""
    tidy = (
        (field, " ".join(unescape_cell(value.strip()).split())) for field, value in values.items()
    )
    return {field: value for field, value in tidy if value and value not in MISSING}


def one_value(field: str, texts: Sequence[str]) -> str:
    """Joins the values of a field that can have several, and takes the first of any other."""
    if len(texts) == 1:
        return texts[0]
    filled = [text for text in texts if cleaned({field: text})]
    if field in ("authors", "issn", "isbn"):
        return ";".join(map(unescape_cell, filled))
    return "\n".join(filled if field == "notes" else filled[:1])


def reference_of(known: Mapping[str, str], authors: Sequence[Author] | None) -> Reference:
    if authors is None:
        authors = split_authors(known["authors"][:MAX_TEXT_LENGTH]) if "authors" in known else ()
    reference = Reference(
        doi=repair_doi(known.get("doi")),
        pmid=works.normalize_pmid(_number(_AROUND_PMID.sub("", known.get("pmid", "")))),
        pmcid=works.normalize_pmcid(known.get("pmcid")),
        arxiv=works.normalize_arxiv(known.get("arxiv")),
        url=clean_url(known.get("url")),
        title=with_subtitle(fields.plain(known.get("title")), fields.plain(known.get("subtitle"))),
        authors=authors or (),
        year=_year(known.get("year")),
        container=fields.plain(known.get("container")),
        volume=_number(known.get("volume")),
        issue=_number(known.get("issue")),
        first_page=_pages(known.get("first_page") or known.get("article_number"))[0],
    )
    # Beside a container, it is the ISBN of the book or proceedings that the work is in.
    if not reference.container:
        reference.isbn = fields.first(isbns_in(known.get("isbn")))
    if text := known.get("unstructured"):
        _add_text(reference, text)
    # Google Scholar puts an arXiv id where the journal belongs, and people a DOI under "link".
    for text in (known.get("url"), known.get("container"), _own_identifiers(known.get("notes"))):
        for identifier in works.find_identifiers(text):
            _add_identifier(reference, identifier)
    return reference


def isbns_in(cell: str | None) -> list[str]:
    """Returns the valid ISBNs of a cell that may list several."""
    return (fields.isbns([cell]) or fields.isbns(re.split(r"[\s,;|]+", cell))) if cell else []


def last_page_of(known: Mapping[str, str]) -> str | None:
    """Returns the last page, from its own field or else from a range of pages."""
    start, end = _pages(known.get("first_page"))
    page = fields.last_page(start, _number(known.get("last_page"))) or end
    # With no first page, RefWorks has an article's number there. Web of Science can have "+".
    return page if start and page and any(map(str.isalnum, page)) else None


def is_prose(text: str) -> bool:
    """Tells whether the text is surely more than an identifier, and short enough to match."""
    return text.count(" ") > 2 and len(text) <= MAX_TEXT_LENGTH


def in_one_script(text: str) -> str:
    """Keeps the Latin form of each name that a reference gives in two scripts."""
    return text if text.isascii() or "]" not in text else _BILINGUAL.sub(r"\1", text)


def with_subtitle(title: str | None, subtitle: str | None) -> str | None:
    return f"{title}: {subtitle}" if title and subtitle and subtitle not in title else title


def _add_text(reference: Reference, text: str) -> None:
    # On its own, a number is as likely to be a page number as a PMID.
    if whole_number(text).isdecimal():
        return
    could_be_one = not is_prose(text) and len(text) <= _MAX_IDENTIFIER_LENGTH
    if identifier := could_be_one and lake_identifier(text.rstrip(".")):
        _add_identifier(reference, identifier)
    else:
        reference.unstructured = in_one_script(text)


def _add_identifier(reference: Reference, identifier: str) -> None:
    kind, _, value = identifier.partition(":")
    if kind not in _IDENTIFIER_FIELDS:
        reference.target = identifier
    elif getattr(reference, kind) is None:
        setattr(reference, kind, value)


def _number(value: str | None) -> str | None:
    number = value and whole_number(value)
    return number if number and not _SPREADSHEET_DATE.fullmatch(number) else None


def _year(value: str | None) -> int | None:
    if not value:
        return None
    compact = _COMPACT_DATE.fullmatch(value)
    return dates.year(compact[1] if compact else whole_number(value))


def _pages(value: str | None) -> tuple[str | None, str | None]:
    return fields.pages(_number(value and _PAGE_LABEL.sub("", value)))


def split_authors(text: str) -> list[Author]:
    """Splits a cell that names several authors."""
    text = _GENERATION.sub("", _ET_AL.sub("", text))
    if _NAME_SEPARATOR.search(text):
        # Only an "and" before the last name separates people: any other is in a group's name.
        *names, last = _NAME_SEPARATOR.split(text)
        names += _AND.split(last)
    else:
        names = [name for part in _AND.split(text) for name in _between_commas(part)]
    return people.present(people.split_author(name.strip()) for name in names)


def _between_commas(text: str) -> list[str]:
    """Splits at the commas between people, but not at those after a family name."""
    pieces = [piece.strip() for piece in text.split(",") if piece.strip()]
    families, givens = pieces[::2], pieces[1::2]
    if len(families) == len(givens) and all(map(_is_one_name, families, givens)):
        return [f"{family}, {given}" for family, given in zip(families, givens, strict=True)]
    names: list[str] = []
    for piece in pieces:
        if names and _is_initials(piece):
            names[-1] += f", {piece}"
        else:
            names.append(piece)
    return names


def _is_one_name(family: str, given: str) -> bool:
    if _is_initials(given):
        return True
    if any(map(_is_initials, family.split())):
        return False
    ends_in_initial = _is_initials(given.split()[-1])
    return " " not in family or " " not in given or family[0].islower() or ends_in_initial


def _is_initials(text: str) -> bool:
    return text.isupper() and bool(_INITIALS.fullmatch(text))
