"""Compares the venue that a reference states with a work's, and tells what kind each is."""

import re
from collections.abc import Iterable
from itertools import starmap

from rapidfuzz.distance import LCSseq

from citelake.matching.venue_names import PUBLISHERS, Name, VenueName, is_same_venue, venue_name
from citelake.verification.coverage import Coverage
from citelake.verification.spelling import CLOSE, OTHER, SAME, UNKNOWN, Agreement, differ_in_script
from citelake.verification.statements import Statement, Work

PREPRINT = re.compile(
    r"(?i)\b(?:ar[xχ]iv|(?:bio|med|chem|psy|tech|soc)a?rxiv|corr|ssrn|nber|preprints?|e-?prints?"
    r"|(?:working|discussion) papers?|research square|mimeo|unpublished|submitted|under review"
    r"|manuscript|openreview|tech(?:nical|\.)? rep(?:ort)?|bureau of economic research)\b"
)
# Each volume of these is the proceedings of another conference.
_SERIES = re.compile(
    r"(?i)\blect(?:ure|\.)? notes\b|\bLN[A-Z]{2,3}\b|\bPMLR\b|\bLIPIcs\b|\bCEUR\b|\bCCIS\b"
    r"|\bproc(?:eedings|\.)? (?:of )?mach(?:ine|\.)? learn(?:ing|\.)? res|\bconf(?:erence|\.)? ser"
    r"|\bworkshop and conference proceedings\b|W ?& ?CP|\bcomm\w+ in computer and information"
)
# IEEE, ACM, ACL and AAAI print their own proceedings.
_WITHOUT_SERIES = ("10.1109/", "10.1145/", "10.18653/", "10.3115/", "10.1609/")
_CUT = re.compile(r"…|\.\.\.|& ?hellip")
_COMMON_STEMS = {"j", "jou", "pro", "con", "int", "acm", "iee"}
_SIDE_TRACKS = re.compile(r"(?i)\b(?:workshops|findings)\b")
_MIN_SHARE_OF_INITIALS = 2 / 3
_NOT_YET_LISTED = re.compile(r"(?i)\b(?:in press|forthcoming|to appear|accepted|tutorial|talk)\b")
_BOOK = re.compile(
    rf"(?i)(?<!in )\bpress\b|\b(?:{PUBLISHERS}|publish\w*|verlag|books|eds?|edn|edition|editors?"
    r"|thesis|dissertation|\w*universi\w+|report|wikipedia|blog|github)\b"
)
_BOOK_TYPES = ("book", "monograph", "edited-book", "dissertation", "report", "dataset")


def is_preprint(work: Work) -> bool:
    if work["type"] in ("journal-article", "proceedings-article"):
        return False
    return work["type"] == "posted-content" or bool(PREPRINT.search(work["container"] or ""))


def is_meeting(work: Work) -> bool:
    return work["type"] == "proceedings-article" or venue_name(work["container"] or "").is_meeting


def cites_book(stated: Statement) -> bool:
    """Tells whether the reference is to a book, a thesis, a report or the like."""
    name = venue_name(stated.venue or "")
    is_paper = name.is_meeting or name.is_acronym or stated.volume or stated.last_page
    return stated.type in _BOOK_TYPES or (bool(_BOOK.search(stated.venue or "")) and not is_paper)


def cites_listed_paper(stated: Statement) -> bool:
    """Tells whether the work, if it exists, must be in the table of contents of its venue."""
    venue = stated.venue or ""
    is_chapter = stated.type == "book-chapter" and not venue_name(venue).is_meeting
    is_unlisted = PREPRINT.search(venue) or _NOT_YET_LISTED.search(venue)
    return bool(venue) and not (is_unlisted or is_chapter or cites_book(stated))


def compare_venues(stated: Statement, work: Work, coverage: Coverage) -> Agreement:
    own = [name for name in (work["container"], work["container_short"]) if name]
    name = venue_name(_NOT_YET_LISTED.sub("", stated.venue or ""))
    if not stated.venue or not own or not name.names:
        return UNKNOWN
    theirs = list(map(venue_name, own))
    if any(is_same_venue(name, one) for one in theirs):
        return CLOSE if _is_other_track(name, own) else SAME
    # A work's other names are those that the catalog gives for other works of its venue.
    known, others = coverage.names_of(stated.venue), coverage.names_of(own[-1])
    if not known.isdisjoint(own):
        return SAME
    theirs += map(venue_name, others)
    has_meeting = any(one.is_meeting for one in theirs) or theirs[0].is_acronym
    may_have_series = has_meeting and not (work["doi"] or "").startswith(_WITHOUT_SERIES)
    is_series = (may_have_series and _SERIES.search(stated.venue)) or _SERIES.search(own[0])
    is_no_venue = PREPRINT.search(stated.venue) or (cites_book(stated) and not known)
    if is_series or is_no_venue or differ_in_script(stated.venue, own[0]):
        return UNKNOWN

    pairs = [(ours, other) for ours in name.names for other in _names(own)]
    # Nothing tells what an acronym stands for, or what a name that was cut short went on to say.
    is_same_page = bool(stated.first_page) and stated.first_page == work["first_page"]
    doubts = [
        all(one.is_acronym for one in theirs) and (is_same_page or not name.is_acronym),
        name.is_acronym and not known and (is_same_page or any(starmap(_may_stand_for, pairs))),
        _CUT.search(stated.venue),
        any(starmap(_has_words_of, pairs)),
    ]
    return CLOSE if any(doubts) else OTHER


def _is_other_track(stated: VenueName, own: list[str]) -> bool:
    """A conference's workshops and Findings share its name. A single workshop has its own."""
    if stated.is_side_track:
        theirs = list(map(venue_name, own))
        is_main = any(one.is_meeting or one.is_acronym for one in theirs)
        return is_main and not any(one.is_side_track for one in theirs)
    return any(map(_SIDE_TRACKS.search, own))


def _names(texts: Iterable[str]) -> set[Name]:
    return {name for text in texts for name in venue_name(text).names}


def _has_words_of(one: Name, other: Name) -> bool:
    """Tells whether a name has the other's words, as a garbled or a former name does."""
    stems = ({word[:3] for word in name} - _COMMON_STEMS for name in (one, other))
    short, long = sorted(stems, key=len)
    return len(short - long) <= len(short) // 4


def _may_stand_for(acronym: Name, name: Name) -> bool:
    letters, initials = acronym[-1], "".join(word[0] for word in name)
    return LCSseq.similarity(letters, initials) >= _MIN_SHARE_OF_INITIALS * len(letters)
