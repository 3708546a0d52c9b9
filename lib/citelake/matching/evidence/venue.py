"""Whether the reference gives a candidate's container, year, volume, issue and pages."""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Evidence, Pairs, Side, agreement
from citelake.matching.references import CONTAINER, ISSUE, PAGE, STRING, TITLE, VOLUME, YEAR
from citelake.matching.tokens import DASH, Tokens

MAX_YEAR_GAP = 8
_COMPARED_LETTERS = 4


def match_container(pairs: Pairs, is_free: ndarray) -> tuple[Evidence, ndarray]:
    """The evidence, and which tokens of the reference spell or abbreviate the container."""
    text, tokens = pairs.text, pairs.references.tokens
    container = Side.of_rows(pairs.works.container, pairs.work)
    is_content = ~container.is_a(words.FUNCTION) & ~container.is_number
    may_be_container = is_free & np.isin(pairs.field, (TITLE, CONTAINER, STRING))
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

    # "PNAS" in the reference, or "NBER" in the catalog.
    ours, theirs = _acronyms(text, may_be_container, container, is_content)
    is_container[ours] = is_found[theirs] = True
    is_whole = np.zeros(pairs.size, bool)
    is_whole[text.pair[ours]] = True
    theirs, ours = _acronyms(container, is_content, text, may_be_container)
    is_container[ours] = is_found[theirs] = True

    # One meeting goes by many names: proceedings, conference, symposium.
    is_meeting = container.any(container.is_a(words.MEETING))
    is_meeting |= pairs.works.is_of_type("proceedings-article")[pairs.work]
    says_meeting = may_be_container & text.is_a(words.MEETING)
    is_container |= says_meeting & is_meeting[text.pair]
    is_found |= container.is_a(words.MEETING) & text.any(says_meeting)[container.pair]
    is_journal_word = container.is_a(words.JOURNAL) | (container.length == 1)

    field = container.tokens.field[container.token]
    share = np.maximum(*(container.share(is_found, is_content & (field == f)) for f in (0, 1)))
    share[is_whole] = 1
    evidence = {
        "container_share_found": np.where(text.any(may_be_container), share, -1),
        "journal_word_missing": container.any(is_journal_word & is_content & ~is_found),
        "work_has_container": container.any(is_content),
        "container_words_found": text.count(is_container & (text.length > 1)),
    }
    return evidence, is_container


def _abbreviates(ours: Tokens, a: ndarray, theirs: Tokens, b: ndarray) -> ndarray:
    length = np.minimum(np.minimum(ours.length[a], theirs.length[b]), _COMPARED_LETTERS)
    # "Natl" and "Jpn" keep the last letter of their word.
    our_last = ours.hash_of(ours.end[a] - 1, ours.end[a])
    same_last = our_last == theirs.hash_of(theirs.end[b] - 1, theirs.end[b])
    length -= same_last & (length > 2) & (np.minimum(ours.length[a], theirs.length[b]) <= 4)
    our_start = ours.hash_of(ours.start[a], ours.start[a] + length)
    return our_start == theirs.hash_of(theirs.start[b], theirs.start[b] + length)


def _acronyms(
    short: Side, may_be_short: ndarray, long: Side, may_be_long: ndarray
) -> tuple[ndarray, ndarray]:
    """Tokens of `short` that are initials of consecutive words of `long`, and those words."""
    chosen = np.flatnonzero(may_be_short & (short.length >= 3) & (short.length <= 6))
    chosen = chosen[short.tokens.is_upper[short.token[chosen]] | (short.length[chosen] <= 4)]
    letters = np.frombuffer(short.tokens.letters, np.uint8)
    start = short.tokens.start[short.token[chosen]]
    spelled = np.flatnonzero(may_be_long)
    initials = long.tokens.initial[long.token[spelled]].astype(np.int64)

    # The pair and the first three letters, as one number.
    wanted, offered, pair = short.pair[chosen], long.pair[spelled], long.pair[spelled]
    for place in range(3):
        wanted = wanted << 8 | letters[start + place]
        offered = offered << 8 | initials
        initials = ragged.after(initials) * (pair == ragged.after(pair, -1))
    opening = np.flatnonzero(ragged.is_among(offered, wanted))
    return chosen[ragged.is_among(wanted, offered)], spelled[
        opening[:, None] + np.arange(3)
    ].ravel()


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
    same_year = claim((value == of_work(works.year)) & may_be(YEAR, TITLE, CONTAINER)) >= 0
    volume_at = claim((value == of_work(works.volume)) & may_be(VOLUME, CONTAINER) & ~closes_range)
    page_at = claim((value == of_work(works.page)) & may_be(PAGE) & ~closes_range, -1)
    # A lost space: volume 44, page 469 as "44469".
    page_digits = np.searchsorted(10 ** np.arange(10), page, "right")
    is_glued = value == (volume * 10**page_digits + page)[pair]
    is_glued = (claim(is_glued & (page_at < 0)[pair]) >= 0) & (volume > 0) & (page > 0)
    same_volume = (volume_at >= 0) | is_glued | (same_year & (volume == year))
    same_page = (page_at >= 0) | is_glued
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
        "issue_digits": ragged.pick(text.length[items], same_issue),
        "page": agreement(same_page, (page > 0) & (our_page > 0)),
        "page_digits": page_digits * same_page,
        "page_within": (page > 0) & (our_page >= page) & (our_page <= last_page),
        "last_page": agreement(same_last_page, (last_page > 0) & has_range),
        "numbers_found": same_page * 1 + same_volume + same_last_page + (same_issue >= 0),
        "numbers_unexplained": ragged.total(pair, ~is_used, pairs.size),
        "only_reference_has_volume": (our_volume > 0) & (volume == 0),
        "only_work_has_volume": (our_volume == 0) & (volume > 0),
    }
    is_explained = np.zeros(len(text.token), bool)
    is_explained[items[is_used]] = True
    return evidence, is_explained
