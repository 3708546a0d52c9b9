"""Gives a reference its verdict, from how it compares with the work that it means."""

from datetime import date
from typing import NamedTuple

from citelake.graph.rules import ARXIV_DOI, WORK_IDENTIFIER_FIELDS
from citelake.lists.bibliography import cite
from citelake.matching.venue_names import venue_name
from citelake.verification.candidates import Candidates
from citelake.verification.coverage import Coverage
from citelake.verification.findings import Difference, Finding
from citelake.verification.identification import (
    can_stand_for,
    cites_preprint,
    has_own_pages,
    has_whole_title,
    is_meant,
    rank,
)
from citelake.verification.spelling import OTHER, UNKNOWN
from citelake.verification.statements import Statement, Work
from citelake.verification.venues import (
    PREPRINT,
    cites_listed_paper,
    is_meeting,
    is_preprint,
)

VERIFIED, SLIP, WRONG = "verified", "slip", "wrong"
NOT_FOUND, NOT_COVERED, REJECTED = "not_found", "not_covered", "rejected"
# The worst is first.
MEANINGS = {
    WRONG: "Its identifier, title, authors and venue do not all belong to one work.",
    NOT_FOUND: "There is no such work, although the catalog covers where it should be.",
    SLIP: "The work is plain, but a detail is off.",
    REJECTED: "The entry could not be read.",
    NOT_COVERED: "The catalog lacks it, and could not know it. This is no sign of a fault.",
    VERIFIED: "The work exists, and all that the reference states agrees with it.",
}
_MAX_YEARS_AS_PREPRINT = 8


class Judgement(NamedTuple):
    verdict: str
    work: Work | None = None
    differences: tuple[Difference, ...] = ()
    note: str | None = None
    published: Work | None = None  # what the preprint that is cited became
    unchecked: tuple[str, ...] = ()  # the identifiers that the catalog lacks
    other_version: Work | None = None  # with no work: the same title and authors, but elsewhere


def judge(found: Candidates, coverage: Coverage) -> Judgement:
    meant = list(filter(is_meant, found.findings))
    named = [one for one in found.findings if one.is_named]
    if not meant and named:
        note = "Its identifier belongs to this work."
        return Judgement(WRONG, named[0].work, tuple(named[0].differences()), note)
    if not meant:
        return _absent(found, coverage)

    versions = [one.work for one in meant if one.fields["authors"] != OTHER]
    dated = (_with_earlier_years(one, found, versions) for one in meant)
    best = min(dated, key=lambda one: rank(one, found))
    for other in named:
        if not can_stand_for(other, best, found):
            return _misidentified(best, other.work, found)
    may_be_absent = _may_be_other_version(best) and not _covered_count(best.statement, coverage)
    if may_be_absent or _is_workshop_paper_elsewhere(best):
        note = f"Only another version is known: {cite(best.work)}."
        return Judgement(NOT_COVERED, note=note, other_version=best.work)

    judgement = _compared(best, found.unknown_identifiers)
    published = [work for work in (best.work, *versions) if not is_preprint(work)]
    if published and cites_preprint(best, found):
        return judgement._replace(published=published[0])
    return judgement


def _with_earlier_years(finding: Finding, found: Candidates, versions: list[Work]) -> Finding:
    """Excuses the year of an earlier version."""
    stated, own = finding.statement.year, finding.work["year"]
    if not finding.differ("year") or not 0 < own - stated <= _MAX_YEARS_AS_PREPRINT:
        return finding
    is_earlier = cites_preprint(finding, found) and not is_preprint(finding.work)
    if is_earlier or stated in {work["year"] for work in versions if is_preprint(work)}:
        return finding._replace(fields=finding.fields | {"year": UNKNOWN})
    return finding


def _is_preprint_as_article(finding: Finding) -> bool:
    venue = finding.statement.venue or ""
    names_other = bool(venue_name(venue).names) and not finding.agree("venue")
    return is_preprint(finding.work) and names_other and not PREPRINT.search(venue)


def _may_be_other_version(finding: Finding) -> bool:
    """A preprint becomes an article, and a paper at a meeting often does too."""
    if OTHER in (finding.fields["title"], finding.fields["authors"]):
        return False
    if is_preprint(finding.work):
        return _is_preprint_as_article(finding)
    stated, work = finding.statement, finding.work
    cites_meeting = venue_name(stated.venue or "").is_meeting
    is_later = finding.differ("year") and stated.year > work["year"] and not cites_meeting
    is_apart = (is_meeting(work) or cites_meeting) and (is_later or has_own_pages(finding))
    return is_apart and finding.fields["venue"] == OTHER and not finding.is_named


def _is_workshop_paper_elsewhere(finding: Finding) -> bool:
    """A workshop's paper is often printed again elsewhere, and catalogs take the two for one."""
    is_workshop = venue_name(finding.work["container"] or "").is_side_track
    is_elsewhere = finding.fields["venue"] == OTHER and not finding.is_named
    return is_workshop and is_elsewhere and finding.agree("title", "authors")


def _compared(finding: Finding, unknown_identifiers: list[str]) -> Judgement:
    if _is_preprint_as_article(finding):
        placed = {**finding.work, "container": finding.work["container"] or "a preprint"}
        finding = finding._replace(work=placed, fields=finding.fields | {"venue": OTHER})
    work, differences, unchecked = finding.work, finding.differences(), []
    for name in unknown_identifiers:
        kind, _, value = name.partition(":")
        own = work.get(kind) if kind in WORK_IDENTIFIER_FIELDS else None
        if own != value:
            unchecked.append(name)
        if own and own != value and not name.startswith(ARXIV_DOI):
            differences.append(Difference(kind, value, own))

    verdict = WRONG if OTHER in finding.fields.values() else SLIP if differences else VERIFIED
    # They are translated, or are those of a group or of the book that a chapter is in.
    stated = {"title": finding.statement.title, "authors": finding.statement.authors}
    skipped = [name for name, text in stated.items() if text and finding.fields[name] == UNKNOWN]
    note = f"Its {' and '.join(skipped)} could not be compared." if skipped else None
    return Judgement(verdict, work, tuple(differences), note, unchecked=tuple(unchecked))


def _covered_count(stated: Statement, coverage: Coverage) -> int | None:
    if not (stated.venue and stated.year and cites_listed_paper(stated)):
        return None
    return coverage.work_count(stated.venue, stated.year)


def _absent(found: Candidates, coverage: Coverage) -> Judgement:
    stated = found.statement
    # In a text, such a number may be that of the article.
    if stated.title and not stated.numbers and (stated.year or 0) > date.today().year + 1:
        return Judgement(NOT_FOUND, note="Its year is in the future.")
    years = coverage.years_of(stated.venue or "", stated.volume)
    if not stated.title and not (stated.volume and stated.first_page and stated.year in years):
        return Judgement(NOT_COVERED, note="It has no title, and no page in a known volume.")
    if count := _covered_count(stated, coverage):
        note = f"It is not among the {count:,} works of its venue in {stated.year}."
        return Judgement(NOT_FOUND, note=note)
    if namesakes := [one.work for one in found.findings if has_whole_title(one)]:
        return Judgement(NOT_COVERED, note=f"Another work has this title: {cite(namesakes[0])}.")
    if not cites_listed_paper(stated):
        return Judgement(NOT_COVERED, note="It names no journal or proceedings to look in.")
    return Judgement(NOT_COVERED, note="Not all works of its venue and year are known.")


def _misidentified(best: Finding, other: Work, found: Candidates) -> Judgement:
    """The text is that of one work, and an identifier that of another."""
    name = next(name for name, owner in found.identifiers.items() if owner == other["work_id"])
    kind, _, value = name.partition(":")
    differences = (*best.differences(), Difference(kind, value, best.work.get(kind) or ""))
    return Judgement(WRONG, best.work, differences, f"Its {kind} belongs to: {cite(other)}.")
