"""`citelake papers spider` and `tei-spider`."""

from citelake.cli.arguments import Options
from citelake.cli.console import counted, name_problems, say
from citelake.cli.papers import corpus_of, settings_of
from citelake.papers.corpus import PMC, PmcDoi
from citelake.papers.manifests import Index
from citelake.papers.settings import Settings
from citelake.papers.spider import spider_pdfs


def spider(options: Options) -> int:
    settings = settings_of(options)
    corpus, tree = corpus_of(settings, options.ns), settings.folder("CITELAKE_DATA")
    pmc_doi = _pmc_dois(settings, is_needed=options.ns == PMC)
    return _show(spider_pdfs(corpus, options.shards, tree, pmc_doi), "PDF")


def tei_spider(options: Options) -> int:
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


def _show(index: Index, noun: str) -> int:
    written = counted(index.written_count, "manifest")
    papers = counted(index.paper_count, noun)
    say(f"{papers}: {written} written, {index.unchanged_count:,} unchanged")
    return name_problems(index.problems)
