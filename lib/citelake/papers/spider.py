"""Writes the manifests of a corpus's PDFs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from citelake.identifiers.doi_files import doi_at
from citelake.papers.corpus import DOI, Corpus, PmcDoi
from citelake.papers.manifests import ManifestWriter


class _DoiPdf(msgspec.Struct, gc=False):
    uid: str
    doi: str
    path: str
    size: int
    mtime: int
    has_xml: bool


class _PmcPdf(msgspec.Struct, gc=False, omit_defaults=True):
    uid: str
    pmcid: str
    path: str
    size: int
    mtime: int
    doi: str | None = None


def spider_pdfs(
    corpus: Corpus, chosen: Sequence[str], tree: Path, pmc_doi: PmcDoi
) -> ManifestWriter:
    corpus.require_apart_from(tree)
    folder, shards = tree / "pdf-index" / corpus.namespace, corpus.shards(chosen)
    writer = ManifestWriter()
    for shard in shards:
        writer.write(folder / f"{shard}.jsonl", _entries(corpus, shard, pmc_doi, writer))
    if not chosen:
        writer.drop_others(folder, set(shards))
    return writer


def _entries(
    corpus: Corpus, shard: str, pmc_doi: PmcDoi, writer: ManifestWriter
) -> Iterator[msgspec.Struct]:
    for namespace, stem_path, source, has_pdf, has_xml in corpus.papers(shard):
        if not has_pdf:
            continue
        path = f"{source}.pdf"
        try:
            # A Path for each of millions of files would cost more than the call.
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            writer.problems.append(f"{path}: {error.strerror}")
            continue
        if namespace == DOI:
            doi = doi_at(stem_path)
            yield _DoiPdf(f"doi:{doi}", doi, path, status.st_size, int(status.st_mtime), has_xml)
        else:
            pmcid = stem_path.rpartition("/")[2]
            size, mtime = status.st_size, int(status.st_mtime)
            yield _PmcPdf(f"pmc:{pmcid}", pmcid, path, size, mtime, pmc_doi(pmcid))
