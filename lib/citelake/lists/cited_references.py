"""Reads the references that Web of Science and Scopus export with each work."""

import re
from collections.abc import Iterator

from citelake.identifiers.works import find_identifiers
from citelake.lists.values import MAX_TEXT_LENGTH, in_one_script, reference_of
from citelake.schema.record import Reference
from citelake.sources.cleaning import fields, people

# The semicolon in a DOI has no space after it.
_BETWEEN_REFERENCES = re.compile(r";\s+|\n")
_COMMA_OUTSIDE_BRACKETS = re.compile(r", (?![^\[\]]{0,500}\])")
_YEAR = re.compile(r"[12][0-9]{3}")
_NUMBER = re.compile(r"[VP][0-9]+")
_SHORT_FIELDS = {
    "volume": re.compile(r"V0*(\S+)(?: (?i:suppl|pt|spec).*)?"),
    "first_page": re.compile(r"(?:[Pp]\[?|ARTN |UNSP )([^\s,]*[0-9][^\s,]*|[IVXLivxl]+)(?:, .*)?"),
    "pmid": re.compile(r"PMID ([0-9]+)"),
}
_INITIALS = re.compile(r"(?:[A-Z]\.?[ -]?){1,4}")

_NAME = r"[^\W\d][^,;:()\d]{0,40}?,? (?:(?:[^\W\d_a-z]{1,2}\.[ -]?){1,5}|[A-Z]{1,3})(?:,? ?Jr\.?)?"
_ONE_NAME = re.compile(rf"{_NAME}(?=[,;] |$)")
_NAMES = re.compile(rf"(?:(?:{_NAME}|[Ee]t al\.)(?:[,;] |$))+")
_DATE = re.compile(r"\([12][0-9]{3}\)")
_PAGES = r"(?:, pp?\. (?P<first_page>[^\s,.]+))?"
# What follows the authors, since 2023 and before.
_SCOPUS_STYLES = (
    re.compile(
        r"(?:(?P<title>.+?), )??(?P<container>[^,]+), (?P<volume>[0-9]+)(?:, (?P<issue>[0-9-]+))?"
        rf"{_PAGES}, \((?P<year>[0-9]{{4}})\)$"
    ),
    re.compile(
        r"(?:(?P<title>.+?) )??\((?P<year>[0-9]{4})\) (?P<container>[^,]+), (?P<volume>[0-9]+)"
        rf"(?: \((?P<issue>[^()]+)\))?{_PAGES}"
    ),
    re.compile(r".*\((?P<year>[0-9]{4})\)"),
)


def web_of_science_references(text: str) -> list[Reference]:
    # Older exports break a long line before the DOI, and BibTeX ends each line with a full stop.
    texts = _BETWEEN_REFERENCES.split(re.sub(r"\bDOI\s+", "DOI ", text))
    return _present(_short_reference(one.strip(" ;.\r")[:MAX_TEXT_LENGTH]) for one in texts)


def scopus_references(text: str) -> list[Reference]:
    return _present(_scopus_reference(one[:MAX_TEXT_LENGTH]) for one in _scopus_texts(text))


def _present(references: Iterator[Reference]) -> list[Reference]:
    return [reference for reference in references if reference != Reference()]


def _short_reference(text: str) -> Reference:
    """Parses `Tern A, 2004, BULL ECOL, V12, P33, DOI 10.5555/a`, which may lack any part."""
    described, _, dois = f", {in_one_script(text)}".partition(", DOI ")
    parts = _COMMA_OUTSIDE_BRACKETS.split(described)[1:]
    name = parts.pop(0) if len(parts) > 1 and not _YEAR.fullmatch(parts[0]) else ""
    if len(parts) > 1 and _INITIALS.fullmatch(parts[0]) and _YEAR.fullmatch(parts[1]):
        name += f", {parts.pop(0)}"
    values = {"year": parts.pop(0)} if parts and _YEAR.fullmatch(parts[0]) else {}
    # A journal, or the shortened title of a book, or a patent's office and number.
    source = [parts.pop(0)] if parts and not _NUMBER.fullmatch(parts[0]) else []
    for part in parts:
        found = {
            field: at[1] for field, one in _SHORT_FIELDS.items() if (at := one.fullmatch(part))
        }
        values = found | values
        source += [] if found else [part]
    values["container"] = ", ".join(source)

    is_anonymous = name.lower() == "[anonymous]"
    authors = people.present([] if is_anonymous else [people.family_first(name)])
    reference = reference_of(values, authors)
    # Of several DOIs in brackets, the later ones are mostly other spellings of the first.
    listed = dois[1:].removesuffix("]").split(", ") if dois.startswith("[") else [dois]
    ids = {"pmid": reference.pmid, "arxiv": reference.arxiv}
    for identifier in reversed(find_identifiers(" ".join(listed))):
        kind, _, value = identifier.partition(":")
        ids[kind] = value
    ids["doi"] = next((one.removeprefix("DOI ") for one in listed if "10." in one), reference.doi)
    return fields.add_identifiers(reference, ids, "web-of-science")


def _scopus_texts(text: str) -> Iterator[str]:
    held = last = ""
    for piece in _BETWEEN_REFERENCES.split(text.strip(" ;")):
        if held and len(held) < MAX_TEXT_LENGTH and _goes_on(held, last, piece):
            held += f"; {piece}"
        else:
            yield held
            held = piece
        last = piece
    yield held


def _goes_on(held: str, last: str, piece: str) -> bool:
    """Tells whether a semicolon stands within a reference: among names, or in a title or note."""
    # The older style leaves a gap after a title that has no journal.
    if _DATE.fullmatch(held[-6:]) or _DATE.match(piece) or ", , " in piece:
        return False
    if _DATE.search(held):
        # In that style, editors and the publisher follow the year.
        is_editor = _ONE_NAME.fullmatch(piece) or piece.rstrip(".").endswith((", Ed", ", Eds"))
        return not _DATE.search(piece) and bool(is_editor or not _NAMES.match(piece))
    return bool(_ONE_NAME.fullmatch(last) or (_NAMES.match(held) and not _NAMES.match(piece)))


def _scopus_reference(text: str) -> Reference:
    """Keeps the whole text, which the matcher reads, and adds the fields that are plain."""
    # Other databases list their own ids under the same heading.
    if " " not in text and not find_identifiers(text):
        return Reference()
    names = found[0] if (found := _NAMES.match(text)) else ""
    styled = next(filter(None, (one.match(text, len(names)) for one in _SCOPUS_STYLES)), None)
    values = styled.groupdict("") if styled else {}
    authors = people.present(map(people.split_author, _ONE_NAME.findall(names)))
    return reference_of(values | {"unstructured": text}, authors)
