"""Defines the rules of linking that Spark jobs and local look-ups share. Imports no Spark."""

import re
from collections.abc import Mapping, Sequence

from rapidfuzz.distance import Levenshtein

from citelake.identifiers.works import MENTIONS_IDENTIFIER, find_identifiers, find_isbns
from citelake.matching.words import MENTIONS_NOTICE, NOTE_PATTERNS, WITHOUT_NOTE

EXACT, STRONG, FORCED = "exact", "strong", "forced"
AMBIGUOUS, UNMATCHED, FORBIDDEN = "ambiguous", "unmatched", "forbidden"
SELF, EXTERNAL, CONFLICT = "self", "external", "conflict"
EDGE_STATUSES = (FORCED, EXACT, STRONG)  # the most trusted first
STATUSES = (EXACT, STRONG, FORCED, AMBIGUOUS, UNMATCHED, CONFLICT, FORBIDDEN, SELF, EXTERNAL)

# A reference's fields in the order in which they are tried, each with its prefix. A few DOIs
# really end in a dot, so the form as written goes before the repaired one.
IDENTIFIER_FIELDS = {
    "doi_as_written": "doi:",
    "doi": "doi:",
    "pmid": "pmid:",
    "pmcid": "pmcid:",
    "arxiv": "arxiv:",
    "target": "",
    "isbn": "isbn:",
}
# A reference to a chapter gives its book's ISBN. So an ISBN counts only where there is no other
# identifier, and a fuzzy link overrules it.
ISBN = IDENTIFIER_FIELDS["isbn"]
ARXIV_DOI = "doi:10.48550/arxiv."
MAY_HOLD_IDENTIFIER = f"{MENTIONS_IDENTIFIER}|isbn"
WORK_IDENTIFIER_FIELDS = ("doi", "pmid", "pmcid", "arxiv")
TEXT_FIELDS = ("unstructured", "title", "year", "container", "volume", "issue", "first_page")
IN_TEXT = "_in_text"
NO_TEXT = "no_text"
SHARED = "shared_"
MISTYPED_DOI = "mistyped_doi"
OF_ANOTHER_WORK = "_of_another_work"
COPIED_CONFLICT = "refused_in_another_source"
OVERRIDE = "override"
# A text must link this surely to count against an identifier that it does not plainly contradict.
MIN_SURE_SCORE = 0.95

_MAX_IDENTIFIERS_IN_TEXT = 8
_MAX_TEXT_LENGTH = 5000
_MAX_TYPING_ERRORS = 2


def without_notes(text: str) -> str:
    """Takes out of a reference the notes that cite another work, such as its erratum."""
    for note in NOTE_PATTERNS if re.search(MENTIONS_NOTICE, text) else ():
        text = re.sub(note, WITHOUT_NOTE, text)
    return text


def identifiers_in(text: str) -> list[str]:
    """Finds the identifiers of the cited work, which are not those in a note on its erratum."""
    text = without_notes(text[:_MAX_TEXT_LENGTH])
    found = find_identifiers(text) or [ISBN + isbn for isbn in find_isbns(text)]
    return found[:_MAX_IDENTIFIERS_IN_TEXT]


def fallback_reason(
    identifiers: Sequence[str], work: Mapping[str, str | None], reason: str, score: float
) -> str | None:
    """Return the reason to accept a fuzzy link although no identifier resolved, or None.

    An identifier that differs from the work's own usually names another version of it, such
    as the article that a working paper became. Only a typo is accepted.
    """
    if identifiers[0].startswith(ISBN):
        return reason
    if score < MIN_SURE_SCORE:
        return None
    for kind in WORK_IDENTIFIER_FIELDS:
        stated = [name.partition(":")[2] for name in identifiers if name.startswith(f"{kind}:")]
        own = work[kind]
        if not stated or own is None or own in stated:
            continue
        is_typo = kind == "doi" and any(_is_typo(doi, own) for doi in stated)
        return MISTYPED_DOI if is_typo else None
    return reason


def may_fall_back(identifiers: Sequence[str], work: Mapping[str, str | None]) -> bool:
    """Tells whether even the surest fuzzy link to the work would be accepted."""
    return fallback_reason(identifiers, work, STRONG, score=1) is not None


def _is_typo(written: str, registered: str) -> bool:
    # Line breaks cut DOIs short, and text out of PDFs glues the next word on.
    is_cut = registered.startswith(written) and not written[-1].isdigit()
    is_glued = written.startswith(registered) and written[len(registered) :].isalpha()
    return is_cut or is_glued or Levenshtein.distance(written, registered) <= _MAX_TYPING_ERRORS
