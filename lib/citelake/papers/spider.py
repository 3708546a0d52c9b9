"""The manifests of a corpus's PDFs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from citelake.identifiers.doi_files import doi_at
from citelake.papers.corpus import DOI, Corpus, PmcDoi
from citelake.papers.manifests import Index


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


def spider_pdfs(corpus: Corpus, chosen: Sequence[str], tree: Path, pmc_doi: PmcDoi) -> Index:
    corpus.require_apart_from(tree)
    folder, index, shards = tree / "pdf-index" / corpus.namespace, Index(), corpus.shards(chosen)
    for shard in shards:
        index.write(folder / f"{shard}.jsonl", _entries(corpus, shard, pmc_doi, index))
    if not chosen:
        index.drop_others(folder, set(shards))
    return index


def _entries(corpus: Corpus, shard: str, pmc_doi: PmcDoi, index: Index) -> Iterator[msgspec.Struct]:
    for namespace, place, source, has_pdf, has_xml in corpus.papers(shard):
        if not has_pdf:
            continue
        path = f"{source}.pdf"
        try:
            # A Path for each of millions of files would cost more than the call.
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            index.problems.append(f"{path}: {error.strerror}")
            continue
        if namespace == DOI:
            doi = doi_at(place)
            yield _DoiPdf(f"doi:{doi}", doi, path, status.st_size, int(status.st_mtime), has_xml)
        else:
            pmcid = place.rpartition("/")[2]
            size, mtime = status.st_size, int(status.st_mtime)
            yield _PmcPdf(f"pmc:{pmcid}", pmcid, path, size, mtime, pmc_doi(pmcid))
