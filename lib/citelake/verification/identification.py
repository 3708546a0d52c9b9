"""Tells which of its candidates a reference means, whatever it gets wrong about the work."""

from citelake.graph.rules import ARXIV_DOI
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE
from citelake.matching.venue_names import venue_name
from citelake.verification import titles
from citelake.verification.candidates import Candidates
from citelake.verification.findings import Finding
from citelake.verification.spelling import CLOSE, OTHER, SAME, UNKNOWN, letters_of
from citelake.verification.statements import Work, full_title
from citelake.verification.venues import PREPRINT, cites_book, is_preprint


def is_meant(finding: Finding) -> bool:
    title, authors = finding.fields["title"], finding.fields["authors"]
    has_authors = authors in (SAME, CLOSE)
    is_there = finding.agree("pages", "volume") or finding.agree("pages", "venue", "year")
    if finding.is_named:
        is_refused = finding.is_contradicted and finding.differ(*finding.fields)
        return title == SAME or (title != OTHER and not is_refused)
    if cites_book(finding.statement) and not _may_be_book(finding.work) and not is_there:
        # Books share their titles with their reviews, and with papers by their authors.
        return finding.agree("title", "venue") or finding.agree("title", "authors", "year")
    if title == OTHER:
        return has_authors and is_there and finding.agree("venue")
    if title == SAME and authors == OTHER:
        is_near = finding.agree("venue", "year") or _has_unique_title(finding)
        return is_there or (is_near and has_whole_title(finding))
    if authors == OTHER:
        return False
    if title == SAME:
        is_alone = _has_long_title(finding) and not finding.differ("year", "venue")
        is_alone &= has_whole_title(finding)
        return has_authors or is_there or is_alone or finding.is_linked
    if has_authors and is_there:
        return True
    if title == UNKNOWN:
        return finding.is_linked or finding.agree("authors", "year", "venue", "volume")
    # The same authors write several papers with much the same title.
    is_elsewhere = finding.fields["venue"] == OTHER
    is_elsewhere |= finding.differ("year", "venue") and finding.differ("pages")
    return not is_elsewhere and (finding.is_linked or finding.agree("authors", "venue", "year"))


def rank(finding: Finding, found: Candidates) -> tuple[object, ...]:
    """Orders the works that a reference may mean. The least fits best."""
    fields = list(finding.fields.values())
    return (
        OTHER in (finding.fields["title"], finding.fields["authors"]),
        is_preprint(finding.work) != cites_preprint(finding, found),
        fields.count(OTHER),
        fields.count(CLOSE),
        not finding.is_named,
        not finding.is_linked,
        fields.count(UNKNOWN),
        finding.work["work_id"],
    )


def can_stand_for(named: Finding, best: Finding, found: Candidates) -> bool:
    """Tells whether an identifier's work is the one that fits best, or a copy or version of it."""
    if named.work == best.work or (best.work["doi"] and named.work["doi"] == best.work["doi"]):
        return True
    if named.fields["authors"] == OTHER:
        return False
    if is_meant(named):
        return is_preprint(best.work) or named.fields["venue"] != OTHER
    # Half of all preprints get another title when they are published.
    may_be_retitled = is_preprint(named.work) and named.fields["authors"] != UNKNOWN
    has_own_preprint = any(is_meant(one) and is_preprint(one.work) for one in found.findings)
    return may_be_retitled and not has_own_preprint and not cites_preprint(best, found)


def cites_preprint(finding: Finding, found: Candidates) -> bool:
    venue = finding.statement.venue or ""
    if not venue_name(venue).names:
        return any(name.startswith(("arxiv:", ARXIV_DOI)) for name in found.identifiers)
    return bool(PREPRINT.search(venue)) or (is_preprint(finding.work) and finding.agree("venue"))


def has_whole_title(finding: Finding) -> bool:
    """A comment, a reply and a review share the main title of their subject."""
    stated = finding.statement.title
    return bool(stated) and titles.similarity(stated or "", full_title(finding.work) or "") == 1


def has_own_pages(finding: Finding) -> bool:
    return bool(finding.statement.first_page) and not finding.agree("pages")


def _has_unique_title(finding: Finding) -> bool:
    """Tells whether no other work is likely to have this title."""
    stated = finding.statement
    is_elsewhere = not finding.agree("venue") and has_own_pages(finding)
    return _has_long_title(finding) and bool(stated.year or stated.venue) and not is_elsewhere


def _has_long_title(finding: Finding) -> bool:
    return len(letters_of(finding.work["title"])) >= MIN_DISTINCTIVE_TITLE


def _may_be_book(work: Work) -> bool:
    if work["type"]:
        return work["type"] not in ("journal-article", "proceedings-article", "posted-content")
    return not work["container"]
