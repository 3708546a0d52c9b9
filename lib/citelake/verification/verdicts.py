"""Chooses the work that a reference means among its candidates, and gives the verdict."""

from typing import NamedTuple

from citelake.graph.rules import ARXIV_DOI, ISBN, WORK_IDENTIFIER_FIELDS
from citelake.lists.bibliography import cite
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE
from citelake.matching.venue_names import venue_name
from citelake.verification import titles
from citelake.verification.candidates import Candidates
from citelake.verification.coverage import Coverage
from citelake.verification.findings import (
    PREPRINT,
    Difference,
    Finding,
    is_preprint,
)
from citelake.verification.spelling import CLOSE, OTHER, SAME, UNKNOWN, letters_of
from citelake.verification.statements import Statement, Work, full_title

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


class Judgement(NamedTuple):
    verdict: str
    work: Work | None = None
    differences: tuple[Difference, ...] = ()
    note: str | None = None
    published: Work | None = None  # what the preprint that is cited became
    unchecked: tuple[str, ...] = ()  # the identifiers that the catalog lacks
    other_version: Work | None = None  # with no work: the same title and authors, but elsewhere


def judge(found: Candidates, coverage: Coverage) -> Judgement:
    owners = {work_id for name, work_id in found.identifiers.items() if not name.startswith(ISBN)}
    named = [one for one in found.findings if one.work["work_id"] in owners]
    meant = [one for one in found.findings if _is_meant(one, found.linked_id, one in named)]
    if not meant and named:
        note = "Its identifier belongs to this work."
        return Judgement(WRONG, named[0].work, tuple(named[0].differences()), note)
    if not meant:
        return _absent(found.statement, coverage)

    versions = [one for one in meant if one.fields["authors"] != OTHER]
    meant = [_as_version(one, found, versions) for one in meant]
    best = min(meant, key=lambda one: _rank(one, found, owners))
    for other in named:
        # Half of all preprints get another title when they are published.
        is_version = is_preprint(other.work) and other.fields["authors"] in (SAME, CLOSE)
        if not is_version and other.work not in [one.work for one in meant]:
            return _misidentified(best, other.work, found)
    if _is_other_version(best) and not _is_covered(best.statement, coverage):
        note = f"Only another version is known: {cite(best.work)}."
        return Judgement(NOT_COVERED, note=note, other_version=best.work)

    unknown = unknown_identifiers(found)
    mistaken = _mistaken_identifiers(unknown, best.work)
    differences = (*best.differences(), *mistaken)
    is_wrong = OTHER in best.fields.values() or _is_other_version(best)
    verdict = WRONG if is_wrong else SLIP if differences else VERIFIED
    if is_wrong and is_preprint(best.work) and not best.differ("venue") and best.statement.venue:
        differences += (Difference("venue", best.statement.venue, "a preprint"),)

    published = None
    if _cites_preprint(best, found):
        published = next((one.work for one in (best, *versions) if not is_preprint(one.work)), None)
    return Judgement(verdict, best.work, differences, None, published, tuple(unknown))


def _is_meant(finding: Finding, linked_id: str | None, is_named: bool) -> bool:
    """Tells whether the reference is to this work, whatever it gets wrong."""
    title, authors = finding.fields["title"], finding.fields["authors"]
    is_linked = finding.work["work_id"] == linked_id
    is_there = finding.agree("pages") and (
        finding.agree("volume") or finding.agree("venue", "year")
    )
    if title == OTHER:
        return is_there and finding.agree("venue") and authors in (SAME, CLOSE) and not is_named
    if is_named or (is_there and (title == SAME or authors != OTHER) and authors != UNKNOWN):
        return title != UNKNOWN or authors != OTHER or is_there
    if title == UNKNOWN:
        is_near = finding.agree("authors", "year", "venue", "volume")
        return authors != OTHER and (is_linked or is_near)
    if authors == OTHER:
        return _has_whole_title(finding) and (finding.agree("venue", "year") or _is_unique(finding))
    if title == SAME:
        return authors != UNKNOWN or is_linked
    # The same authors write several papers with much the same title.
    is_elsewhere = finding.fields["venue"] == OTHER
    is_elsewhere |= finding.differ("year", "venue") and finding.differ("pages")
    return not is_elsewhere and (is_linked or (authors == SAME and finding.agree("venue", "year")))


def _has_whole_title(finding: Finding) -> bool:
    """A comment, a reply and a review share the main title of their subject."""
    return titles.similarity(finding.statement.title or "", full_title(finding.work) or "") == 1


def _is_unique(finding: Finding) -> bool:
    """Tells whether no other work is likely to have this title."""
    stated = finding.statement
    is_long = len(letters_of(finding.work["title"])) >= MIN_DISTINCTIVE_TITLE
    is_elsewhere = finding.differ("venue") and _has_own_pages(finding)
    return is_long and bool(stated.year or stated.venue) and not is_elsewhere


def _has_own_pages(finding: Finding) -> bool:
    return bool(finding.statement.first_page) and not finding.agree("pages")


def _as_version(finding: Finding, found: Candidates, versions: list[Finding]) -> Finding:
    """Excuses the year of an earlier version."""
    stated, own = finding.statement.year, finding.work["year"]
    if not finding.differ("year") or stated > own:
        return finding
    is_earlier = _cites_preprint(finding, found) and not is_preprint(finding.work)
    if is_earlier or stated in {one.work["year"] for one in versions if is_preprint(one.work)}:
        return finding._replace(fields=finding.fields | {"year": UNKNOWN})
    return finding


def _rank(finding: Finding, found: Candidates, owners: set[str | None]) -> tuple[object, ...]:
    fields, work_id = list(finding.fields.values()), finding.work["work_id"]
    return (
        finding.fields["title"] == OTHER or finding.fields["authors"] == OTHER,
        is_preprint(finding.work) != _cites_preprint(finding, found),
        fields.count(OTHER),
        fields.count(CLOSE),
        work_id not in owners,
        work_id != found.linked_id,
        fields.count(UNKNOWN),
        work_id,
    )


def _cites_preprint(finding: Finding, found: Candidates) -> bool:
    venue = finding.statement.venue or ""
    if venue_name(venue).names:
        return bool(PREPRINT.search(venue)) or (
            is_preprint(finding.work) and finding.agree("venue")
        )
    return any(name.startswith(("arxiv:", ARXIV_DOI)) for name in found.identifiers)


def _is_other_version(finding: Finding) -> bool:
    """Tells whether the reference places the work where a later version may have appeared."""
    stated = finding.statement
    if not finding.agree("title") or finding.fields["authors"] == OTHER:
        return False
    if is_preprint(finding.work):
        names_venue = bool(venue_name(stated.venue or "").names) and not finding.agree("venue")
        return names_venue and not PREPRINT.search(stated.venue or "")
    return finding.fields["venue"] == OTHER and _has_own_pages(finding)


def _is_covered(stated: Statement, coverage: Coverage) -> int | None:
    return coverage.work_count(stated.venue, stated.year) if stated.venue and stated.year else None


def _absent(stated: Statement, coverage: Coverage) -> Judgement:
    if not stated.title and not stated.first_page:
        return Judgement(NOT_COVERED, note="It has no title or page to look for.")
    if count := _is_covered(stated, coverage):
        note = f"It is not among the {count:,} works of its venue in {stated.year}."
        return Judgement(NOT_FOUND, note=note)
    return Judgement(NOT_COVERED, note="Not all works of its venue and year are known.")


def _misidentified(best: Finding, other: Work, found: Candidates) -> Judgement:
    """The text is that of one work, and an identifier that of another."""
    name = next(name for name, owner in found.identifiers.items() if owner == other["work_id"])
    kind, _, value = name.partition(":")
    differences = (*best.differences(), Difference(kind, value, best.work.get(kind) or ""))
    return Judgement(WRONG, best.work, differences, f"Its {kind} belongs to: {cite(other)}.")


def unknown_identifiers(found: Candidates) -> list[str]:
    """A DOI is listed both with and without the full stop after it."""
    known = {name.rstrip(".") for name, work_id in found.identifiers.items() if work_id}
    names = dict.fromkeys(name.rstrip(".") for name in found.identifiers)
    return [name for name in names if name not in known]


def _mistaken_identifiers(unknown: list[str], work: Work) -> list[Difference]:
    """Lists those that the catalog lacks, and of whose kind the work has another."""
    stated = dict(name.split(":", 1) for name in unknown if not name.startswith(ARXIV_DOI))
    kinds = [kind for kind in WORK_IDENTIFIER_FIELDS if kind in stated and work[kind]]
    return [Difference(kind, stated[kind], work[kind]) for kind in kinds]
