"""Finds the references in footnotes, which can hold several, and prose around them."""

import re
from collections.abc import Iterable, Iterator

from citelake.identifiers.works import find_identifiers
from citelake.lists.printed import AUTHOR, has_year, is_reference, is_whole, starts_with_name

_SIGNAL = re.compile(
    r"(?i)(?:\b(?:and|but) )?\b(?:see|cfr?\.|compare|(?:quoted|cited) (?:in|by)"
    r"|vgl\.|siehe|voir|véase|см\.)(?:,? (?:also|especially|esp\.|generally|further|e\.g\."
    r"|for (?:example|instance)|auch|aussi))*[,:]? "
)
_BORDER = re.compile(
    r"; (?:and )?|(?<=[0-9)]),? and (?=[A-Z])|(?<=[a-z]{3}): (?=[A-Z]\w* [A-Z]|[A-Z]\w+, [A-Z]\.)"
    r"|(?:(?<=[0-9)]\.)|(?<=[a-z]{3}\.)|(?<=\.[”\"])|(?<=[Ii]bid\.)) "
)
_ENDS_IN_NUMBER = re.compile(r"(?:[0-9]f{0,2}|\))\.?$")
# The title is still to come after "Tern, A. (2004)."
_AUTHORS_AND_YEAR = re.compile(r"(?:(?!\b[a-z]{4}|[“\":])\D)*[0-9]{4}[a-z]?\)?\.$")
_IBID = re.compile(r"(?i)(?:ibid(?:em)?|ebd|ebenda|ivi|там же)\b|id\.")
_WORD = re.compile(r"\w{4,}")
_MAX_NOTE_LENGTH = 20_000


def references_in(notes: Iterable[str]) -> tuple[list[str], list[str]]:
    """Returns the references, and the other passages that may cite, such as short titles."""
    references, left_out, follows_reference = [], [], False
    for note in notes:
        for passage in _passages(" ".join(note.split())):
            # After a short title, "Ibid." would seem to mean the reference before that.
            if follows_reference if _IBID.match(passage) else _cites(passage):
                references.append(passage)
                follows_reference = True
            elif any(map(str.isdigit, passage)) or "cit." in passage or _IBID.match(passage):
                left_out.append(passage)
                follows_reference = False
    return references, left_out


def not_among(references: list[str], listed: list[str]) -> list[str]:
    """Returns the references that repeat none of a bibliography's, whatever their style."""
    known = [set(_WORD.findall(text.casefold())) for text in listed]

    def is_new(text: str) -> bool:
        words = set(_WORD.findall(text.casefold()))
        return not any(len(words & other) >= 0.75 * len(words) for other in known)

    return [text for text in references if not _IBID.match(text) and is_new(text)]


def _passages(note: str) -> Iterator[str]:
    """Cuts the note wherever a reference or a sentence of prose may start."""
    start = 0
    head = note[:_MAX_NOTE_LENGTH]
    for cut in sorted([*_SIGNAL.finditer(head), *_BORDER.finditer(head)], key=re.Match.start):
        before, after = note[start : cut.start()].strip(" ("), note[cut.end() :]
        if cut.start() < start:
            continue
        if cut.re is _SIGNAL:
            # A title can have "See" or "Compare" too.
            is_in_title = (
                starts_with_name(before) and cut[0][0].isupper() and before[-1] not in ".;"
            )
            is_border = not is_in_title and (starts_with_name(after) or not before)
        else:
            is_border = _has_ended(before, after)
        if is_border:
            yield from filter(None, [before.rstrip(",;")])
            start = cut.end()
    yield from filter(None, [note[start:].strip()])


def _has_ended(before: str, after: str) -> bool:
    if not (starts_with_name(before) or _IBID.match(before)):
        return starts_with_name(after) or bool(_IBID.match(after)) or not has_year(before)
    if _IBID.fullmatch(before.rstrip(".")):
        return after[:1].isupper()
    if not _ENDS_IN_NUMBER.search(before) or _AUTHORS_AND_YEAR.match(before):
        return False
    sentence = _BORDER.split(after, maxsplit=1)[0]
    is_prose = sum(map(str.islower, sentence.split())) > 2 and after[:1].isupper()
    is_next = starts_with_name(after) or _IBID.match(after) or _SIGNAL.match(after)
    return bool(is_next or (is_prose and not sentence.startswith(("Available", "Retrieved"))))


def _cites(passage: str) -> bool:
    has_form = (
        AUTHOR.match(passage) or _ENDS_IN_NUMBER.search(passage) or re.search('[:“"]', passage)
    )
    is_quoted_title = passage.startswith(("“", '"', "‘")) and is_whole(passage)
    return bool(
        find_identifiers(passage) or is_quoted_title or (is_reference(passage) and has_form)
    )
