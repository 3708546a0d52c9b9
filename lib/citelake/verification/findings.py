"""Compares what a reference states with one work, field by field."""

import re
from typing import NamedTuple

from citelake.matching.venue_names import Name, is_same_venue, venue_name
from citelake.verification.authors import compare_authors
from citelake.verification.coverage import Coverage
from citelake.verification.spelling import CLOSE, OTHER, SAME, UNKNOWN, Agreement, differ_in_script
from citelake.verification.statements import Statement, Work, full_title, people_of
from citelake.verification.titles import compare_titles

PREPRINT = re.compile(
    r"(?i)\b(?:ar[xχ]iv|(?:bio|med|chem|psy|tech|soc)a?rxiv|corr|ssrn|nber|preprints?|e-?prints?"
    r"|(?:working|discussion) papers?|research square|mimeo|unpublished|submitted"
    r"|manuscript|openreview|tech(?:nical|\.)? rep(?:ort)?|bureau of economic research)\b"
)
# Each volume of these is the proceedings of another conference.
_SERIES = re.compile(
    r"(?i)\blect(?:ure|\.)? notes\b|\bLN[A-Z]{2,3}\b|\bPMLR\b|\bLIPIcs\b|\bCEUR\b|\bCCIS\b"
    r"|\bproc(?:eedings|\.)? (?:of )?mach(?:ine|\.)? learn(?:ing|\.)? res|\bconf(?:erence|\.)? ser"
    r"|\bworkshop and conference proceedings\b|\bcommunications in computer and information"
)
_CUT = re.compile(r"…|\.\.\.|& ?hellip")
_COMMON_STEMS = {"j", "jou", "pro", "con", "int"}
_MAX_YEARS_ONLINE = 2


class Difference(NamedTuple):
    field: str
    stated: str
    found: str


class Finding(NamedTuple):
    work: Work
    statement: Statement
    fields: dict[str, Agreement]
    is_named: bool = False  # by one of the reference's identifiers
    is_linked: bool = False  # by `match`
    is_contradicted: bool = False  # by the graph's comparison

    def agree(self, *fields: str) -> bool:
        return all(self.fields[name] == SAME for name in fields)

    def differ(self, *fields: str) -> bool:
        return any(self.fields[name] >= CLOSE for name in fields)

    def differences(self) -> list[Difference]:
        stated, work = self.statement, self.work
        names = (" ".join(one).strip() for one in people_of(work))
        values = {
            "title": (stated.title, full_title(work)),
            "authors": (stated.authors, "; ".join(names)),
            "year": (stated.year, work["year"]),
            "venue": (stated.venue, work["container"]),
            "volume": (stated.volume, work["volume"]),
            "issue": (stated.issue, work["issue"]),
            "pages": (_range(stated._asdict()), _range(work)),
        }
        texts = {name: [str(one or "") for one in pair] for name, pair in values.items()}
        return [Difference(name, *pair) for name, pair in texts.items() if self.differ(name)]


def examine(stated: Statement, work: Work, coverage: Coverage) -> Finding:
    fields = {
        "title": compare_titles(stated.title, full_title(work)),
        "authors": compare_authors(stated.authors, people_of(work)),
        "year": _compare_years(stated, work, coverage),
        "venue": _compare_venues(stated.venue, work, coverage),
        "volume": _compare_volumes(stated, work),
        # A working paper has its number in place of an issue.
        "issue": _compare_numbers(stated, stated.issue, work["volume"] and work["issue"]),
        "pages": _compare_pages(stated, work),
    }
    return Finding(work, stated, fields)


def is_preprint(work: Work) -> bool:
    if work["type"] in ("journal-article", "proceedings-article"):
        return False
    return work["type"] == "posted-content" or bool(PREPRINT.search(work["container"] or ""))


def is_meeting(work: Work) -> bool:
    return work["type"] == "proceedings-article" or venue_name(work["container"] or "").is_meeting


def _compare_venues(stated: str | None, work: Work, coverage: Coverage) -> Agreement:
    own = [name for name in (work["container"], work["container_short"]) if name]
    if not stated or not own or not (name := venue_name(stated)).names:
        return UNKNOWN
    if any(is_same_venue(name, venue_name(one)) for one in own):
        return SAME
    if PREPRINT.search(stated) or _SERIES.search(stated) or _SERIES.search(own[0]):
        return UNKNOWN
    # The catalog may give both names for another of the venue's works.
    known, others = coverage.names_of(stated), coverage.names_of(own[-1])
    if not known.isdisjoint(own):
        return SAME
    if differ_in_script(stated, own[0]):
        return UNKNOWN
    # Nothing tells what an acronym stands for, or what a name that was cut short went on to say.
    is_acronym = all(venue_name(one).is_one_word for one in (*own, *others))
    is_unclear = (is_acronym and not known) or _CUT.search(stated)
    is_like = any(_has_words_of(ours, theirs) for ours in name.names for theirs in _names(own))
    return CLOSE if is_unclear or is_like else OTHER


def _names(texts: list[str]) -> set[Name]:
    return {name for text in texts for name in venue_name(text).names}


def _has_words_of(one: Name, other: Name) -> bool:
    """Tells whether a name has the other's words, as a garbled or a former name does."""
    stems = ({word[:3] for word in name} - _COMMON_STEMS for name in (one, other))
    short, long = sorted(stems, key=len)
    return len(short - long) <= len(short) // 4


def _compare_years(stated: Statement, work: Work, coverage: Coverage) -> Agreement:
    year, own, container, volume = stated.year, work["year"], work["container"], work["volume"]
    if not year or not own:
        return UNKNOWN
    if year == own or (own in stated.numbers and str(year) in (volume, work["first_page"])):
        return SAME
    # A record has the year in which its work was first online, and a reference that of the volume.
    is_near = abs(year - own) <= _MAX_YEARS_ONLINE and container and volume
    return UNKNOWN if is_near and year in coverage.years_of(container, volume) else CLOSE


def _compare_volumes(stated: Statement, work: Work) -> Agreement:
    # Some journals number their volumes by year, and are cited by their issue or month.
    if _number(work["volume"]) == work["year"] or _number(stated.volume) == stated.year:
        return UNKNOWN
    found = _compare_numbers(stated, stated.volume, work["volume"])
    # NeurIPS and AAAI count their years, and their publisher's series has its own volumes.
    return UNKNOWN if found == CLOSE and is_meeting(work) else found


def _compare_pages(stated: Statement, work: Work) -> Agreement:
    first, last = _number(stated.first_page), _number(stated.last_page)
    own_first, own_last = _number(work["first_page"]), _number(work["last_page"])
    found = _compare_numbers(stated, first, own_first)
    if not (first and own_first and own_last):
        return found
    if not last:
        # In a text, a single page may be that of a passage.
        return UNKNOWN if stated.numbers and own_first < first <= own_last else found
    if found == SAME:
        short, long = map(str, sorted((last, own_last)))
        return SAME if long.endswith(short) or own_last == own_first else CLOSE
    # Proceedings are often printed twice, with other page numbers.
    return UNKNOWN if is_meeting(work) and last - first == own_last - own_first else CLOSE


def _compare_numbers(stated: Statement, one: object, other: object) -> Agreement:
    ours, theirs = _number(one), _number(other)
    if theirs and (ours == theirs or theirs in stated.numbers):
        return SAME
    return CLOSE if ours and theirs else UNKNOWN


def _number(value: object) -> int | None:
    found = re.search(r"[0-9]{1,9}", str(value or ""))
    return int(found[0]) if found else None


def _range(pages: Work) -> str:
    return "-".join(filter(None, [pages["first_page"], pages["last_page"]]))
