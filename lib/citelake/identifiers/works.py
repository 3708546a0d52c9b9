"""Normalises the identifiers other than DOIs, and finds identifiers of works in text."""

import re

from citelake.identifiers.doi import INVISIBLE, doi_mentions, visible
from citelake.identifiers.url import hide_urls

# Valid in Java too. It matches every text in which find_identifiers finds anything.
MENTIONS_IDENTIFIER = rf"(?i)10\.[0-9]{{4}}|pmid|pubmed|pmc|arxiv|abs/|/med/|[{INVISIBLE}]"

_FLAGS = re.IGNORECASE | re.ASCII
_GAP = r"[\s\u00a0]{0,3}"
_PMID_LABEL = (
    rf"(?:\bpmid|\bpubmed(?:{_GAP}id|(?={_GAP}:))){_GAP}[:=#/]?{_GAP}"
    r"|pubmed\.ncbi\.nlm\.nih\.gov/|nih\.gov/(?:m/)?pubmed/(?:\?term=)?|pubmed\.gov/"
    r"|europepmc\.org/(?:abstract|article)/med/"
)
_PMID_DIGITS = r"0*([1-9][0-9]{0,8})"
_PMID = re.compile(rf"(?:(?:https?://)?[a-z.]*(?:{_PMID_LABEL}))?{_PMID_DIGITS}/?", _FLAGS)
_PMID_IN_TEXT = re.compile(rf"(?:{_PMID_LABEL}){_PMID_DIGITS}(?![0-9]|\.[0-9]{{4}})", _FLAGS)
_PMCID = re.compile(
    rf"(?:https?://\S*/(?:articles|pmc)/|pmc(?:id)?:{_GAP})?(?:pmc{_GAP})?{_PMID_DIGITS}"
    r"(?:\.[0-9]+)?/?",
    _FLAGS,
)
_PMCID_IN_TEXT = re.compile(
    rf"\b(?:pmcid:?{_GAP}(?:pmc)?|pmc/articles/|pmc)([1-9][0-9]{{2,8}})(?![0-9])", _FLAGS
)

_MONTH = r"[0-9]{2}(?:0[1-9]|1[0-2])"
_ARXIV_ID = (
    rf"(?:(?P<new>{_MONTH}\.[0-9]{{4,5}})"
    rf"|(?P<archive>[a-z]{{2,8}}(?:-[a-z]{{2,4}})?)(?:\.[a-z-]{{2,10}})?/(?P<old>{_MONTH}[0-9]{{3}}))"
    r"(?:v[0-9]+)?(?![0-9])"
)
_ARXIV_LABEL = (
    r"arxiv\.org[/:](?:(?:abs|pdf|html|ps)/)?(?:arxiv:)?"
    rf"|arxiv(?:{_GAP}(?:preprint|e-?prints?))?{_GAP}[:.,/]?{_GAP}(?:abs/)?|(?<![/\w])abs/"
)
_ARXIV = re.compile(
    r"(?:https?://)?(?:(?:www|export|dx)\.|oai:|doi:)?(?:doi\.org/)?(?:10\.48550/)?"
    rf"(?:{_ARXIV_LABEL})?{_ARXIV_ID}(?:\.pdf|/|{_GAP}\[[a-z. -]+\])?",
    _FLAGS,
)
_ARXIV_IN_TEXT = re.compile(rf"(?:{_ARXIV_LABEL}){_ARXIV_ID}", _FLAGS)

_ISSN = re.compile(r"(?:(?:urn:|[ep]-?)?issn:?\s*)?([0-9]{4})[-–‐ ]?([0-9]{3}[0-9x])", _FLAGS)
_ORCID = re.compile(
    r"(?:(?:https?://)?(?:www\.)?orcid\.org/|orcid:?\s*)?"
    r"([0-9]{4})-?([0-9]{4})-?([0-9]{4})-?([0-9]{3}[0-9x])/?",
    _FLAGS,
)
_ROR = re.compile(
    r"(?:(?:https?://)?(?:www\.)?ror\.org/|ror:\s*)?(0[a-hjkmnp-tv-z0-9]{6}[0-9]{2})/?"
)

_ISBN_LABEL = r"isbn(?:[- ]?1[03](?=[:\s]))?"
_ISBN_DIGITS = r"(97[89](?:[-‐‑– ]?[0-9]){10}|(?:[0-9][-‐‑– ]?){9}[0-9x])"
_ISBN = re.compile(
    rf"(?:https?://\S+/isbn/|(?:urn:|[ep]-?)?{_ISBN_LABEL}[:\s]*)?{_ISBN_DIGITS}"
    # Libraries add the binding: `(pbk.)`.
    r"(?:[\s(,;.:][^0-9]*)?",
    re.IGNORECASE,
)
_ISBN_IN_TEXT = re.compile(rf"\b{_ISBN_LABEL}[:\s]{{0,3}}{_ISBN_DIGITS}(?![0-9])", re.IGNORECASE)
_ISBN_SEPARATOR = re.compile("[^0-9X]")

_DOI_LABEL = re.compile(r"\bdoi\b[:.]?\s*$|\b(?:dx\.)?doi\.org/$", _FLAGS)
_MENTIONS_IDENTIFIER = re.compile(MENTIONS_IDENTIFIER)


def normalize_pmid(text: str | None) -> str | None:
    """Returns the digits of a PMID that is given bare, labelled or as a URL."""
    found = _PMID.fullmatch(text.strip()) if text else None
    return found[1] if found else None


def normalize_pmcid(text: str | None) -> str | None:
    """Returns a PMCID as `PMC123`, without its version."""
    found = _PMCID.fullmatch(text.strip()) if text else None
    return f"PMC{found[1]}" if found else None


def normalize_arxiv(text: str | None) -> str | None:
    """Returns an arXiv id as `1501.00001` or `math/0309136`: no version or subject class."""
    found = _ARXIV.fullmatch(text.strip()) if text else None
    return _arxiv_id(found) if found else None


def normalize_issn(text: str | None) -> str | None:
    """Returns an ISSN as `1234-567X`. Journals publish wrong check digits, so those pass."""
    found = _ISSN.fullmatch(text.strip()) if text else None
    return f"{found[1]}-{found[2].upper()}" if found else None


def has_issn_check_digit(issn: str) -> bool:
    digits = ("0123456789X".index(digit) for digit in issn.replace("-", ""))
    return sum((8 - place) * digit for place, digit in enumerate(digits)) % 11 == 0


def normalize_orcid(text: str | None) -> str | None:
    """Returns an ORCID iD without its URL."""
    found = _ORCID.fullmatch(text.strip()) if text else None
    return "-".join(found.groups()).upper() if found else None


def normalize_ror(text: str | None) -> str | None:
    """Returns a ROR id without its URL: `05dxps055`."""
    found = _ROR.fullmatch(text.strip().lower()) if text else None
    return found[1] if found else None


def has_ror_check_digits(ror: str) -> bool:
    """Tests ISO 7064's MOD 97-10 of the number that the rest spells in Crockford's base 32."""
    digits = ("0123456789abcdefghjkmnpqrstvwxyz".index(digit) for digit in reversed(ror[:-2]))
    number = sum(digit * 32**place for place, digit in enumerate(digits))
    return (number * 100 + int(ror[-2:])) % 97 == 1


def normalize_isbn(text: str | None) -> str | None:
    """Returns an ISBN as thirteen digits, or None if it is none or its check digit is wrong."""
    found = _ISBN.fullmatch(text.strip()) if text else None
    if not found:
        return None
    digits = _ISBN_SEPARATOR.sub("", found[1].upper())
    if len(digits) == 13:
        return digits if digits == with_check_digit(digits[:12]) else None
    total = sum((10 - place) * "0123456789X".index(digit) for place, digit in enumerate(digits))
    # Zeros are a form's placeholder, and pass the check.
    return with_check_digit(f"978{digits[:9]}") if total and total % 11 == 0 else None


def with_check_digit(digits: str) -> str:
    """Completes the first twelve digits of an ISBN."""
    total = sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))
    return f"{digits}{-total % 10}"


def find_isbns(text: str) -> list[str]:
    """Returns the valid ISBNs that the text labels as such."""
    return list(dict.fromkeys(filter(None, map(normalize_isbn, _ISBN_IN_TEXT.findall(text)))))


def find_identifiers(text: str | None) -> list[str]:
    """Returns the identifiers in a reference or URL as `scheme:value`, the most trusted first."""
    if not text or not _MENTIONS_IDENTIFIER.search(text):
        return []
    text = visible(text)
    dois = [doi for found in doi_mentions(text) for doi in (found.doi, found.as_written) if doi]
    identifiers = [
        *(f"doi:{doi}" for doi in dois),
        *(f"pmid:{digits}" for digits in _PMID_IN_TEXT.findall(text)),
        *(f"pmcid:PMC{digits}" for digits in _PMCID_IN_TEXT.findall(text)),
        *(f"arxiv:{_arxiv_id(found)}" for found in _ARXIV_IN_TEXT.finditer(text)),
    ]
    return list(dict.fromkeys(identifiers))


def hide_identifiers(text: str) -> str:
    """Removes identifiers and URLs from the text, and collapses its white space."""
    text = hide_urls(visible(text))
    kept, position = [], 0
    for found in doi_mentions(text):
        kept.append(_DOI_LABEL.sub("", text[position : found.start]))
        position = found.end
    text = " ".join([*kept, text[position:]])
    for pattern in (_PMID_IN_TEXT, _PMCID_IN_TEXT, _ARXIV_IN_TEXT):
        text = pattern.sub(" ", text)
    return " ".join(text.split())


def _arxiv_id(found: re.Match[str]) -> str:
    return found["new"] or f"{found['archive'].lower()}/{found['old']}"
