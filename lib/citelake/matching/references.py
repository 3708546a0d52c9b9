"""Tokenise a batch of references, and guess at their titles, authors and numbers.

This is no citation parser. A wrong guess costs a key or weakens one piece of evidence, since a
candidate's own fields are looked for in the whole text.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.ascii_folding import fold, has_match, has_other_script, replace_matches
from citelake.matching.tokens import CLOSE, COMMA, DASH, EDGE, OPEN, QUOTE, STOP, Tokens
from citelake.matching.works import as_batch, flatten_authors, join_by_row
from citelake.schema.columns import REFERENCE

_FIELDS = "unstructured title authors year container volume issue first_page"
REFERENCE_SCHEMA = pa.schema(map(REFERENCE.field, _FIELDS.split()))

# The fields of a row of tokens.
AUTHORS, YEAR, TITLE, CONTAINER, VOLUME, ISSUE, PAGE, STRING = range(8)

MIN_TOKENS = 3
MAX_SCORE_RATIO = 4
SURE_TITLE_SCORE = 50
_MAX_PAGE_COUNT = 80

NOT_DESCRIPTION = (
    r"(?i)(https?://|www\.|\b10\.\d{4,9}/)\S+"
    r"|\b(pubmed |central )*(pmid|pmcid|pmc|isbn|issn):? ?(pmc)?\d[\dx-]+"
    r"|\b\d{4}\.\d{4,5}(v\d+)?\b"
    r"|\b(epub|accessed|cited|retrieved)( on)?:? (\d+ )?([a-z]+\.? )?\d[\d/, -]*([a-z]{3} \d+)?"
    r"|\[(pubmed|crossref|google scholar|pmc free article)\]"
    r"|^\s*(\[\d{1,3}\]|\(\d{1,3}\)|\d{1,3}[.)] )"
)


class References:
    """Holds arrays with one value per reference. Missing is 0, or -1 for a token's index."""

    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        self.size = table.num_rows
        table = as_batch(table, REFERENCE_SCHEMA)
        texts = _texts(table)
        self.tokens = tokens = Tokens(*texts)
        self.has_other_script = has_other_script(table["title"])
        self.has_other_script |= has_other_script(table["unstructured"])
        # Its authors are missing, or were taken from the reference before.
        self.repeats_authors = has_match(texts[AUTHORS], "-{2}|_{2}|(^|, )-")
        self.repeats_authors |= has_match(texts[STRING], '^[^0-9"]{0,200}(---|___)')
        self.is_string = tokens.count(tokens.field == STRING) > 0
        self.has_title_field = tokens.count(tokens.field == TITLE) > 0
        self.has_enough_text = np.diff(tokens.first) >= MIN_TOKENS
        self.is_year = (tokens.length == 4) & (tokens.number >= 1500) & (tokens.number < 2100)
        self.is_name = tokens.is_name
        self._find_phrases()
        self._find_numbers()

    def name(self, place: int) -> ndarray:
        """Return the index of each reference's first (0) or second (1) token that is a name."""
        tokens = self.tokens
        may_be_author = (tokens.field == AUTHORS) | (tokens.field == STRING)
        return tokens.nth(self.is_name & may_be_author, place)

    def _find_phrases(self) -> None:
        """Split the text where a title cannot go on, and rank the phrases as possible titles."""
        tokens = self.tokens
        in_string = tokens.field == STRING
        is_marked = tokens.gap_after & (STOP | COMMA) != 0
        follows_name = ~ragged.lag(tokens.is_lower) | (tokens.gap_before != 0)
        is_date = self.is_year & follows_name & (tokens.gap_after & DASH == 0)
        is_date &= (tokens.gap_after != 0) | ~ragged.lead(tokens.is_lower)
        # "Smith JA," and "J. A. Smith," are names; "DNA repair" and "A theory" are not.
        is_initials = tokens.is_initials & is_marked
        follows_initial = (tokens.length == 1) & is_initials & (tokens.gap_after != EDGE)
        ends_name = ragged.lag(follows_initial) & (tokens.gap_after & COMMA != 0)
        is_outside = in_string & (is_initials | ends_name | is_date | tokens.is_a(words.ET_AL))

        ends_sentence = in_string & (tokens.gap_after & (STOP | QUOTE) != 0)
        # The points in "2.5" and "v0.4.1" end nothing.
        is_small = tokens.is_number & (tokens.length <= 2)
        ends_sentence &= ~(is_small & ragged.lead(is_small) & (tokens.gap_after == STOP))
        ends_phrase = ends_sentence | (tokens.gap_after == EDGE) | is_outside
        ends_phrase |= ragged.lead(is_outside)
        starts_phrase = ragged.lag(ends_phrase, True)
        self.phrase = np.cumsum(starts_phrase) - 1
        self.phrase_first = np.flatnonzero(starts_phrase)
        self.phrase_last = np.flatnonzero(ends_phrase)
        count = len(self.phrase_first)

        # Lower case suggests a title, and commas a list of names or numbers.
        is_word = ~tokens.is_number & ~is_outside
        weight = tokens.length * is_word * (2 + tokens.is_lower)
        weight -= 8 * (tokens.gap_after & COMMA != 0) * ~tokens.is_lower * ~ends_phrase
        score = np.maximum(ragged.total(self.phrase, weight, count), 0)
        field = tokens.field[self.phrase_first]
        is_quoted = tokens.gap_before[self.phrase_first] & QUOTE != 0
        is_quoted &= tokens.gap_after[self.phrase_last] & QUOTE != 0
        score = score * (1 + is_quoted) + 10_000 * (field == TITLE)
        score[~np.isin(field, (TITLE, CONTAINER, STRING))] = 0

        self.likely_titles, row = [], tokens.row[self.phrase_first]
        for _ in range(3):
            best = ragged.argmax(row, score, self.size)
            self.likely_titles.append(best)
            # Beside a far likelier phrase, a short one is a name or a journal.
            floor = ragged.take(score, best)[row] // MAX_SCORE_RATIO
            score[score < np.minimum(floor, SURE_TITLE_SCORE)] = 0
            score[best[best >= 0]] = 0
        self.title_start, self.title_end = self.letters_of(self.likely_titles[0])

    def letters_of(self, phrase: ndarray) -> tuple[ndarray, ndarray]:
        start = ragged.take(self.tokens.start[self.phrase_first], phrase)
        return start, ragged.take(self.tokens.end[self.phrase_last], phrase)

    def _find_numbers(self) -> None:
        """Guess which numbers are the year, the volume and the first page."""
        tokens = self.tokens
        index = np.arange(len(tokens.row))
        is_number = tokens.is_number & (tokens.field == STRING)
        # The second page may repeat the first one's letter: S12-S19.
        to_number = ragged.lead(tokens.is_number) | (ragged.lead(tokens.length) == 1)
        opens_range = is_number & (tokens.gap_after & DASH != 0) & to_number
        closes_range = ragged.lag(opens_range)
        closes_range |= ragged.lag(closes_range & ~is_number & (tokens.gap_after != EDGE))
        in_prose = ragged.lead(tokens.is_lower & (tokens.length > 2))
        in_prose &= tokens.gap_after & ~np.uint8(DASH) == 0

        is_bracketed = (tokens.gap_before & OPEN != 0) | (tokens.gap_after & CLOSE != 0)
        is_alone = ~opens_range & ~closes_range
        is_marked = tokens.gap_before != 0
        is_recent = (tokens.number >= 1900) & (tokens.number < 2040)
        score = 1 + 4 * is_alone + 2 * is_recent + 2 * is_bracketed + is_marked
        score *= is_number & self.is_year
        year = self._field_or(YEAR, ragged.argmax(tokens.row, score, self.size))

        is_day = ragged.lag(tokens.is_a(words.MONTH)) & (tokens.number <= 31)
        is_day &= (tokens.gap_before & ~np.uint8(STOP) == 0) & (tokens.gap_after & OPEN == 0)
        is_free = is_number & (index != year[tokens.row]) & ~closes_range & ~in_prose & ~is_day
        last_range = tokens.nth(is_free & opens_range & (tokens.gap_before & OPEN == 0), -1)
        last_number = tokens.nth(is_free, -1)
        # A range that two more numbers follow is part of the title.
        numbers_after = tokens.count(is_free & (index > last_range[tokens.row]))
        page = np.where((last_range >= 0) & (numbers_after < 2), last_range, last_number)

        # The volume stands just before the page, or before the issue.
        precedes_page = is_free & (index < page[tokens.row]) & (index >= page[tokens.row] - 9)
        nearer, farther = tokens.nth(precedes_page, -1), tokens.nth(precedes_page, -2)
        has_issue = (farther >= 0) & (nearer - farther <= 3)
        volume = self._field_or(VOLUME, np.where(has_issue, farther, nearer))
        page = self._field_or(PAGE, page)

        self.year = ragged.take(tokens.number, year)
        self.page = ragged.take(tokens.number, page)
        self.volume = ragged.take(tokens.number, volume)
        self.other_volume = ragged.take(tokens.number, np.where(has_issue, nearer, -1))
        self.unglued_page = unglued(self.page)
        self.has_page_range = ragged.take(opens_range, page)
        self.volume_token = volume

    def _field_or(self, field: int, guess: ndarray) -> ndarray:
        stated = self.tokens.nth(self.tokens.is_number & (self.tokens.field == field))
        return np.where(stated >= 0, stated, guess)


def unglued(pages: ndarray) -> ndarray:
    """Return the first page where a number may be a range that lost its dash, else 0."""
    digits = np.searchsorted(10 ** np.arange(16), pages, "right")
    first, last = np.divmod(pages, 10 ** ((digits + 1) // 2))
    return first * ((digits >= 4) & (last > first) & (last <= first + _MAX_PAGE_COUNT))


def _without_notes(texts: pa.Array) -> pa.Array:
    is_chosen = pc.match_substring_regex(texts, words.MENTIONS_NOTICE)
    chosen = texts.filter(is_chosen)
    for note in words.NOTE_PATTERNS:
        chosen = pc.replace_substring_regex(chosen, note, words.WITHOUT_NOTE)
    return pc.replace_with_mask(texts, is_chosen, chosen)


def _texts(table: pa.RecordBatch) -> list[pa.Array]:
    """Return the fields in citation order, then the raw string. A full string blanks the fields."""
    first, given, family = flatten_authors(table["authors"])
    # In capitals, a short given name is taken for initials and never for a surname.
    given = pc.if_else(pc.less_equal(pc.utf8_length(given), 3), pc.utf8_upper(given), given)
    people = pc.binary_join_element_wise(family.fill_null(""), given.fill_null(""), " ")
    columns = [
        join_by_row(first, people),
        table["year"].cast(pa.string()),
        *(table[name] for name in ("title", "container", "volume", "issue", "first_page")),
        table["unstructured"],
    ]
    texts = [fold(column) for column in columns]
    for field in (TITLE, STRING):
        texts[field] = _without_notes(texts[field])
    for field in (TITLE, CONTAINER, STRING):
        texts[field] = replace_matches(texts[field], NOT_DESCRIPTION, " ")
    # Russian and other styles set the journal off with two slashes.
    texts[STRING] = pc.replace_substring(texts[STRING], "//", ". ")

    *field_lengths, string_length = (pc.binary_length(text).to_numpy() for text in texts)
    is_full = pa.array(string_length > 0.8 * sum(field_lengths))
    return [*(pc.if_else(is_full, "", text) for text in texts[:STRING]), texts[STRING]]
