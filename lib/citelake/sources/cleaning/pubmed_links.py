"""Reads notices and versions from the comments and corrections of a PubMed citation."""

import re

from citelake.identifiers.doi import find_dois
from citelake.identifiers.works import normalize_pmid
from citelake.sources.cleaning import dates, notices, relations
from citelake.sources.cleaning.elements import Element, text_at
from citelake.sources.model import Notice, Record

_ON_THE_WORK = {
    "RetractionIn": "retraction",
    "RetractedandRepublishedIn": "retraction",
    "PartialRetractionIn": "partial_retraction",
    "ExpressionOfConcernIn": "expression_of_concern",
    "ErratumIn": "correction",
}
_ON_THE_NOTICE = {
    "RetractionOf": "retraction",
    "RetractedandRepublishedFrom": "retraction",
    "PartialRetractionOf": "partial_retraction",
    "ExpressionOfConcernFor": "expression_of_concern",
    "ErratumFor": "correction",
}
_RELATIONS = {
    "UpdateIn": "is-previous-version-of",
    "UpdateOf": "is-new-version-of",
    "RepublishedIn": "is-replaced-by",
    "RepublishedFrom": "replaces",
    "CorrectedandRepublishedIn": "is-replaced-by",
    "CorrectedandRepublishedFrom": "replaces",
}
_READ = {*_ON_THE_WORK, *_ON_THE_NOTICE, *_RELATIONS}
# In `Periodontol 2000. 2010 Feb 6;375(9713):445`, the first year is part of the journal's name.
_DATE = re.compile(r"[ .]([12][0-9]{3})(?: ([A-Z][a-z]{2})[a-z]*(?: ([0-9]{1,2})\b)?|[;:]|\.?$)")


def add_links(record: Record, citation: Element, is_retracted: bool) -> None:
    """Sets the record's notices and relations. `is_retracted` is what its types say."""
    own, found, links = notices.own_id(record, "pubmed"), [], []
    for link in citation.iterfind("CommentsCorrectionsList/CommentsCorrections"):
        name = link.get("RefType")
        if name not in _READ:
            continue
        doi, pmid, date = _other_side(link)
        if name in _ON_THE_WORK:
            found.append(Notice(_ON_THE_WORK[name], own, doi or pmid, date, "pubmed"))
        elif name in _RELATIONS:
            is_preprint = name == "UpdateIn" and record.type == "posted-content"
            links.append(("is-preprint-of" if is_preprint else _RELATIONS[name], pmid or doi))
        elif work := pmid or doi:
            found.append(Notice(_ON_THE_NOTICE[name], work, own, record.published, "pubmed"))
    if is_retracted and not any(one.kind == "retraction" and one.work == own for one in found):
        found.append(Notice("retraction", own, asserted_by="pubmed"))
    record.notices = notices.distinct(found)
    record.relations = relations.of_record(record.doi, links)


def _other_side(link: Element) -> tuple[str | None, str | None, str | None]:
    """Returns the linked article's DOI and PMID, each with its prefix, and its date."""
    cited = text_at(link, "RefSource") or ""
    dois, pmid = find_dois(cited), normalize_pmid(text_at(link, "PMID"))
    date = _DATE.search(cited.partition("doi:")[0].rstrip())
    return (
        f"doi:{dois[0]}" if dois else None,
        pmid and f"pmid:{pmid}",
        dates.from_parts(*date.groups()) if date else None,
    )
