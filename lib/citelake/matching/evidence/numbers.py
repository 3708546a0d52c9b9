"""Check whether the reference gives a candidate's year, volume, issue and pages."""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Evidence, Pairs, agreement
from citelake.matching.references import (
    CONTAINER,
    ISSUE,
    PAGE,
    STRING,
    TITLE,
    VOLUME,
    YEAR,
    unglued,
)
from citelake.matching.tokens import DASH

MAX_YEAR_GAP = 8


def match_numbers(pairs: Pairs, is_free: ndarray) -> tuple[Evidence, ndarray]:
    """Return the evidence, and a mask of the tokens that are the candidate's numbers."""
    text, references, works = pairs.text, pairs.references, pairs.works
    items = np.flatnonzero(text.is_number & is_free)
    pair, token, field = text.pair[items], text.token[items], pairs.field[items]
    value = references.tokens.number[token]
    is_used = np.zeros(len(items), bool)

    def consume(matches: ndarray, place: int = 0) -> ndarray:
        """Use up one matching number of each pair, so that a single 12 is not volume and page."""
        found = ragged.nth(pair, matches & ~is_used & (value > 0), pairs.size, place)
        is_used[found[found >= 0]] = True
        return found

    def of_work(values: ndarray) -> ndarray:
        return values[pairs.work][pair]

    def may_be(*fields: int) -> ndarray:
        return np.isin(field, (STRING, *fields))

    year, volume, page = (n[pairs.work] for n in (works.year, works.volume, works.page))
    guesses = (references.year, references.volume, references.page)
    our_year, our_volume, our_page = (n[pairs.reference] for n in guesses)
    closes_range = references.tokens.gap_before[token] & DASH != 0
    closes_range &= ragged.lag(references.tokens.is_number)[token]
    same_year = consume((value == of_work(works.year)) & may_be(YEAR, TITLE, CONTAINER)) >= 0
    may_be_volume = may_be(VOLUME, CONTAINER) & ~closes_range
    volume_at = consume((value == of_work(works.volume)) & may_be_volume)
    page_at = consume((value == of_work(works.page)) & may_be(PAGE) & ~closes_range, -1)
    # A lost space: volume 44, page 469 as "44469".
    page_digits = np.searchsorted(10 ** np.arange(10), page, "right")
    is_glued = value == (volume * 10**page_digits + page)[pair]
    is_glued = consume(is_glued & ((page_at < 0) & (volume > 0) & (page > 0))[pair]) >= 0
    # A lost dash, in the reference or in the work's record: pages 269 to 276 as "269276".
    is_range = (unglued(value) == page[pair]) | (value == unglued(page)[pair])
    is_range = consume(is_range & may_be(PAGE) & ((page > 0) & (page_at < 0))[pair]) >= 0
    same_page = (page_at >= 0) | is_glued | is_range
    same_month = consume((value == of_work(works.year_and_month)) & may_be_volume) >= 0
    same_year |= same_month
    # The last page may be shortened: 1375-9.
    modulus = 10 ** np.minimum(text.length[items], 9)
    same_last_page = consume(closes_range & (value == of_work(works.last_page) % modulus), -1) >= 0
    issue = np.where(works.report_number > 0, works.report_number, works.issue)
    same_issue = consume((value == of_work(issue)) & may_be(ISSUE, VOLUME, PAGE, CONTAINER))
    by_issue = works.issue_as_volume[pairs.work] > 0
    same_volume = (volume_at >= 0) | is_glued | same_month | (by_issue & (same_issue >= 0))
    same_volume |= same_year & (volume == year) & ~(by_issue & (our_volume > 0))
    has_volume = (volume > 0) | by_issue
    # A working paper keeps its number through its drafts and revisions.
    same_report = (same_issue >= 0) & (works.report_number[pairs.work] > 0)
    same_year |= same_report & (our_year > 0)

    # The pages that a reference gives of a book are those of a passage.
    pages = text.nth(text.is_a(words.PAGES) & references.tokens.is_lower[text.token])
    is_passage = (works.is_book[pairs.work] & (pages >= 0))[pair] & (items > pages[pair])
    is_used |= is_passage
    is_volume = token == references.volume_token[pairs.reference][pair]
    our_volume = our_volume * (ragged.total(pair, is_passage & is_volume, pairs.size) == 0)

    has_years = (year > 0) & (our_year > 0)
    year_gap = np.where(same_year | ~has_years, 0, our_year - year)
    year_gap = year_gap.clip(-MAX_YEAR_GAP, MAX_YEAR_GAP)
    consume(value == our_year[pair])
    last_page = works.last_page[pairs.work]
    has_range = references.has_page_range[pairs.reference]
    evidence = {
        # 2 if equal, and 1 less for each year apart. Unknown ranks between 1 and 2 years off.
        "year": np.where(same_year, 2, np.where(has_years, 2 - np.abs(year_gap), 0.5)),
        "year_gap": year_gap,
        "volume": agreement(same_volume, has_volume & (our_volume > 0)),
        "issue_digits": ragged.take(text.length[items], same_issue),
        "page": agreement(same_page, (page > 0) & (our_page > 0)),
        "page_digits": page_digits * same_page,
        "page_within": (page > 0) & (our_page >= page) & (our_page <= last_page),
        "last_page": agreement(same_last_page, (last_page > 0) & has_range),
        "numbers_found": same_page * 1 + same_volume + same_last_page + (same_issue >= 0),
        "numbers_unexplained": ragged.total(pair, ~is_used, pairs.size),
        "only_reference_has_volume": (our_volume > 0) & ~has_volume,
        "only_work_has_volume": (our_volume == 0) & (volume > 0),
        "report_number": same_report,
    }
    is_explained = np.zeros(len(text.token), bool)
    is_explained[items[is_used]] = True
    return evidence, is_explained
