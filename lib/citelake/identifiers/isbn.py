"""Normalises ISBNs to thirteen digits, and finds them in text."""

import re

_ISBN = re.compile(
    r"(?:https?://\S+/isbn/|(?:urn:|[ep]-?)?isbn(?:[- ]?1[03](?=[:\s]))?[:\s]*)?"
    r"(97[89](?:[-‐‑– ]?[0-9]){10}|(?:[0-9][-‐‑– ]?){9}[0-9x])"
    # Catalogues add the binding: `(pbk.)`.
    r"(?:[\s(,;.:][^0-9]*)?",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(
    r"\bisbn(?:[- ]?1[03](?=[:\s]))?[:\s]{0,3}"
    r"(97[89](?:[-‐‑– ]?[0-9]){10}|(?:[0-9][-‐‑– ]?){9}[0-9x])(?![0-9])",
    re.IGNORECASE,
)
_SEPARATOR = re.compile("[^0-9X]")


def normalize_isbn(text: str | None) -> str | None:
    """Returns an ISBN as thirteen digits, or None if it is none or its check digit is wrong."""
    found = _ISBN.fullmatch(text.strip()) if text else None
    if not found:
        return None
    digits = _SEPARATOR.sub("", found[1].upper())
    if len(digits) == 13:
        return digits if digits == with_check_digit(digits[:12]) else None
    total = sum((10 - place) * "0123456789X".index(digit) for place, digit in enumerate(digits))
    # Zeros are a form's placeholder, and pass the check.
    return with_check_digit(f"978{digits[:9]}") if total and total % 11 == 0 else None


def find_isbns(text: str) -> list[str]:
    """Returns the valid ISBNs that the text labels as such."""
    return list(dict.fromkeys(filter(None, map(normalize_isbn, _IN_TEXT.findall(text)))))


def with_check_digit(digits: str) -> str:
    """Completes the first twelve digits of an ISBN."""
    total = sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))
    return f"{digits}{-total % 10}"
