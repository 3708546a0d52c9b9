"""Maps each source's words for a kind of work to Crossref's."""

import re
from collections.abc import Iterable
from functools import lru_cache

NOTICE_TYPES = ("correction", "retraction", "expression-of-concern", "addendum")
_WITHOUT_SYNONYMS = "book monograph edited-book standard journal journal-issue"
_SYNONYMS = dict.fromkeys(_WITHOUT_SYNONYMS.split(), "") | {
    "journal-article": "article articlejournal researcharticle reviewarticle review letter"
    " editorial datapaper peerreviewedarticle contributiontojournal artigo",
    "proceedings-article": "inproceedings conferencepaper paperconference conferenceobject"
    " conferenceorworkshopitem conferenceitem conferenceabstract conferencecontribution",
    "proceedings": "conferenceproceeding conferenceproceedings",
    "book-chapter": "chapter incollection bookpart booksection",
    "reference-entry": "entry entryencyclopedia entrydictionary",
    "dissertation": "thesis phdthesis mastersthesis masterthesis doctoralthesis bachelorthesis"
    " thesisordissertation electronicthesisordissertation",
    "posted-content": "preprint post postweblog workingpaper",
    "report": "technicalreport researchreport",
    "dataset": "data datapackage datafile",
    "grant": "award",
    "component": "supplementarymaterials figure",
    "peer-review": "refereereport reviewerreport editorreport aggregatedreviewdocuments",
    # Crossref has no types for notices, and calls them articles.
    "correction": "erratum corrigendum",
    "retraction": "partialretraction",
    "expression-of-concern": "",
    "addendum": "",
}
_TYPES = {
    word: name
    for name, synonyms in _SYNONYMS.items()
    for word in (name.replace("-", ""), *synonyms.split())
}


def work_type(labels: Iterable[str | None]) -> str | None:
    """Returns the type of the first known label, else `other`, or None without labels."""
    types = [_look_up(label) for label in labels if label]
    return next(filter(None, types), "other") if types else None


@lru_cache(maxsize=4096)
def _look_up(label: str) -> str | None:
    # Dublin Core's labels can be URIs: info:eu-repo/semantics/article.
    return _TYPES.get(re.sub("[^a-z]", "", label.lower().rpartition("/")[2]))
