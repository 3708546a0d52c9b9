"""Spell any text in ASCII, so that everything after it can work on bytes.

Latin loses its accents, and Cyrillic and Greek are transliterated, which also lets a romanised
reference match its original. Other scripts get arbitrary but fixed letters: unreadable, yet equal
where the originals are equal. Case and punctuation stay, since they show where a title starts.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

# Of a longer text the two ends are kept: a title follows its authors, however many they are.
HEAD_LENGTH = 500
TAIL_LENGTH = 700


def _table(letters: str, spellings: str) -> dict[str, str]:
    return dict(zip(letters, spellings.split(), strict=True))


_GREEK = "αβγδεζηθικλμνξοπρσςτυφχψω"
_GREEK_NAMES = _table(
    _GREEK,
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega",
)
_SPELLINGS = {
    **_table("ßæœøłđðþıħŋə", "ss ae oe o l d d th i h n e"),
    **_table(_GREEK, "a v g d e z i th i k l m n x o p r s s t y f ch ps o"),
    **_table("абвгдежзиклмнопрстуф", "a b v g d e zh z i k l m n o p r s t u f"),
    **_table("хцчшщыэюяієґђјљњћџ", "kh ts ch sh shch y e yu ya i e g dj j lj nj c dz"),
    **_table("“”„«»「」『』《》。、،؛؟−", '" " " " " " " " " " " . , , ; ? -'),
    # Soft signs, the Arabic stretching stroke, and accents that a PDF set beside their letter.
    **dict.fromkeys("ъьـ´¨ˆˇ˜¸˘˙˚˝¯", ""),
    **dict.fromkeys("‘’ʼ′™®©", " "),
}
_ARABIC_VARIANTS = str.maketrans("یىکة", "ييكه")
_FIRST_IDEOGRAPH = 0x2E80
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")

# These run in RE2, whose time is linear in the text.
_MARKUP = r"</?[a-zA-Z][a-zA-Z:]*( [a-z:]+=[^<>]*)?/?>|\\(text|math)[a-z]+|\\[\"'`^~]"
_ENTITY = r"&#?[a-zA-Z0-9]+;"
_OTHER_SCRIPT = r"[\x{370}-\x{1DFF}\x{3040}-\x{D7AF}]{4}"
_CONTROL = r"[\x00-\x1f]"
_NOT_PLAIN = r"[^ -~]|[&<\\]"


def fold(texts: pa.Array) -> pa.Array:
    """Convert texts to printable ASCII of bounded length, with no markup. Null becomes empty."""
    if texts.null_count == len(texts):
        return texts.fill_null("")
    texts = texts.fill_null("")
    texts = _change(texts, pc.greater(pc.binary_length(texts), HEAD_LENGTH + TAIL_LENGTH), _cap)
    is_odd = pc.match_substring_regex(texts, _NOT_PLAIN)
    if not is_odd.true_count:
        return texts
    return pc.replace_with_mask(texts, is_odd, _fold_odd(texts.filter(is_odd)))


def _fold_odd(texts: pa.Array) -> pa.Array:
    texts = _change(texts, pc.match_substring_regex(texts, _ENTITY), html.unescape)
    # The dash of a page range is all that keeps many references from being ASCII already.
    texts = pc.replace_substring(texts, "–", "-")
    texts = _change(texts, pc.invert(pc.string_is_ascii(texts)), to_ascii)
    texts = replace_matches(texts, _MARKUP, "")
    return pc.replace_substring(replace_matches(texts, _CONTROL, " "), "&", " and ")


def has_other_script(texts: pa.Array) -> ndarray:
    """Tell whether each text has a word in a script other than Latin."""
    return has_match(texts, _OTHER_SCRIPT)


def has_match(texts: pa.Array, pattern: str) -> ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def replace_matches(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Replace by a regular expression, several times faster than Arrow if few texts match."""
    matches = pc.match_substring_regex(texts, pattern)
    if not matches.true_count:
        return texts
    replaced = pc.replace_substring_regex(texts.filter(matches), pattern, replacement)
    return pc.replace_with_mask(texts, matches, replaced)


def _change(texts: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    if not chosen.true_count:
        return texts
    changed = [change(text) for text in texts.filter(chosen).to_pylist()]
    return pc.replace_with_mask(texts, chosen, pa.array(changed, pa.string()))


def _cap(text: str) -> str:
    if len(text) <= HEAD_LENGTH + TAIL_LENGTH:
        return text
    return f"{text[:HEAD_LENGTH]} {text[-TAIL_LENGTH:]}"


def to_ascii(text: str) -> str:
    return _NON_ASCII.sub(lambda run: _spell_run(run[0]), text)


@lru_cache(maxsize=1 << 14)
def _spell_run(run: str) -> str:
    # A Greek letter on its own is a symbol, which others write out: TNF-α, TNF-alpha.
    if name := _GREEK_NAMES.get(unicodedata.normalize("NFKC", run).lower()):
        return f" {name} "
    return "".join(map(_spell, unicodedata.normalize("NFC", run)))


@lru_cache(maxsize=1 << 16)
def _spell(character: str) -> str:
    if character.isascii():
        return character
    if (spelling := _SPELLINGS.get(character.lower())) is not None:
        return spelling.capitalize() if character.isupper() else spelling
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        return "".join(map(_spell, parts))

    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Pd":
        return "-"
    if category.startswith("M") or category == "Cf":
        return ""
    if not category.startswith("L"):
        return " "
    code = ord(character.lower().translate(_ARABIC_VARIANTS)[0])
    if code < _FIRST_IDEOGRAPH:
        return ascii_lowercase[code % 26]
    # These scripts have no spaces, so each character is a word.
    scattered = code * 282_427  # shares no factor with 26, so no two characters are spelled alike
    return " " + "".join(ascii_lowercase[scattered // 26**place % 26] for place in range(4)) + " "
