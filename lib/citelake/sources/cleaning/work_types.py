"""Maps each source's words for a kind of work to Crossref's."""

import re
from collections.abc import Iterable
from functools import lru_cache

_SYNONYMS = {
    "journal-article": "article articlejournal researcharticle reviewarticle review letter"
    " editorial erratum retraction datapaper peerreviewedarticle contributiontojournal artigo",
    "proceedings-article": "inproceedings conferencepaper paperconference conferenceobject"
    " conferenceorworkshopitem conferenceitem conferenceabstract conferencecontribution",
    "proceedings": "conferenceproceeding conferenceproceedings",
    "book": "",
    "monograph": "",
    "edited-book": "",
    "book-chapter": "chapter incollection bookpart booksection",
    "reference-entry": "entry entryencyclopedia entrydictionary",
    "dissertation": "thesis phdthesis mastersthesis masterthesis doctoralthesis bachelorthesis"
    " thesisordissertation electronicthesisordissertation",
    "posted-content": "preprint post postweblog workingpaper",
    "report": "technicalreport researchreport",
    "dataset": "data datapackage datafile",
    "peer-review": "",
    "standard": "",
    "grant": "award",
    "component": "supplementarymaterials figure",
    "journal": "",
    "journal-issue": "",
}
_TYPES = {
    word: name
    for name, synonyms in _SYNONYMS.items()
    for word in (name.replace("-", ""), *synonyms.split())
}


def work_type(labels: Iterable[str | None]) -> str | None:
    """The first label that is known; `other` if none is, and None if there are no labels."""
    types = [_look_up(label) for label in labels if label]
    return next(filter(None, types), "other") if types else None


@lru_cache(maxsize=4096)
def _look_up(label: str) -> str | None:
    # Dublin Core's labels can be URIs: info:eu-repo/semantics/article.
    return _TYPES.get(re.sub("[^a-z]", "", label.lower().rpartition("/")[2]))
