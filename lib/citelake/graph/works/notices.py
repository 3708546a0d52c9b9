"""Reconciles the sources' claims of retractions and corrections into each work's events.

Several sources report one event, some only mark the work, and some publishers deposit a link in
both directions, so that the notice looks retracted.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.graph.tables import WORK_NOTICES
from citelake.graph.works import notice_titles
from citelake.graph.works.identity import record_identifier
from citelake.schema.record import RETRACTING_KINDS
from citelake.sources.cleaning.vocabularies import NOTICE_TYPES

_CURATORS = ("retraction-watch", "pubmed")
# OpenAlex takes its flag from these, and has set it for their corrections too.
_BEHIND_OPENALEX = ("crossref", "retractionwatch")
_WITHOUT_MARKS = ("openlibrary", "wikipedia")  # where "Withdrawn: A Novel" is just a title
_BATCH_SIZE = 10_000


class Claim(NamedTuple):
    """What one record says of the work `work_id`."""

    work_id: str
    kind: str
    notice_id: str | None  # the other side
    is_notice: bool  # whether the work is said to be the notice, and the other side affected
    date: str | None
    source: str
    asserted_by: str | None
    stated_by: str  # the record's own work, whose title and type follow
    title: str | None
    type: str | None

    @property
    def is_curated(self) -> bool:
        return self.asserted_by in _CURATORS

    @property
    def is_retracting(self) -> bool:
        return self.kind in RETRACTING_KINDS

    @property
    def comes_from_notice(self) -> bool:
        """Tells whether the record that states it is a notice, by its type or title."""
        return self.type in NOTICE_TYPES or notice_titles.is_of_notice(self.title, self.stated_by)

    @property
    def comes_from_marked_work(self) -> bool:
        return notice_titles.is_marked(self.title, self.stated_by)


def list_claims(records: DataFrame) -> DataFrame:
    """Returns one row per notice or marked title of a record, with what tells a notice's record."""
    own = records.where(~_is_arxiv_copy()).select(
        *(F.col("work_id").alias("stated_by"), "source", "title", "type", "notices"),
        record_identifier().alias("record"),
    )
    stated = own.select("*", F.inline("notices"))
    # A reader names its record before the repository is part of the id.
    is_own = F.col("record").startswith(F.concat("work", F.lit("@")))
    stated = stated.withColumn("work", F.when(is_own, F.col("record")).otherwise(F.col("work")))

    mark = {
        "kind": notice_titles.marked_kind(F.col("title"), F.col("stated_by")),
        "work": F.col("record"),
        "asserted_by": F.lit("publisher"),
    }
    marks = own.where(~F.col("source").isin(*_WITHOUT_MARKS)).withColumns(mark)
    claims = stated.unionByName(marks.where(F.col("kind").isNotNull()), allowMissingColumns=True)
    return claims.drop("notices")


def claims_by_work(claims: DataFrame, identifiers: DataFrame) -> DataFrame:
    """Returns each claim under each work of the lake that it names, as a `Claim`."""
    named = claims.select(F.explode(F.array("work", "notice")).alias("identifier"))
    known = identifiers.where("resolves").join(named, on="identifier", how="left_semi")
    for side in ("work", "notice"):
        ids = known.select("identifier", "work_id").toDF(side, f"found_{side}")
        claims = claims.join(ids, on=side, how="left")

    sides = [
        F.struct(
            F.col(f"found_{own}").alias("work_id"),
            F.coalesce(f"found_{other}", other).alias("notice_id"),
            F.lit(own == "notice").alias("is_notice"),
        )
        for own, other in [("work", "notice"), ("notice", "work")]
    ]
    shared = ["kind", "date", "source", "asserted_by", "stated_by", "title", "type"]
    return claims.select(F.inline(F.array(*sides)), *shared).where(F.col("work_id").isNotNull())


def retracted_works(notices: DataFrame) -> DataFrame:
    """Returns one row per work that is retracted now, with its first `retraction_date` if known."""
    # A reinstatement can only follow a retraction, and the tilde wins where dates leave it open.
    end_of_date = F.concat(F.coalesce("date", F.lit("")), F.lit("~"))
    reinstatement = F.when(F.col("kind") == "reinstatement", end_of_date)
    events = notices.withColumn(
        "reinstated", F.max(reinstatement).over(Window.partitionBy("work_id"))
    )
    stands = F.col("reinstated").isNull() | (F.col("date") > F.col("reinstated"))
    retractions = events.where(F.col("kind").isin(*RETRACTING_KINDS) & stands)
    return retractions.groupBy("work_id").agg(F.min("date").alias("retraction_date"))


def reconcile(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Turns claims that are sorted by work into the rows of `work_notices`."""
    claims = (Claim(**row) for batch in batches for row in batch.to_pylist())
    by_work = groupby(claims, key=lambda claim: claim.work_id)
    events = (event for _, own in by_work for event in events_of(list(own)))
    while rows := list(islice(events, _BATCH_SIZE)):
        yield from WORK_NOTICES.of_rows(rows).to_batches()


def events_of(claims: Sequence[Claim]) -> list[dict[str, Any]]:
    """Returns one work's events, in the table's order."""
    events: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    # A claim that names no notice only confirms an event, unless it has another date.
    for claim in sorted(_believed(claims), key=_fullest_first):
        confirmed = (key for key, known in events.items() if _confirms(claim, known))
        events[next(confirmed, (claim.kind, claim.notice_id or ""))].append(claim)
    return [
        {
            "work_id": reports[0].work_id,
            "kind": kind,
            "notice_id": notice_id or None,
            "date": date,
            "sources": sorted({claim.source for claim in reports}),
        }
        for (kind, notice_id), reports in sorted(events.items())
        for date in _dates(reports)
    ]


def _is_arxiv_copy() -> Column:
    """Tests for a preprint's record in its article's work, which stands if the preprint goes."""
    work_id = F.col("work_id")
    is_in_article = work_id.startswith("doi:") & ~work_id.startswith("doi:10.48550/")
    # Over OAI-PMH, arXiv gives the article's DOI.
    has_no_own_doi = F.col("doi").isNull() | (F.col("source") == "oai")
    return F.col("arxiv").isNotNull() & has_no_own_doi & is_in_article


def _believed(claims: Sequence[Claim]) -> list[Claim]:
    """Keeps the claims that affect the work. Only a curator is believed against a notice."""
    work_id = claims[0].work_id
    seems_notice = any(claim.stated_by == work_id and claim.comes_from_notice for claim in claims)
    is_notice = False
    believed: list[Claim] = []
    two_way: list[tuple[tuple[bool, int, str], Claim]] = []
    by_other_side = defaultdict(list)
    for claim in claims:
        by_other_side[claim.notice_id].append(claim)
    for other, links in by_other_side.items():
        inward = [claim for claim in links if not claim.is_notice]
        outward = [claim for claim in links if claim.is_notice]
        if other in (None, work_id):
            believed += inward
        elif not outward:
            believed += inward
            # Some publishers put "Retraction:" before the title of the paper itself.
            seems_notice &= not _is_retracted_by_notice(inward)
        elif not inward or _support(outward) > _support(inward):
            is_notice = True
        elif _support(inward) > _support(outward):
            believed += [claim for claim in inward if claim.is_curated or not claim.is_retracting]
            date = _support(inward)[-1] or None
            retractions = (claim for claim in links if claim.is_retracting)
            two_way += [(_support(inward), claim._replace(date=date)) for claim in retractions]

    # A retracted work claims a retraction in every link that it has, so one stands for them all.
    if two_way and not any(claim.is_retracting and claim.notice_id for claim in believed):
        believed.append(max(two_way, key=lambda pair: (pair[0], _fullest_first(pair[1])))[1])
    if is_notice or seems_notice:
        believed = [claim for claim in believed if claim.is_curated or not claim.is_retracting]
    return _without_false_flag(believed)


def _is_retracted_by_notice(link: Sequence[Claim]) -> bool:
    """Tells whether a one-way link retracts the work, and its other side could be the notice."""
    others = (claim for claim in link if claim.stated_by == claim.notice_id and claim.title)
    return any(claim.is_retracting for claim in link) and all(
        claim.comes_from_notice or "retraction" in str(claim.title).lower() for claim in others
    )


def _without_false_flag(claims: list[Claim]) -> list[Claim]:
    """Drops OpenAlex's flag where it stands alone, and its own sources know of a lesser notice."""
    others = [one for one in claims if (one.asserted_by, one.kind) != ("openalex", "retraction")]
    is_explained = any(claim.source in _BEHIND_OPENALEX for claim in others)
    return others if is_explained and not any(one.is_retracting for one in others) else claims


def _support(claims: Sequence[Claim]) -> tuple[bool, int, str]:
    """Weighs one direction of a link: by curators, then by titles, then by the later date."""
    title_votes = set()
    for claim in claims:
        calls_itself_notice = (claim.stated_by == claim.work_id) == claim.is_notice
        vote = claim.comes_from_notice - claim.comes_from_marked_work
        title_votes.add((claim.stated_by, vote if calls_itself_notice else -vote))
    return (
        any(claim.is_curated for claim in claims),
        sum(vote for _, vote in title_votes),
        max(claim.date or "" for claim in claims),
    )


def _fullest_first(claim: Claim) -> tuple[bool, str, str, str, str]:
    return not claim.notice_id, claim.date or "~", claim.kind, claim.notice_id or "", claim.source


def _confirms(claim: Claim, known: Sequence[Claim]) -> bool:
    is_alike = claim.kind == known[0].kind or (claim.is_retracting and known[0].is_retracting)
    has_its_date = any((other.date or "").startswith(claim.date or "") for other in known)
    return claim.notice_id is None and is_alike and has_its_date


def _dates(reports: Sequence[Claim]) -> Sequence[str | None]:
    """Dates an event by its best source. A work can update itself more than once."""
    dated = [claim for claim in reports if claim.date]
    if not dated:
        return [None]
    best = min(
        dated,
        key=lambda one: (
            one.asserted_by != _CURATORS[0],
            -len(one.date or ""),
            one.date,
            one.source,
        ),
    )
    if best.notice_id not in (None, best.work_id):
        return [best.date]
    alike = (
        one for one in dated if (one.source, one.asserted_by) == (best.source, best.asserted_by)
    )
    return sorted({claim.date or "" for claim in alike})
