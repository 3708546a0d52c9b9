"""Whether the reference gives a candidate's container, year, volume, issue and pages."""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Evidence, Pairs, Side, agreement
from citelake.matching.references import CONTAINER, ISSUE, PAGE, STRING, VOLUME, YEAR
from citelake.matching.tokens import DASH, Tokens

MAX_YEAR_GAP = 8
_COMPARED_LETTERS = 4


def match_container(pairs: Pairs, is_free: ndarray) -> tuple[Evidence, ndarray]:
    """The evidence, and which tokens of the reference spell or abbreviate the container."""
    text, tokens = pairs.text, pairs.references.tokens
    container = Side.of_rows(pairs.works.container, pairs.work)
    is_content = ~container.is_a(words.FUNCTION) & ~container.is_number
    may_be_container = is_free & ((pairs.field == CONTAINER) | (pairs.field == STRING))
    may_be_container &= ~text.is_number & ~text.is_a(words.FUNCTION)

    # Every free word against every word of the container: is one the start of the other?
    free, listed = np.flatnonzero(may_be_container), np.flatnonzero(is_content)
    edges = ragged.borders(container.pair[listed], pairs.size)
    which, other = ragged.spread(edges[text.pair[free]], edges[text.pair[free] + 1])
    ours, theirs = free[which], listed[other]
    same = tokens.initial[text.token[ours]] == container.tokens.initial[container.token[theirs]]
    ours, theirs = ours[same], theirs[same]
    same = _abbreviates(tokens, text.token[ours], container.tokens, container.token[theirs])

    is_container = text.is_in(container) & may_be_container & (text.length > 3)
    is_container[ours[same]] = True
    is_found = container.is_in(text, may_be_container) & (container.length > 3)
    is_found[theirs[same]] = True
    field = container.tokens.field[container.token]
    share = np.maximum(*(container.share(is_found, is_content & (field == f)) for f in (0, 1)))

    is_acronym = may_be_container & _is_acronym(text, container, is_content & (field == 0))
    is_written_out = _is_written_out(text, may_be_container, container, is_content)
    share[text.any(is_acronym) | is_written_out] = 1
    evidence = {
        "container_share_found": np.where(text.any(may_be_container), share, -1),
        "container_words_found": text.count(is_container & (text.length > 1)),
    }
    return evidence, is_container | is_acronym


def _abbreviates(ours: Tokens, a: ndarray, theirs: Tokens, b: ndarray) -> ndarray:
    length = np.minimum(np.minimum(ours.length[a], theirs.length[b]), _COMPARED_LETTERS)
    # "Natl" and "Jpn" keep the last letter of their word.
    our_last = ours.hash_of(ours.end[a] - 1, ours.end[a])
    same_last = our_last == theirs.hash_of(theirs.end[b] - 1, theirs.end[b])
    length -= same_last & (length > 2) & (np.minimum(ours.length[a], theirs.length[b]) <= 4)
    our_start = ours.hash_of(ours.start[a], ours.start[a] + length)
    return our_start == theirs.hash_of(theirs.start[b], theirs.start[b] + length)


def _initials(side: Side, chosen: ndarray, place: int) -> ndarray:
    return ragged.pick(side.tokens.initial[side.token], side.nth(chosen, place))


def _letter(side: Side, place: int) -> ndarray:
    letters = np.frombuffer(side.tokens.letters, np.uint8)
    return letters.take(side.tokens.start[side.token] + place, mode="clip") * (place < side.length)


def _is_acronym(short: Side, long: Side, is_content: ndarray) -> ndarray:
    """Whether each token of `short` is the initials of the first words of `long`, as "PNAS" is."""
    agrees = (short.length >= 3) & (short.length <= 5)
    for place in range(5):
        initial = _initials(long, is_content, place)[short.pair]
        agrees &= (place >= short.length) | (_letter(short, place) == initial)
    return agrees


def _is_written_out(text: Side, is_free: ndarray, container: Side, is_content: ndarray) -> ndarray:
    """The reverse: the catalog has "JAMA", and the reference the journal's full name."""
    is_single = container.count(is_content) == 1
    return is_single & container.any(is_content & _is_acronym(container, text, is_free))


def match_numbers(pairs: Pairs, is_free: ndarray) -> tuple[Evidence, ndarray]:
    """The evidence, and which tokens of the reference are the candidate's numbers."""
    text, references, works = pairs.text, pairs.references, pairs.works
    items = np.flatnonzero(text.is_number & is_free)
    pair, token, field = text.pair[items], text.token[items], pairs.field[items]
    value = references.tokens.number[token]
    is_used = np.zeros(len(items), bool)

    def claim(matches: ndarray, place: int = 0) -> ndarray:
        """Use up one matching number of each pair, so that a single 12 is not volume and page."""
        found = ragged.nth(pair, matches & ~is_used & (value > 0), pairs.size, place)
        is_used[found[found >= 0]] = True
        return found

    def of_work(values: ndarray) -> ndarray:
        return values[pairs.work][pair]

    def may_be(*fields: int) -> ndarray:
        return np.isin(field, (STRING, *fields))

    year, volume, page = (n[pairs.work] for n in (works.year, works.volume, works.page))
    our_year, our_volume, our_page = (
        n[pairs.reference] for n in (references.year, references.volume, references.page)
    )
    closes_range = references.tokens.gap_before[token] & DASH != 0
    closes_range &= ragged.before(references.tokens.is_number)[token]
    same_year = claim((value == of_work(works.year)) & may_be(YEAR, CONTAINER)) >= 0
    volume_at = claim((value == of_work(works.volume)) & may_be(VOLUME, CONTAINER) & ~closes_range)
    same_volume = (volume_at >= 0) | (same_year & (volume == year))
    page_at = claim((value == of_work(works.page)) & may_be(PAGE) & ~closes_range, -1)
    # The last page may be shortened: 1375-9.
    modulus = 10 ** np.minimum(text.length[items], 9)
    same_last_page = claim(closes_range & (value == of_work(works.last_page) % modulus), -1) >= 0
    same_issue = claim((value == of_work(works.issue)) & may_be(ISSUE, VOLUME, PAGE, CONTAINER))

    has_years = (year > 0) & (our_year > 0)
    year_gap = np.where(same_year | ~has_years, 0, our_year - year).clip(
        -MAX_YEAR_GAP, MAX_YEAR_GAP
    )
    claim(value == our_year[pair])
    last_page = works.last_page[pairs.work]
    has_range = references.has_page_range[pairs.reference]
    evidence = {
        "year": np.where(same_year, 2, np.where(has_years, 2 - np.abs(year_gap), 0.5)),
        "year_gap": year_gap,
        "volume": agreement(same_volume, (volume > 0) & (our_volume > 0)),
        "issue": same_issue >= 0,
        "page": agreement(page_at >= 0, (page > 0) & (our_page > 0)),
        "page_digits": ragged.pick(text.length[items], page_at),
        "page_within": (page > 0) & (our_page >= page) & (our_page <= last_page),
        "last_page": agreement(same_last_page, (last_page > 0) & has_range),
        "numbers_found": (page_at >= 0) * 1 + same_volume + same_last_page + (same_issue >= 0),
        "numbers_unexplained": ragged.total(pair, ~is_used, pairs.size),
        "only_reference_has_volume": (our_volume > 0) & (volume == 0),
        "only_work_has_volume": (our_volume == 0) & (volume > 0),
    }
    is_explained = np.zeros(len(text.token), bool)
    is_explained[items[is_used]] = True
    return evidence, is_explained
