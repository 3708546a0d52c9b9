"""Reads affiliations, funders, licences and related articles from JATS front matter."""

from citelake.identifiers.ror import normalize_ror
from citelake.sources.cleaning import licenses, notices, organizations, relations
from citelake.sources.cleaning.elements import Element, content, href, text_at, texts_at
from citelake.sources.cleaning.fields import first
from citelake.sources.model import Funder, License, Notice, Record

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


def institutions(contrib: Element, meta: Element) -> list[organizations.Institution | None]:
    """Returns the affiliations that a contributor holds or points to, else those of everyone."""
    keys = " ".join(contrib.xpath("xref/@rid | @rid")).split()
    own = contrib.xpath("aff | aff-alternatives/aff[1]")
    own += [aff for aff in meta.iter("aff") if aff.get("id") in keys]
    if not own and meta.find("contrib-group/contrib/xref[@ref-type='aff']") is None:
        own = contrib.xpath("../aff") or meta.findall("aff")
    return list(map(_institution, own))


def funders(meta: Element) -> list[Funder]:
    return organizations.merged(
        organizations.funder(
            _name(source),
            [*texts_at(source, ".//institution-id"), href(source)],
            texts_at(group, "award-id"),
        )
        for group in meta.iter("award-group")
        for source in group.iterfind("funding-source")
    )


def licenses_of(meta: Element) -> list[License]:
    found = []
    for one in meta.xpath("permissions/license | license"):
        url = href(one) or text_at(one, "license_ref") or first(map(href, one.iter("ext-link")))
        found.append(licenses.license_of(url, licenses.creative_commons(content(one))))
    return licenses.distinct(found)


def add_links(record: Record, meta: Element) -> None:
    """Sets the record's notices and relations."""
    own, found, links = notices.own_id(record, "jats"), [], []
    own_kind = notices.kind_of(meta.xpath("string(../../@article-type)"))
    for link in meta.iterfind("related-article"):
        name, other = link.get("related-article-type", ""), _target(link)
        # A plain `retraction` or `addendum` names the work in a notice, and else the notice.
        plain_kind = notices.kind_of(name)
        if kind := _ON_THE_WORK.get(name) or (None if own_kind else plain_kind):
            found.append(Notice(kind, own, other, None, "publisher"))
        elif other and (kind := _ON_THE_NOTICE.get(name) or plain_kind):
            is_partial = kind == "retraction" and own_kind == "partial_retraction"
            kind = "partial_retraction" if is_partial else kind
            found.append(Notice(kind, other, own, record.published, "publisher"))
        else:
            links.append((_RELATIONS.get(name), other))
    record.notices = notices.distinct(found)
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


def _institution(aff: Element) -> organizations.Institution | None:
    ror = first(filter(normalize_ror, texts_at(aff, ".//institution-id")))
    return organizations.institution(_name(aff), ror, first(aff.xpath(".//country/@country")))


def _name(element: Element) -> str:
    """Returns the text without labels and ids, and with a comma between fields that touch."""
    name = element.text or ""
    for child in element:
        value = "" if child.tag in _NOT_OF_THE_NAME else _name(child)
        is_glued = name[-1:].isalnum() and value[:1].isupper()
        name += (", " if is_glued else "") + value + (child.tail or "")
    return name.strip(" ,;\n") if element.tag in ("aff", "funding-source") else name
