"""Reads OpenAlex's works, and its lists of deleted and merged works."""

import re
from functools import lru_cache

from msgspec import Struct, structs

from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.schema.record import (
    Author,
    Figures,
    Funder,
    License,
    Notice,
    Record,
    Reference,
    Relation,
)
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.fields import first, plain, text
from citelake.sources.cleaning.vocabularies import NOTICE_TYPES, language, license_of, work_type
from citelake.sources.problems import BAD_ROW, BadRecord
from citelake.sources.shapes import fit
from citelake.sources.source import Deletion, DeletionList, Entry, Json, JsonFormat, Source

# It stands for every deleted work, in millions of reference lists.
PLACEHOLDER = "W4285719527"
HAS_VERSION = "has-version"
# The profiles that stand for all removed and all deleted authors.
_NO_PERSONS = ("/A9999999999", "/A5317838346")

_OTHER_FOLDERS = (
    "authors|awards|concepts|continents|countries|domains|fields|funders|institutions|keywords"
    "|languages|licenses|publishers|references|sdgs|sources|subfields|topics|venues|[a-z]+-types"
)
_WORK_ID = re.compile(r"(?:https?://openalex\.org/)?(W[0-9]+)")
_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_IN_PMC = re.compile(
    r"(?:(?:nih\.gov|europepmc\.org)/(?:pmc/)?articles/(?:pmc)?|pubmedcentral\.nih\.gov:)([0-9]+)",
    re.IGNORECASE,
)
_VERSIONS = {"publishedVersion": "vor", "acceptedVersion": "am", "submittedVersion": "submitted"}


class Ids(Struct, gc=False):
    doi: str | None = None
    pmid: str | None = None
    pmcid: str | None = None


class Venue(Struct, gc=False):
    display_name: str | None = None
    type: str | None = None
    issn_l: str | None = None
    issn: list[str] | None = None
    host_organization_name: str | None = None


class Location(Struct, gc=False):
    id: str | None = None
    doi: str | None = None
    landing_page_url: str | None = None
    pdf_url: str | None = None
    license: str | None = None
    version: str | None = None


class PrimaryLocation(Location, gc=False):
    source: Venue | None = None
    raw_source_name: str | None = None
    raw_type: str | None = None


class OpenAccess(Struct, gc=False):
    oa_url: str | None = None
    oa_status: str | None = None


class Person(Struct, gc=False):
    id: str | None = None
    display_name: str | None = None
    orcid: str | None = None


class Entity(Struct, gc=False):
    """An institution, a funder or a topic."""

    id: str | None = None
    display_name: str | None = None
    ror: str | None = None
    country_code: str | None = None


class Award(Struct, gc=False):
    funder_display_name: str | None = None
    funder_id: str | None = None
    funder_award_id: str | None = None
    # The older `grants` have these keys.
    funder: str | None = None
    award_id: str | None = None


class Authorship(Struct, gc=False):
    author: Person | None = None
    raw_author_name: str | None = None
    institutions: list[Entity] | None = None
    raw_affiliation_strings: list[str] | None = None


class Biblio(Struct, gc=False):
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    last_page: str | None = None


class ReferenceLine(Struct, gc=False):
    work_id: str | None = None


class Work(Struct, gc=False):
    id: str | None = None
    doi: str | None = None
    ids: Ids | None = None
    updated_date: str | None = None
    type: str | None = None
    type_crossref: str | None = None
    title: str | None = None
    display_name: str | None = None
    authorships: list[Authorship] | None = None
    is_authors_truncated: bool | None = None  # as the API's lists do after 100
    publication_year: int | str | None = None
    publication_date: str | None = None
    biblio: Biblio | None = None
    primary_location: PrimaryLocation | None = None
    best_oa_location: Location | None = None
    locations: list[Location] | None = None
    open_access: OpenAccess | None = None
    referenced_works: list[str] | None = None
    language: str | None = None
    abstract_inverted_index: dict[str, list[int] | None] | None = None
    funders: list[Entity] | None = None
    awards: list[Award] | None = None
    grants: list[Award] | None = None
    topics: list[Entity] | None = None
    is_retracted: bool | None = None
    is_pulled: bool | None = None  # retracted, withdrawn or removed
    references: list[ReferenceLine] | None = None  # only tells a row of `references/` from a work
    cited_by_count: int | str | None = None
    primary_topic: Entity | None = None
    fwci: float | None = None


def read(work: Work) -> Entry | None:
    record_id = short_id(work.id)
    if record_id is None or _describes_no_work(work):
        return None
    if record_id == PLACEHOLDER:
        return Deletion(record_id, dates.ALWAYS_NEWEST)
    ids, biblio = work.ids or Ids(), work.biblio or Biblio()
    location = work.primary_location or PrimaryLocation()
    source = location.source or Venue()
    doi = normalize_doi(work.doi or ids.doi)
    published = _unpadded(work.publication_date) or dates.from_parts(work.publication_year)
    places = (work.primary_location, work.best_oa_location, *(work.locations or ()))
    locations = [place for place in places if place]
    links = [url for place in locations for url in (place.landing_page_url, place.pdf_url)]
    urls = fields.urls(fields.distinct([*links, (work.open_access or OpenAccess()).oa_url]))
    authors, affiliations = people.affiliated(
        (_author(authorship), _institutions(authorship)) for authorship in work.authorships or ()
    )
    record = Record(
        record_id=record_id,
        # With no version, it replaces no record that has all the authors.
        version="" if work.is_authors_truncated else dates.version(work.updated_date),
        doi=doi,
        pmid=normalize_pmid(ids.pmid),
        pmcid=normalize_pmcid(ids.pmcid) or _pmcid_in(locations),
        arxiv=fields.arxiv_of(doi) or first(normalize_arxiv(u) for u in urls if "arxiv.org/" in u),
        type=_type(work, location),
        title=plain(work.title or work.display_name),
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=text(source.host_organization_name),
        container=plain(source.display_name or location.raw_source_name),
        issns=fields.issns([source.issn_l, *(source.issn or ())]),
        volume=text(biblio.volume),
        issue=text(biblio.issue),
        first_page=text(biblio.first_page),
        last_page=text(biblio.last_page),
        urls=urls,
        refs=[_reference(cited) for cited in work.referenced_works or ()],
        language=language(work.language),
        licenses=fields.distinct(map(_license, locations)),
        abstract=_abstract(work.abstract_inverted_index or {}),
        funders=_funders(work),
        affiliations=affiliations,
        subjects=fields.subjects(topic.display_name for topic in work.topics or ()),
        full_text_urls=fields.urls(place.pdf_url for place in locations),
        relations=_versions(doi, locations),
        figures=_figures(work),
    )
    if work.is_retracted or work.is_pulled:
        kind = "retraction" if work.is_retracted else "withdrawal"
        own = relations.own_id(record, "openalex")
        record.notices = [Notice(kind, own, asserted_by="openalex")]
    return record


def read_deletion(row: dict[str, str]) -> Deletion | None:
    """Reads a row of a list of deleted or merged works."""
    if "deleted_date" in row and re.fullmatch(r"(?!work|openalex)[a-z_]+_id", next(iter(row))):
        return None  # another entity's list
    record_id = short_id(row.get("work_id") or row.get("id"))
    if record_id is None:
        raise BadRecord(BAD_ROW)
    version = _deletion_version(row.get("deleted_date") or row.get("merge_date") or "")
    return Deletion(record_id, version, merged_into=short_id(row.get("merge_into_id")))


@lru_cache(maxsize=1 << 12)
def _deletion_version(date: str) -> str:
    """A work that is restored comes back with a later `updated_date`."""
    return dates.deletion_version(date) if _DAY.match(date) else dates.ALWAYS_NEWEST


def _describes_no_work(work: Work) -> bool:
    """Tells whether a row only has a work's id and date. As a version, it would blank the work."""
    if work.title or work.display_name or work.type:
        return False
    content = structs.replace(work, cited_by_count=None, primary_topic=None, fwci=None)
    is_bare = content == Work(id=work.id, updated_date=work.updated_date)
    return work.references is not None or (is_bare and work.updated_date is not None)


def short_id(value: str | None) -> str | None:
    found = _WORK_ID.fullmatch(value) if value else None
    return found[1] if found else None


def _unpadded(date: str | None) -> str | None:
    """OpenAlex writes an unknown day as 01, and an unknown month too."""
    padded = dates.from_text(date)
    return padded and padded.removesuffix("-01").removesuffix("-01")


def _pmcid_in(locations: list[Location]) -> str | None:
    """Returns the PMCID in the locations' addresses, unless they disagree."""
    addresses = " ".join([f"{one.id} {one.landing_page_url} {one.pdf_url}" for one in locations])
    found = set(_IN_PMC.findall(addresses))
    return normalize_pmcid(found.pop()) if len(found) == 1 else None


def _versions(doi: str | None, locations: list[Location]) -> list[Relation]:
    """Lists the DOIs of preprints and other copies. As aliases, they would merge with the work."""
    names = (name for one in locations for name in (one.doi, one.id, one.landing_page_url))
    dois = (normalize_doi(name.removeprefix("pmh:")) for name in names if name and "10." in name)
    return relations.of_record(doi, ((HAS_VERSION, f"doi:{other}") for other in dois if other))


def _type(work: Work, location: PrimaryLocation) -> str | None:
    own = work_type([work.type])
    if own in NOTICE_TYPES:
        return own
    venue = location.source or Venue()
    is_in_proceedings = venue.type == "conference" or location.raw_type == "proceedings-article"
    is_conference_paper = work.type == "article" and is_in_proceedings
    return text(work.type_crossref) or ("proceedings-article" if is_conference_paper else own)


def _author(authorship: Authorship) -> Author | None:
    person = authorship.author or Person()
    if person.id and person.id.endswith(_NO_PERSONS):
        person = Person()
    return people.split_author(person.display_name or authorship.raw_author_name, person.orcid)


def _institutions(authorship: Authorship) -> list[people.Institution | None]:
    """Returns the institutions that OpenAlex has recognised, else what the author wrote."""
    known = [
        people.institution(one.display_name, one.ror, one.country_code)
        for one in authorship.institutions or ()
    ]
    return known or list(map(people.institution, authorship.raw_affiliation_strings or ()))


def _abstract(index: dict[str, list[int] | None]) -> str | None:
    words = {place: word for word, places in index.items() for place in places or ()}
    return fields.abstract(" ".join([words[place] for place in sorted(words)]))


def _funders(work: Work) -> list[Funder]:
    rors = {one.id: one.ror for one in work.funders or () if one.id}
    found = [fields.funder(one.display_name, [one.ror, one.id]) for one in work.funders or ()]
    for award in work.awards or work.grants or ():
        own_id, number = award.funder_id or award.funder, award.funder_award_id or award.award_id
        ids = [rors.get(own_id or ""), own_id]
        found.append(fields.funder(award.funder_display_name, ids, [number]))
    return fields.merged_funders(found)


def _figures(work: Work) -> Figures | None:
    figures = Figures(
        cited_by_count=fields.count(work.cited_by_count),
        open_access=text((work.open_access or OpenAccess()).oa_status),
        topic=text((work.primary_topic or Entity()).display_name),
        fwci=work.fwci,
    )
    if figures == Figures():
        return None
    return structs.replace(figures, date=dates.version(work.updated_date)[:10] or None)


def _license(place: Location) -> License | None:
    return license_of(None, place.license, _VERSIONS.get(place.version or ""))


def _reference(cited: str) -> Reference:
    record_id = short_id(cited)
    if record_id == PLACEHOLDER:
        return Reference()  # something was cited, but nothing is known of it
    if record_id:
        return Reference(target=f"openalex:{record_id}", asserted_by="openalex")
    return Reference(unstructured=text(cited))


def _is_work(value: Json) -> bool:
    return short_id(str(value.get("id"))) is not None


def _is_other_entity(value: Json) -> bool:
    has_id = "//openalex.org/" in str(value.get("id")) and not _is_work(value)
    return has_id and ("works_count" in value or "updated_date" in value)


def _is_reference_list(value: Json) -> bool:
    # Parquet's rows all pass here, so the slow conversion comes last.
    return not value.get("type") and _is_work(value) and _describes_no_work(fit(value, Work))


_OTHERS = {
    "OpenAlex entities other than works": _is_other_entity,
    "OpenAlex's reference lists": _is_reference_list,
}
SOURCE = Source(
    "openalex",
    precedence=70,
    has_figures=True,
    json=JsonFormat(Work, read, _is_work, _OTHERS, comes_as_parquet=True),
    # The columns of deleted_ids.csv and merged_ids.csv.
    deletion_list=DeletionList(({"deleted_date"}, {"merge_date", "id"}), read_deletion),
    side_files=r"/browse\.html$",
    # Only the content tells: a user's own folder of works can be called "sources" too.
    possible_side_files=(
        rf"(?:^|/)(?:{_OTHER_FOLDERS})/(?:updated_date=[^/]*/[^/]*|(?:[0-9-]+|merged_ids)\.csv)$"
    ),
)
