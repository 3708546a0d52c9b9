"""Tells from its words where a printed reference starts and ends, and joins its lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from citelake.identifiers.works import find_identifiers

BULLET = r"[•·▪◦‣●\uf0b7]"
# As in [BD11], [HJK+ 09] and [Tern et al., 2004].
LABEL = r"\[[^\W\d][^\[\]]{0,40}[0-9][a-z]?\)?\](?=\s)"
REPEATED_AUTHOR = re.compile(r"[—―](?! [^(0-9—])|[⸺⸻]|[-–_]{2}")

# A digit after the dot would be a DOI or an arXiv id. A dash before a year or another sign
# stands for the author of the reference before.
_NUMBERING = re.compile(
    r"\s*(?:\[[0-9]+\]\.?|\([0-9]{1,3}\)|(?P<number>[0-9]+)(?:\.?\)|\.(?![0-9])|\t)"
    r"|[-–—](?=\s)(?!\s+(?:[-–—.,:]\s|[-–—][.,]|\(?[12][0-9]{3}[a-z]?\b))|\*(?=\s)"
    rf"|{BULLET}|(?P<label>{LABEL}))\s*(?=\S)"
)
_NUMBER = re.compile(r"\s*[\[(]?([0-9]{1,3})(?:[\])\t]|\.(?![0-9]))")
_YEAR = re.compile(r"(?<![0-9/])(?<![0-9][-–.])(?:1[5-9]|20)[0-9]{2}(?![0-9])")
_LINK = re.compile(r"(?:https?://|\b10\.[0-9]{4,}/)\S*")
_ENDS_IN_LINK = re.compile(r"[/=]\S*\w$")
_CAPITAL = "[A-ZÀ-ÞĀ-ŽА-Я]"
_PARTICLE = "v[ao]n|d[aeiou][lnrs]?|della|l[aeo]s?|te[nr]?|[ae]l|bin|ibn|zu[mr]?|op|af"
_FAMILY = rf"(?:(?:{_PARTICLE}) ){{0,2}}{_CAPITAL}[^\W\d][\w'’-]*"
# As in "Tern, A.", "Tern AB," and "A. B. Tern,".
AUTHOR = re.compile(
    rf"{_FAMILY}(?: {_FAMILY})?"
    rf"(?:(?:,? |,){_CAPITAL}\.|,? {_CAPITAL}{{1,3}}(?:[,.]| \(| and | et ))"
    rf"|(?:{_CAPITAL}\.[ -]?)+{_FAMILY}(?:, (?![0-9])| and | et )"
)
# As in "Ada B. Tern and", "Tern, Ada." and "World Bank (2004)". Titles can look like this too.
_NAME = re.compile(
    rf"(?!In:? )(?:(?:{_FAMILY},? |{_CAPITAL}(?:\.[ -]?| )){{1,5}}{_FAMILY}"
    rf"(?:[,.:;]| [a-z]{{0,4}} ?(?:and|&|et) | \()"
    rf"|{_FAMILY}\.? \(?[12][0-9]{{3}}|{_FAMILY} {_CAPITAL}{{1,3}} {_CAPITAL})"
)
_NAMES_AND_YEAR = re.compile(
    rf"(?:{_FAMILY}[,.]? |{_CAPITAL}[.,-]* ?"
    rf"|and |& |et al\.,? ){{2,30}}+\(?[12][0-9]{{3}}"
)
CLOSED = re.compile(r"[.?!)\]0-9/。]$")
OPEN = re.compile(r"(?:[,:&–-]|\b(?:an?|and|by|for|from|[Ii]n|of|on|pp\.|[Tt]he|to|with))$")
_LOWER_CASE = re.compile(r"[a-zа-я]+[ ,.:-]")
_PAGES = re.compile(
    r"[0-9]+(?:[-–]+[0-9]+|\s?\([0-9]+\)|[,;:] ?[0-9]+|\)?\.$|,\s?\w| \([0-9])|\([0-9]{4}\)[.,]?$"
)
_ENDS_IN_HYPHEN = re.compile(r"\w[-–]$")
_OPEN_LINK = re.compile(r"(?:https?:|\bwww\.|\b10\.[0-9]{4,}/)\S*$|\b10\.(?:[0-9]{4,})?$")
_REST_OF_LINK = re.compile(
    r"(?!https?:|doi:)[a-z0-9./]\S*\.?$|[a-z0-9./][^\s0-9/]*[0-9/]\S*[.,](?:\s|$)"
)
# No link ends like this, so whatever word comes next is part of it.
_CUT_LINK = re.compile(r"(?:[_=?&#%(]|https?:/{0,2}|doi\.org/|\b10\.[0-9]{4,}/)$")
_CODE = re.compile(
    r"(?!https?:|(?i:doi|pmid|pmc|arxiv|isbn|issn)|\(?[12][0-9]{3}\)?[.,]?(?:\s|$))"
    r"[^\s\[]*(?:[0-9/]|\w\.[a-z]{3})"
)
_SENTENCE_START = re.compile(r"(?<=[0-9)]\. )")
MAX_WIDTH = 200
_MAX_EXAMPLES = 3


def without_numbering(line: str, number: int = 1) -> str:
    """Strips the number, label or bullet from the line that is at this position in its list."""
    if found := _NUMBERING.match(line):
        rest = line[found.end() :]
        # No list gets to "2004." in its first thousand lines.
        is_year = number < 1000 and _YEAR.fullmatch(found["number"] or "")
        has_only_year = found["label"] and not has_year(rest)
        line = line if is_year or has_only_year else rest
    # Only the plain space is printable, so most lines have nothing to collapse.
    return line.strip() if line.isprintable() and "  " not in line else " ".join(line.split())


def has_year(text: str) -> bool:
    """Tells whether the text has a year outside its links."""
    return bool(_YEAR.search(_LINK.sub("", text)))


def has_year_or_link(text: str) -> bool:
    return bool(_YEAR.search(text) or _LINK.search(text))


def starts_with_name(text: str) -> bool:
    head = text[:MAX_WIDTH]
    return bool(AUTHOR.match(head) or _NAME.match(head) or REPEATED_AUTHOR.match(head))


def is_closed(text: str) -> bool:
    """Tells whether a reference could end as the text does."""
    return bool(CLOSED.search(text[-1:]) or _ENDS_IN_LINK.search(text[-MAX_WIDTH:]))


def surely_starts(text: str) -> bool:
    """Tells whether the text starts as a reference does, and as no title or publisher would."""
    head = text[:MAX_WIDTH]
    has_year_next = _NAME.match(head) and _NAMES_AND_YEAR.match(head)
    return bool(AUTHOR.match(head) or REPEATED_AUTHOR.match(head) or has_year_next)


def is_whole(text: str) -> bool:
    """Tells whether the text could be a reference by itself."""
    return text.count(" ") > 3 and has_year(text) and not OPEN.search(text[-MAX_WIDTH:])


def is_reference(text: str) -> bool:
    """Tells a reference from a heading, a caption or most prose."""
    text = without_numbering(text)
    return is_whole(text) and starts_with_name(text)


def breaks(before: str, line: str) -> bool:
    """Tells whether the sentence of one line goes on in the next."""
    if OPEN.search(before) or _PAGES.match(line):
        return True
    if AUTHOR.match(line) or before.islower():
        return False
    is_unfinished = before[-1].isalpha() and has_year(before) and not has_year(line)
    return bool(_LOWER_CASE.match(line) or (is_unfinished and CLOSED.search(line) and " " in line))


def joined(text: str, line: str) -> str:
    """Adds the line, with no space where a link, a word or a range of pages was split."""
    link = _OPEN_LINK.search(text[-MAX_WIDTH:])
    if link and _CUT_LINK.search(link[0]):
        return text + line
    is_rest = _REST_OF_LINK.match(line) or (text.endswith(("/", ".")) and _CODE.match(line))
    if link and is_rest and not line.startswith("10."):
        return text + line
    if not _ENDS_IN_HYPHEN.search(text[-2:]):
        return f"{text} {line}"
    is_split_word = not link and text[-2].islower() and line[0].islower()
    return (text.removesuffix("-") if is_split_word else text) + line


def doubts(texts: Sequence[str]) -> Iterator[str]:
    """Says where a list may have lost a reference, or have one cut in two or two run together."""
    numbers = [int(found[1]) for text in texts if (found := _NUMBER.match(text))]
    if len(numbers) > len(texts) / 2:
        steps = [f"{a} to {b}" for a, b in pairwise(numbers) if b not in (1, a + 1)]
        if steps:
            yield f"the numbers jump from {', '.join(steps[:9])}: check that none is missing"
    texts = [without_numbering(text) for text in texts]
    if glued := [second for text in texts if (second := _second_reference(text))]:
        yield f"another reference may start at {some_of(glued)}: if so, give it a line of its own"
    parts = [text for text in texts if _may_be_part(text)]
    if 0 < len(parts) < len(texts) / 2 and len(numbers) < len(texts):
        yield f"{some_of(parts)} may be no whole reference: check the lines around it"


def _may_be_part(text: str) -> bool:
    if not text or find_identifiers(text) or (_LINK.search(text) and text[0].isupper()):
        return False
    return not is_whole(text) or (text[0].islower() and not starts_with_name(text))


def _second_reference(text: str) -> str | None:
    for start in _SENTENCE_START.finditer(text[:2000]):
        before, rest = text[: start.start()], text[start.start() :]
        has_ended = before.rstrip(").] ")[-1:].isdecimal() and before.count(" ") > 7
        if has_ended and surely_starts(rest) and is_whole(rest) and has_year(before):
            return rest
    return None


def remark(words: str, texts: Sequence[str]) -> list[str]:
    """Says this of the texts, if there are any."""
    return [f"{words}: {some_of(texts)}"] if texts else []


def some_of(texts: Sequence[str]) -> str:
    """Quotes the start of the first few texts, and counts the others."""
    shown = ", ".join(repr(text.strip()[:60]) for text in texts[:_MAX_EXAMPLES])
    return shown + (f" and {len(texts) - _MAX_EXAMPLES:,} more" if texts[_MAX_EXAMPLES:] else "")
