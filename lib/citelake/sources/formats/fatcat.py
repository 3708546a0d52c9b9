"""Reads fatcat's releases."""

from msgspec import Struct, field

from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.url import clean_url
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.schema.record import Author, Record, Reference
from citelake.sources.cleaning import dates, fields, people
from citelake.sources.cleaning.fields import first, plain, text
from citelake.sources.cleaning.vocabularies import language, license_of, work_type
from citelake.sources.formats import crossref, datacite
from citelake.sources.source import Deletion, Json, JsonFormat, Source


class Ids(Struct, gc=False):
    doi: str | None = None
    pmid: str | None = None
    pmcid: str | None = None
    arxiv: str | None = None
    isbn13: str | None = None


class RefExtra(Ids, gc=False):
    arxiv_id: str | None = None
    isbn: str | None = None
    url: str | None = None
    unstructured: str | None = None
    authors: list[str] | None = None
    author: str | None = None
    volume: str | None = None
    issue: str | None = None
    article_title: str | None = field(default=None, name="article-title")


class Ref(Struct, gc=False):
    key: str | None = None
    target_release_id: str | None = None
    title: str | None = None
    container_name: str | None = None
    year: int | str | None = None
    locator: str | None = None
    extra: RefExtra | None = None


class Creator(Struct, gc=False):
    display_name: str | None = None
    orcid: str | None = None


class Contrib(Struct, gc=False):
    role: str | None = None
    raw_name: str | None = None
    given_name: str | None = None
    surname: str | None = None
    creator: Creator | None = None
    raw_affiliation: str | None = None


class Container(Struct, gc=False):
    name: str | None = None
    issnl: str | None = None
    issnp: str | None = None
    issne: str | None = None


class Link(Struct, gc=False):
    url: str | None = None


class Copy(Struct, gc=False):
    urls: list[Link] | None = None
    original_url: str | None = None


class Abstract(Struct, gc=False):
    content: str | None = None


class FromCrossref(Struct, gc=False):
    funder: list[crossref.Funding] | None = None
    subject: list[str] | None = None


class FromDatacite(Struct, gc=False):
    relations: list[datacite.Related] | None = None
    subjects: list[datacite.Subject] | None = None


class Extra(Struct, gc=False):
    container_name: str | None = None
    crossref: FromCrossref | None = None
    datacite: FromDatacite | None = None


class Release(Struct, gc=False):
    ident: str | None = None
    work_id: str | None = None
    state: str | None = None
    ext_ids: Ids | None = None
    release_type: str | None = None
    release_stage: str | None = None
    title: str | None = None
    subtitle: str | None = None
    contribs: list[Contrib] | None = None
    release_date: str | None = None
    release_year: int | str | None = None
    publisher: str | None = None
    container: Container | None = None
    volume: str | None = None
    issue: str | None = None
    pages: str | None = None
    files: list[Copy] | None = None
    filesets: list[Copy] | None = None
    webcaptures: list[Copy] | None = None
    abstracts: list[Abstract] | None = None
    refs: list[Ref] | None = None
    extra: Extra | None = None
    language: str | None = None
    license_slug: str | None = None


def read(release: Release) -> Record | Deletion | None:
    ident = text(release.ident)
    if ident and release.state not in (None, "active"):
        return Deletion(ident, dates.ALWAYS_NEWEST)
    if release.ext_ids is None and not release.work_id:
        return None  # a file, a container or another kind of entity
    ids, container = release.ext_ids or Ids(), release.container or Container()
    doi, pmid = normalize_doi(ids.doi), normalize_pmid(ids.pmid)
    # The output of fatcat's importers has no ident yet.
    record_id = ident or (doi and f"doi:{doi}") or (pmid and f"pmid:{pmid}")
    if not record_id:
        return None
    published = dates.from_text(release.release_date) or dates.from_parts(release.release_year)
    first_page, last_page = fields.pages(release.pages)
    is_preprint = release.release_stage == "submitted"
    authors, affiliations = people.affiliated(
        (_author(contrib), [people.institution(contrib.raw_affiliation)])
        for contrib in release.contribs or ()
    )
    extra = release.extra or Extra()
    of_crossref, of_datacite = extra.crossref or FromCrossref(), extra.datacite or FromDatacite()
    keywords = [entry.subject for entry in of_datacite.subjects or ()]
    return Record(
        record_id=record_id,
        version="",  # exports have no dates, so `ingest.current` ranks them
        doi=doi,
        pmid=pmid,
        pmcid=normalize_pmcid(ids.pmcid),
        arxiv=normalize_arxiv(ids.arxiv) or fields.arxiv_of(doi),
        fatcat_work=text(release.work_id),
        type="posted-content" if is_preprint else work_type([release.release_type]),
        title=plain(release.title),
        subtitle=plain(release.subtitle),
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=text(release.publisher),
        container=plain(container.name or extra.container_name),
        issns=fields.issns([container.issnl, container.issnp, container.issne]),
        volume=text(release.volume),
        issue=text(release.issue),
        first_page=first_page,
        last_page=last_page,
        urls=_urls(release),
        refs=[_reference(ref) for ref in release.refs or ()],
        language=language(release.language),
        isbns=fields.isbns([ids.isbn13]),
        licenses=fields.distinct([license_of(None, release.license_slug)]),
        abstract=first(fields.abstract(one.content) for one in release.abstracts or ()),
        funders=fields.merged_funders(map(crossref.funder, of_crossref.funder or ())),
        affiliations=affiliations,
        subjects=fields.subjects([*(of_crossref.subject or ()), *keywords]),
        full_text_urls=fields.urls(
            link.url for file in release.files or () for link in file.urls or ()
        ),
        relations=datacite.relations_of(doi, of_datacite.relations or []),
    )


def _author(contrib: Contrib) -> Author | None:
    if contrib.role not in (None, "author"):
        return None
    creator = contrib.creator or Creator()
    if contrib.surname and (contrib.given_name or not contrib.raw_name):
        return people.author(contrib.given_name, contrib.surname, creator.orcid)
    return people.split_author(contrib.raw_name or creator.display_name, creator.orcid)


def _urls(release: Release) -> list[str]:
    copies = [*(release.files or ()), *(release.filesets or ()), *(release.webcaptures or ())]
    links = [link.url for copy in copies for link in copy.urls or ()]
    links += [copy.original_url for copy in copies]
    return fields.urls(links, (abstract.content for abstract in release.abstracts or ()))


def _reference(ref: Ref) -> Reference:
    extra = ref.extra or RefExtra()
    arxiv = extra.arxiv_id or extra.arxiv
    ids = {"doi": extra.doi, "pmid": extra.pmid, "pmcid": extra.pmcid, "arxiv": arxiv}
    ids["isbn"] = extra.isbn13 or extra.isbn
    target = text(ref.target_release_id)
    reference = Reference(
        key=text(ref.key),
        target=target and f"fatcat:{target}",
        url=clean_url(extra.url),
        unstructured=text(extra.unstructured),
        title=plain(ref.title or extra.article_title),
        authors=people.present(map(people.split_author, extra.authors or [extra.author or ""])),
        year=dates.year(ref.year),
        container=plain(ref.container_name),
        volume=text(extra.volume),
        issue=text(extra.issue),
        first_page=fields.pages(ref.locator)[0],
    )
    return fields.add_identifiers(reference, ids, "fatcat")


def _is_release(value: Json) -> bool:
    return "ext_ids" in value or "work_id" in value or ("ident" in value and "state" in value)


SOURCE = Source(
    "fatcat", precedence=80, is_compared=False, json=JsonFormat(Release, read, _is_release)
)
