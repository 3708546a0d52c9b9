"""Reads JATS articles, from PubMed Central or from publishers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy

from citelake.identifiers.doi import find_dois, normalize_doi
from citelake.identifiers.url import clean_url
from citelake.identifiers.works import (
    normalize_arxiv,
    normalize_pmcid,
    normalize_pmid,
    normalize_ror,
)
from citelake.schema.record import Affiliation, Author, Funder, License, Notice, Record, Reference
from citelake.sources.cleaning import dates, fields, paper_paths, people, relations, vocabularies
from citelake.sources.cleaning.fields import first, text
from citelake.sources.problems import WRONG_SOURCE, BadRecord
from citelake.sources.source import Entry, Origin, Source, XmlFormat
from citelake.sources.xml_elements import (
    XML_LANG,
    Element,
    by_attribute,
    content,
    drop_namespaces,
    href,
    text_at,
    texts_at,
)

_CITATIONS = ("element-citation", "mixed-citation", "nlm-citation", "citation")
_NAMES = ("name", "string-name", "collab")
_LINKS = ("ext-link", "uri", "self-uri", "license")
_PUBLICATION_DATES = ("epub", "ppub", "pub", "publication", "epub-ppub")
# Every other kind of article, from an editorial to an obituary, is one of its journal.
_OWN_TYPES = (*vocabularies.NOTICE_TYPES, "posted-content", "peer-review", "dissertation")
# Their text belongs to the word before it.
_INLINE = {"italic", "bold", "sub", "sup", "sc", "underline", "monospace"}
_START = rb"<(article)(?:\s[^<>]*)?>\s*<(?:front|processing-meta|body|back|[!?])"
# PMC keeps each version of an article in a folder, with media and supplements of any kind.
_IN_PMC_FOLDER = r"(?:^|/)pmc[0-9]+\.[0-9]+/"

# Past this, a list of affiliations or funders does not say which author or award has which.
_MAX_SHARED = 20

# The values of related-article-type.
_ON_THE_WORK = {
    "retraction-forward": "retraction",
    "expressed-concern": "expression_of_concern",
    "correction-forward": "correction",
}
_ON_THE_NOTICE = {
    "retracted-article": "retraction",
    "object-of-concern": "expression_of_concern",
    "corrected-article": "correction",
    "addended-article": "addendum",
}
_RELATIONS = {
    "preprint": "has-preprint",
    "updated-article": "is-new-version-of",
    "republished-article": "replaces",
    "commentary": "has-comment",
    "commentary-article": "is-comment-on",
    "companion": "has-related-material",
}
_NOT_OF_THE_NAME = {"label", "sup", "institution-id", "email", "xref"}


def read(article: Element, origin: Origin) -> Iterator[Entry]:
    drop_namespaces(article)
    meta = article.find("front/article-meta")
    if meta is None:
        raise BadRecord(WRONG_SOURCE)
    front = meta.getparent()
    ids = by_attribute(meta, "article-id", "pub-id-type")
    doi, pmid = normalize_doi(ids.get("doi")), normalize_pmid(ids.get("pmid"))
    pmcid = normalize_pmcid(ids.get("pmcid") or ids.get("pmc"))
    published = _published(meta)
    first_page = text_at(meta, "fpage", "elocation-id")
    journal_ids = by_attribute(front, "journal-meta/journal-id", "journal-id-type")
    kind = vocabularies.work_type([article.get("article-type")])
    authors, affiliations = _affiliated_authors(meta)
    # Those with a type are teasers, digests and the like.
    abstracts = meta.iterfind("abstract")
    abstract = min(abstracts, key=lambda one: "abstract-type" in one.attrib, default=None)
    record = Record(
        record_id="",
        # A corrected copy has a later date somewhere in its history.
        version=max(filter(None, map(_date, meta.iter("date", "pub-date"))), default=""),
        doi=doi,
        pmid=pmid,
        pmcid=pmcid,
        arxiv=normalize_arxiv(ids.get("arxiv")),
        type=kind if kind in _OWN_TYPES else "journal-article",
        title=text_at(meta, "title-group/article-title"),
        subtitle=text_at(meta, "title-group/subtitle"),
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=text_at(front, "journal-meta/publisher/publisher-name"),
        container=text_at(front, "journal-meta//journal-title"),
        container_short=text_at(front, "journal-meta//abbrev-journal-title")
        or journal_ids.get("iso-abbrev")
        or journal_ids.get("nlm-ta"),
        issns=fields.issns(texts_at(front, "journal-meta/issn")),
        volume=text_at(meta, "volume"),
        issue=text_at(meta, "issue"),
        first_page=first_page,
        last_page=fields.last_page(first_page, text_at(meta, "lpage")),
        urls=_urls(article),
        refs=[reference for _, reference in cited_works(article)],
        language=vocabularies.language(article.get(XML_LANG)),
        isbns=fields.isbns(texts_at(front, "*/isbn")),
        licenses=_licenses(meta),
        abstract=fields.abstract_in(abstract),
        funders=_funders(meta),
        affiliations=affiliations,
        subjects=fields.distinct(texts_at(meta, "kwd-group//kwd")),
        full_text_urls=fields.urls(map(href, meta.iterfind("self-uri"))),
        declared_reference_count=fields.count(first(meta.xpath("counts/ref-count/@count"))),
    )
    paper_paths.identify(record, origin.path)
    _add_links(record, meta)
    yield record


def _date(element: Element) -> str | None:
    parts = (text_at(element, part) for part in ("year", "month", "day"))
    return dates.from_parts(*parts) or dates.from_text(element.get("iso-8601-date"))


def _published(meta: Element) -> str | None:
    found = meta.findall("pub-date")
    proper = [d for d in found if (d.get("pub-type") or d.get("date-type")) in _PUBLICATION_DATES]
    known = fields.distinct(map(_date, proper or found))
    return min(known, key=lambda date: (date[:4], -len(date), date), default=None)


def _contributor(contrib: Element) -> Author | None:
    if contrib.get("contrib-type", "author") != "author":
        return None
    name = next(contrib.iter(*_NAMES), None)
    orcid = by_attribute(contrib, "contrib-id", "contrib-id-type").get("orcid")
    return None if name is None else _author(name, orcid)


def _author(name: Element, orcid: str | None = None) -> Author | None:
    if name.tag == "collab":
        # A group can list its members inside its name.
        return people.author(None, text(name.text) or content(name))
    if family := text_at(name, "surname"):
        return people.author(text_at(name, "given-names"), family, orcid)
    return people.split_author(content(name), orcid)


def _urls(article: Element) -> list[str]:
    """Returns the URLs of the front matter and the text, but not of the bibliography."""
    parts = article.xpath("front | body | back/*[not(descendant-or-self::ref-list)]")
    links = [href(link) for part in parts for link in part.iter(*_LINKS)]
    paragraphs = (paragraph for part in parts for paragraph in part.iter("p", "license-p"))
    return fields.urls(links, (" ".join(paragraph.itertext()) for paragraph in paragraphs))


def cited_works(root: Element) -> Iterator[tuple[Element, Reference]]:
    """Yields each reference with its element. A sub-article, such as a review, has its own."""
    lists = "(body | back)//ref-list" if root.tag == "article" else "descendant-or-self::ref-list"
    for ref in root.xpath(f"{lists}/ref"):
        for part in _parts(ref):
            yield part, _reference(part, ref.get("id"))


def _parts(ref: Element) -> list[Element]:
    """Splits a `ref` into parts that each cite one work, as in chemistry's "(a) ... (b) ..."."""
    kinds = (*_CITATIONS, "citation-alternatives")
    parts = [part for part in ref.iter(*kinds) if next(part.iterancestors(*kinds), None) is None]
    works = parts[:1]
    for part in parts[1:]:
        if _are_alternatives(works[-1], part):
            both = ref.makeelement("citation-alternatives")
            both.extend([deepcopy(works.pop()), deepcopy(part)])
            part = both
        works.append(part)
    return works if len(works) > 1 else [ref]


def _are_alternatives(first: Element, second: Element) -> bool:
    """Tells whether two citations are one work, given once as printed and once as fields."""
    printed, tagged = (first, second) if first.tag == "mixed-citation" else (second, first)
    if printed.tag != "mixed-citation" or tagged.tag in (printed.tag, "citation-alternatives"):
        return False
    dois = {text_at(part, ".//pub-id[@pub-id-type='doi']") for part in (first, second)} - {None}
    facts = [text_at(tagged, path) for path in (".//surname", ".//year", ".//fpage")]
    stated = list(filter(None, facts)) or [text_at(tagged, "article-title", "source") or "\0"]
    raw = _raw_string(printed)
    patterns = (rf"(?<!\w){re.escape(fact)}(?!\w)" for fact in stated)
    return len(dois) < 2 and all(re.search(pattern, raw) for pattern in patterns)


def _reference(ref: Element, key: str | None) -> Reference:
    citations = list(ref.iter(*_CITATIONS))
    cited = next((found for found in citations if found.find("source") is not None), None)
    cited = next(iter(citations), ref) if cited is None else cited
    ids = by_attribute(ref, ".//object-id", "pub-id-type")
    ids |= by_attribute(ref, ".//pub-id", "pub-id-type")
    links = []
    for link in ref.iter("ext-link", "uri"):
        links.append(href(link) or content(link))
        ids.setdefault(link.get("ext-link-type", ""), links[-1] or "")
    ids["doi"] = ids.get("doi") or first(filter(find_dois, links)) or ""
    ids["isbn"] = ids.get("isbn") or text_at(ref, ".//isbn") or ""

    part = text_at(cited, "article-title", "chapter-title", "data-title")
    source = text_at(cited, "source")
    is_journal = cited.get("publication-type", cited.get("citation-type")) == "journal"
    mixed = next((found for found in citations if found.tag == "mixed-citation"), cited)
    has_raw_string = mixed.tag == "mixed-citation" or not (part or source)
    reference = Reference(
        key=text(key),
        url=first(map(clean_url, links)),
        unstructured=text(_raw_string(mixed)) if has_raw_string else None,
        title=part or (None if is_journal else source),
        authors=_cited_authors(cited),
        year=dates.year(text_at(cited, ".//year")),
        container=source if part or is_journal else None,
        volume=text_at(cited, "volume"),
        issue=text_at(cited, "issue"),
        first_page=text_at(cited, "fpage", "elocation-id"),
    )
    return fields.add_identifiers(reference, ids, "publisher")


def _cited_authors(cited: Element) -> list[Author]:
    names = list(cited.iter(*_NAMES))
    writers = [n for n in names if n.getparent().get("person-group-type", "author") == "author"]
    return people.present(map(_author, writers or names))


def _raw_string(element: Element) -> str:
    """Returns the citation as printed, with a space between fields that have no separator."""
    result = element.text or ""
    for child in element:
        is_hidden = child.tag == "object-id" or child.get("pub-id-type") in ("pmid", "pmcid")
        value = "" if is_hidden or child.tag == "label" else _raw_string(child)
        is_glued = child.tag not in _INLINE and result[-1:].isalnum() and value[:1].isalnum()
        result += (" " if is_glued else "") + value + (child.tail or "")
    return result


def _affiliated_authors(meta: Element) -> tuple[list[Author], list[Affiliation]]:
    """Gives each author the affiliations that it holds or points to, else those of everyone."""
    institution_of = {aff: _institution(aff) for aff in meta.iter("aff")}
    place_of = {aff: place for place, aff in enumerate(institution_of)}
    by_id = defaultdict(list)
    for aff in institution_of:
        by_id[aff.get("id")].append(aff)
    is_linked = meta.find("contrib-group/contrib/xref[@ref-type='aff']") is not None
    of_article = meta.findall("aff")

    contributors, has_too_many = [], False
    for group in meta.iterfind("contrib-group"):
        shared = [] if is_linked else group.findall("aff") or of_article
        if len(shared) > _MAX_SHARED:
            shared, has_too_many = [], True
        for contrib in group.iterfind("contrib"):
            keys = set(" ".join(contrib.xpath("xref/@rid | @rid")).split())
            own = contrib.xpath("aff | aff-alternatives/aff[1]")
            linked = (aff for key in keys for aff in by_id[key][:_MAX_SHARED])
            own += sorted(linked, key=place_of.__getitem__)
            contributors.append(
                (_contributor(contrib), [institution_of[aff] for aff in own or shared])
            )

    authors, affiliations = people.affiliated(contributors)
    if has_too_many:
        taken = {one for _, institutions in contributors for one in institutions}
        rest = dict.fromkeys(one for one in institution_of.values() if one and one not in taken)
        affiliations += [Affiliation(None, *one) for one in rest]
    return authors, affiliations


def _funders(meta: Element) -> list[Funder]:
    found = []
    for group in meta.iter("award-group"):
        sources, awards = group.findall("funding-source"), texts_at(group, "award-id")
        if len(sources) > _MAX_SHARED:
            found.append(fields.funder(None, (), awards))
            awards = []
        for source in sources:
            ids = [*texts_at(source, ".//institution-id"), href(source)]
            found.append(fields.funder(_organization_name(source), ids, awards))
    return fields.merged_funders(found)


def _licenses(meta: Element) -> list[License]:
    found = []
    for one in meta.xpath("permissions/license | license"):
        url = href(one) or text_at(one, "license_ref") or first(map(href, one.iter("ext-link")))
        found.append(vocabularies.license_of(url, vocabularies.creative_commons(content(one))))
    return fields.distinct(found)


def _add_links(record: Record, meta: Element) -> None:
    """Sets the record's notices and relations."""
    own, found, links = relations.own_id(record, "jats"), [], []
    own_kind = relations.notice_kind(meta.xpath("string(../../@article-type)"))
    for link in meta.iterfind("related-article"):
        name, other = link.get("related-article-type", ""), _target(link)
        # A plain `retraction` or `addendum` names the work in a notice, and else the notice.
        plain_kind = relations.notice_kind(name)
        if kind := _ON_THE_WORK.get(name) or (None if own_kind else plain_kind):
            found.append(Notice(kind, own, other, None, "publisher"))
        elif other and (kind := _ON_THE_NOTICE.get(name) or plain_kind):
            is_partial = kind == "retraction" and own_kind == "partial_retraction"
            kind = "partial_retraction" if is_partial else kind
            found.append(Notice(kind, other, own, record.published, "publisher"))
        else:
            links.append((_RELATIONS.get(name), other))
    record.notices = fields.distinct(found)
    record.relations = relations.of_record(record.doi, links)


def _target(link: Element) -> str | None:
    """Returns a related article's DOI, else its PMID, else its PMCID."""
    ids = [
        (one.get("ext-link-type"), href(one)) for one in link.iter("related-article", "ext-link")
    ]
    ids += [(one.get("pub-id-type"), content(one)) for one in link.iter("pub-id")]
    targets = [relations.target(kind, value) or "" for kind, value in ids]
    return first(
        one for kind in ("doi:", "pmid:", "pmcid:") for one in targets if one.startswith(kind)
    )


def _institution(aff: Element) -> people.Institution | None:
    ror = first(filter(normalize_ror, texts_at(aff, ".//institution-id")))
    return people.institution(_organization_name(aff), ror, first(aff.xpath(".//country/@country")))


def _organization_name(element: Element) -> str:
    """Returns the text without labels and ids, and with a comma between fields that touch."""
    name = element.text or ""
    for child in element:
        value = "" if child.tag in _NOT_OF_THE_NAME else _organization_name(child)
        is_glued = name[-1:].isalnum() and value[:1].isupper()
        name += (", " if is_glued else "") + value + (child.tail or "")
    return name.strip(" ,;\n") if element.tag in ("aff", "funding-source") else name


_MARKER = rb"<pmc-articleset[\s>]|" + _START
SOURCE = Source(
    "jats",
    precedence=40,
    is_compared=False,
    xml=(XmlFormat("jats", re.compile(_START), (b"pmc-articleset",), read, _MARKER),),
    side_files=rf"{paper_paths.SIDE_FILES}|{_IN_PMC_FOLDER}(?![^/]*xml$)[^/]*$",
    possible_side_files=rf"{_IN_PMC_FOLDER}(?!pmc[0-9.]+xml$)[^/]*$",
    meaning_of_path=paper_paths.identifying_part,
)
