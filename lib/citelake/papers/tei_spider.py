"""Writes the manifests of the TEI tree: one line for each paper, from its header."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from lxml import etree

from citelake.errors import UsageError
from citelake.papers.batch import TEI_SUFFIXES, is_done
from citelake.papers.converters import GROBID, PUB2TEI
from citelake.papers.corpus import DOI, PMC, PmcDoi, identifier_at, shards_in
from citelake.papers.manifests import ManifestWriter
from citelake.papers.walking import stems_in
from citelake.sources.cleaning.elements import Element, content, texts_at
from citelake.sources.cleaning.paper_paths import FROM_PDF, FROM_XML
from citelake.sources.formats import tei
from citelake.sources.model import Author


class _Entry(msgspec.Struct, omit_defaults=True, kw_only=True):
    tei_path: str
    uid: str
    pmcid: str | None = None
    doi: str | None = None
    title: str | None = None
    authors: list[Author] | None = None
    journal: str | None = None
    publisher: str | None = None
    published: str | None = None
    year: int | None = None
    abstract: str | None = None
    source: str
    mtime: float


def spider_tei(tree: Path, chosen: Sequence[str], pmc_doi: PmcDoi) -> ManifestWriter:
    if not (tree / "tei").is_dir():
        raise UsageError(f"{tree} has no tei folder: check --data, or run `papers tei-batch` first")
    writer = ManifestWriter()
    for namespace, shard in [_scope(tree, name) for name in chosen] or [(DOI, ""), (PMC, "")]:
        folder, manifests = tree / "tei" / namespace, tree / "tei-index" / namespace
        shards = [shard] if shard else shards_in(folder, namespace)
        for name in shards:
            writer.write(manifests / f"{name}.jsonl", _entries(folder, name, pmc_doi, writer))
        if shards and not shard:
            writer.drop_others(manifests, set(shards))
    return writer


def _scope(tree: Path, name: str) -> tuple[str, str]:
    namespace, _, shard = name.strip("/").partition("/")
    if namespace not in (DOI, PMC):
        raise UsageError(f"{name} names no namespace: write doi, pmc, doi/10.1016 or pmc/1000")
    if shard and shard not in shards_in(tree / "tei" / namespace, namespace):
        raise UsageError(f"{tree / 'tei'} has no shard {name}: check its name")
    return namespace, shard


def _entries(
    folder: Path, shard: str, pmc_doi: PmcDoi, writer: ManifestWriter
) -> Iterator[msgspec.Struct]:
    stems = stems_in(str(folder / shard), (FROM_PDF, FROM_XML), f"{shard}/")
    for stem_path, has_from_pdf, has_from_xml in stems:
        routes = [PUB2TEI] * has_from_xml + [GROBID] * has_from_pdf
        files = {route: folder / (stem_path + TEI_SUFFIXES[route]) for route in routes}
        # A stub is no paper: the next batch converts it again.
        route = next((route for route in routes if is_done(files[route])), None)
        if route is None:
            continue
        file, namespace = files[route], folder.name
        try:
            yield _entry(file, route, namespace, identifier_at(namespace, stem_path), pmc_doi)
        except (etree.XMLSyntaxError, OSError, UnicodeError) as error:
            writer.problems.append(f"{file} cannot be read ({error}): convert it with --force")


def _entry(file: Path, route: str, namespace: str, identifier: str, pmc_doi: PmcDoi) -> _Entry:
    document = _header_only(file)
    record = tei.read_document(document)
    abstract = "teiHeader/profileDesc/abstract"
    sentences = texts_at(document, f"{abstract}//s") or texts_at(document, f"{abstract}//p")
    return _Entry(
        tei_path=str(file),
        uid=f"{namespace}:{identifier}",
        pmcid=identifier if namespace == PMC else None,
        doi=pmc_doi(identifier) if namespace == PMC else identifier,
        title=record.title,
        authors=[Author(one.given, one.family) for one in record.authors] or None,
        journal=record.container,
        publisher=record.publisher,
        published=record.published,
        year=record.year,
        abstract=" ".join(sentences) or content(document.find(abstract)),
        source=route,
        mtime=file.stat().st_mtime,
    )


def _header_only(file: Path) -> Element:
    """Parses only the TEI header, and skips the text, which is most of the file."""
    document = etree.Element("TEI")
    with file.open("rb") as opened:
        for _, header in etree.iterparse(opened, tag="{*}teiHeader", resolve_entities=False):
            document.append(header)
            break
    return document
