"""Maps the codes, tags and English names of languages to ISO 639."""

import re
from collections.abc import Iterable
from functools import lru_cache

_SUBTAGS = re.compile(r"[-_].*")
# ISO 639-3 gave this code to a language of Brazil, but catalogues mean "unknown".
_UNKNOWN = "unk"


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
    if not word or word == _UNKNOWN:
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
