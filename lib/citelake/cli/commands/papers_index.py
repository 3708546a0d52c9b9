"""`citelake papers spider` and `tei-spider`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from citelake.cli.arguments import Options, command, option
from citelake.cli.console import counted, name_problems, say
from citelake.cli.papers import DATA, SHARDS, corpus_of, settings_of

if TYPE_CHECKING:
    from citelake.papers.corpus import PmcDoi
    from citelake.papers.manifests import ManifestWriter
    from citelake.papers.settings import Settings

_PMC_IDS = option("--pmc-ids", "CSV", "gives PMC papers their DOIs; default: CITELAKE_PMC_IDS")


@command("index the PDFs of a corpus", "papers spider --corpus papers", *SHARDS, _PMC_IDS)
def spider(options: Options) -> int:
    from citelake.papers.corpus import PMC
    from citelake.papers.spider import spider_pdfs

    settings = settings_of(options)
    corpus, tree = corpus_of(settings, options.ns), settings.folder("CITELAKE_DATA")
    pmc_doi = _pmc_dois(settings, is_needed=options.ns == PMC)
    return _show(spider_pdfs(corpus, options.shards, tree, pmc_doi), "PDF")


@command(
    "index the TEI files",
    "papers tei-spider doi/10.1016",
    option("shards", "NS[/SHARD]", "such as pmc or doi/10.1016; default: all", nargs="*"),
    DATA,
    _PMC_IDS,
)
def tei_spider(options: Options) -> int:
    from citelake.papers.corpus import PMC
    from citelake.papers.tei_spider import spider_tei

    settings = settings_of(options)
    is_needed = not options.shards or any(name.startswith(PMC) for name in options.shards)
    pmc_doi = _pmc_dois(settings, is_needed=is_needed)
    return _show(spider_tei(settings.folder("CITELAKE_DATA"), options.shards, pmc_doi), "paper")


def _pmc_dois(settings: Settings, *, is_needed: bool) -> PmcDoi:
    if not is_needed or not settings["CITELAKE_PMC_IDS"]:
        return lambda pmcid: None
    from citelake.papers.pmc_ids import PmcDois

    return PmcDois(settings.folder("CITELAKE_PMC_IDS")).doi_of


def _show(index: ManifestWriter, noun: str) -> int:
    written = counted(index.written_count, "manifest")
    papers = counted(index.paper_count, noun)
    say(f"{papers}: {written} written, {index.unchanged_count:,} unchanged")
    return name_problems(index.problems)
