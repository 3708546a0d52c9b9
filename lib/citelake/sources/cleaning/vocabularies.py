"""Maps each source's words to one vocabulary: of types of work, of languages and of licences."""

import re
from collections.abc import Iterable
from functools import lru_cache

from citelake.identifiers.url import clean_url
from citelake.schema.record import License
from citelake.sources.cleaning.fields import plain

NOTICE_TYPES = ("correction", "retraction", "expression-of-concern", "addendum")
_WITHOUT_SYNONYMS = "book monograph edited-book reference-book standard journal journal-issue"
_SYNONYMS = dict.fromkeys(_WITHOUT_SYNONYMS.split(), "") | {
    "journal-article": "article articlejournal researcharticle reviewarticle review letter"
    " editorial datapaper softwarepaper bookreview peerreviewedarticle"
    " contributiontojournal artigo",
    "proceedings-article": "inproceedings conferencepaper paperconference conferenceobject"
    " conferenceorworkshopitem conferenceitem conferenceabstract conferencecontribution"
    " proceedingspaper",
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

_SUBTAGS = re.compile(r"[-_].*")
# ISO 639-3 gave this code to a language of Brazil, but catalogues mean "unknown".
_UNKNOWN_LANGUAGE = "unk"

# These say who can read a work, and grant nothing.
_ACCESS_RIGHT = re.compile(
    r"info:eu-repo/|/access_?rights?/|^(?:open|closed|restricted|embargoed)[ _-]?(?:access)?$"
)
_CC0 = re.compile(r"creativecommons\.org/publicdomain/zero|\bcc[ -]?(?:0|zero)\b")
_PUBLIC_DOMAIN = re.compile(r"creativecommons\.org/(?:licenses/)?publicdomain")
_CC_BY = re.compile(
    r"creativecommons\.org/licen[sc]es/by|\bcc[ _-]?by|creative commons attribution"
)
_CONDITIONS = {
    "nc": re.compile(r"\bnc\b|non[ -]?commercial"),
    "nd": re.compile(r"\bnd\b|no[ -]?deriv"),
    "sa": re.compile(r"\bsa\b|share[ -]?alike"),
}


def work_type(labels: Iterable[str | None]) -> str | None:
    """Returns Crossref's type for the first known label, else `other`, or None without labels."""
    types = [_type_of(label) for label in labels if label]
    return next(filter(None, types), "other") if types else None


@lru_cache(maxsize=4096)
def _type_of(label: str) -> str | None:
    # Dublin Core's labels can be URIs: info:eu-repo/semantics/article.
    return _TYPES.get(re.sub("[^a-z]", "", label.lower().rpartition("/")[2]))


def first_language(values: Iterable[str | None] | None) -> str | None:
    """Returns the code of the first value that is a language."""
    return next(filter(None, map(language, values or ())), None)


@lru_cache(maxsize=1 << 10)
def language(value: str | None) -> str | None:
    """Returns the code of ISO 639-1, else of 639-3, for `en_US`, `ger` or `English`."""
    # It loads its tables on import, which commands that read no dump are spared.
    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    word = _SUBTAGS.sub("", (value or "").strip().lower())
    is_name = len(word) > 3
    if not word or word == _UNKNOWN_LANGUAGE:
        return None
    try:
        found = Lang(word.title() if is_name else word)
    except DeprecatedLanguageValue as error:
        return language(error.change_to)
    except InvalidLanguageValue:
        return None
    # Among the names of 8,000 small languages are words such as "Male" and "Even".
    if is_name or found.type() == "Special":
        return found.pt1 or None
    return found.pt1 or found.pt3 or None


@lru_cache(maxsize=1 << 12)
def license_of(
    url: str | None, name: str | None = None, applies_to: str | None = None
) -> License | None:
    """Builds a licence, or returns None for a blank one or a mere access right."""
    if _ACCESS_RIGHT.search((url or name or "").strip().lower()):
        return None
    url = clean_url(url)
    name = creative_commons(url) or creative_commons(name) or plain(name)
    return License(url, name, applies_to) if url or name else None


def creative_commons(value: str | None) -> str | None:
    """Returns `cc-by-nc` or the like for the URL or the name of such a licence."""
    value = (value or "").lower()
    if _CC_BY.search(value):
        conditions = [code for code, words in _CONDITIONS.items() if words.search(value)]
        return "-".join(["cc-by", *conditions])
    if _CC0.search(value):
        return "cc0"
    return "public-domain" if _PUBLIC_DOMAIN.search(value) else None
