"""Writes the manifests of the TEI tree: one line for each paper, from its header."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lxml import etree

from citelake.errors import UsageError
from citelake.papers.conversion import TEI_SUFFIXES, is_done
from citelake.papers.corpus import DOI, PMC, identifier_at, shards_in, stems_in
from citelake.papers.manifests import Entries, Entry, ManifestWriter
from citelake.schema.record import Author
from citelake.sources.cleaning.paper_paths import FROM_PDF, FROM_XML
from citelake.sources.formats import tei
from citelake.sources.xml_elements import Element, content, texts_at


def index_tei(chosen: Sequence[str], writer: ManifestWriter) -> None:
    tree = writer.tree
    if not (tree / "tei").is_dir():
        raise UsageError(f"{tree} has no tei folder: check --data, or run `papers tei-batch` first")
    for namespace, shard in [_scope(tree, name) for name in chosen] or [(DOI, ""), (PMC, "")]:
        folder = tree / "tei" / namespace
        shards = [shard] if shard else shards_in(folder, namespace)
        entries = partial(_entries, folder, writer)
        writer.write(tree / "tei-index" / namespace, shards, entries, is_all=not shard)


def _scope(tree: Path, name: str) -> tuple[str, str]:
    namespace, _, shard = name.strip("/").partition("/")
    if namespace not in (DOI, PMC):
        raise UsageError(f"{name} names no namespace: write doi, pmc, doi/10.1016 or pmc/1000")
    if shard and shard not in shards_in(tree / "tei" / namespace, namespace):
        raise UsageError(f"{tree / 'tei'} has no shard {name}: check its name")
    return namespace, shard


def _entries(folder: Path, writer: ManifestWriter, shard: str) -> Entries:
    for stem_path, _, _ in stems_in(str(folder), shard, (FROM_PDF, FROM_XML)):
        files = {route: folder / (stem_path + suffix) for route, suffix in TEI_SUFFIXES.items()}
        # A stub is no paper: the next batch converts it again.
        route = next((route for route, file in files.items() if is_done(file)), None)
        if route is None:
            continue
        file, namespace = files[route], folder.name
        name = identifier_at(namespace, stem_path)
        doi = writer.doi_of(name) if namespace == PMC else name
        try:
            yield _entry(file, route, namespace, name, doi)
        except (etree.XMLSyntaxError, OSError, UnicodeError) as error:
            writer.problems.append(f"{file} cannot be read ({error}): convert it with --force")


def _entry(file: Path, route: str, namespace: str, identifier: str, doi: str | None) -> Entry:
    document = _header_only(file)
    record = tei.read_document(document)
    abstract = "teiHeader/profileDesc/abstract"
    sentences = texts_at(document, f"{abstract}//s") or texts_at(document, f"{abstract}//p")
    entry = {
        "tei_path": str(file),
        "uid": f"{namespace}:{identifier}",
        "pmcid": identifier if namespace == PMC else None,
        "doi": doi,
        "title": record.title,
        "authors": [Author(one.given, one.family) for one in record.authors] or None,
        "journal": record.container,
        "publisher": record.publisher,
        "published": record.published,
        "year": record.year,
        "abstract": " ".join(sentences) or content(document.find(abstract)),
        "source": route,
        "mtime": file.stat().st_mtime,
    }
    return {name: value for name, value in entry.items() if value is not None}


def _header_only(file: Path) -> Element:
    """Parses only the TEI header, and skips the text, which is most of the file."""
    document = etree.Element("TEI")
    with file.open("rb") as opened:
        for _, header in etree.iterparse(opened, tag="{*}teiHeader", resolve_entities=False):
            document.append(header)
            break
    return document
