"""The commands for full text."""

from pathlib import Path
from typing import Any

from citelake.cli.arguments.parsing import Commands, add_count, add_fetching, add_seconds


def add_commands(commands: Commands) -> None:
    papers = commands.add_group("papers", "download papers, convert them to TEI, and index them")
    _add_getting(papers)
    _add_converting(papers)
    _add_indexing(papers)


def _add_getting(papers: Commands) -> None:
    identify = papers.add("identify", "papers.getting:identify", "look papers up", lake=False)
    download = papers.add("download", "papers.getting:download", "fetch full text", lake=False)
    for parser in (identify, download):
        parser.add_argument(
            "papers",
            metavar="DOI_OR_URL",
            nargs="*",
            help="also a PubMed, PMC, Nature or ScienceDirect page",
        )
        parser.add_argument("--input", metavar="FILE", type=Path, help="more of them, one a line")
        parser.add_argument("-q", "--quiet", action="store_true", help="do not report each step")
        parser.add_argument(
            "--glutton", metavar="URL", help="default: GLUTTON_SERVER_URL, else none"
        )
        parser.add_argument(
            "--server",
            metavar="NAME=URL",
            action="append",
            default=[],
            help="another address for a service, such as crossref; default: NAME_SERVER_URL",
        )
        add_fetching(parser, delay=1)
    download.add_argument(
        "-o",
        "--out",
        "--corpus",
        dest="corpus",
        metavar="DIR",
        help="default: CITELAKE_CORPUS, else ./papers",
    )
    download.add_argument(
        "--pdf", action="store_true", help="ask Elsevier and Springer for the PDF too"
    )
    download.add_argument("--force", action="store_true", help="fetch even what is already there")


def _add_converting(papers: Commands) -> None:
    tei = papers.add("tei", "papers.converting:tei", "convert papers to TEI", lake=False)
    tei.add_argument("papers", metavar="PATH_OR_DOI", nargs="+", help="a file, doi:... or pmc:...")
    tei.add_argument("-o", "--out", metavar="DIR", type=Path, help="default: standard output")
    _add_corpus(tei)

    batch = papers.add(
        "tei-batch", "papers.converting:tei_batch", "convert all that has no TEI yet", lake=False
    )
    _add_shards(batch)
    batch.add_argument("--dry-run", action="store_true", help="print the plan, one uid a line")
    add_count(batch, "--jobs", 20, "conversions at once", "-n")
    batch.add_argument(
        "--upgrade", action="store_true", help="also those with publisher XML and only GROBID's TEI"
    )
    batch.add_argument("--force", action="store_true", help="everything, known failures too")
    for parser in (tei, batch):
        parser.add_argument("--from-pdf", action="store_true", help="even where there is XML")
        parser.add_argument(
            "--grobid", metavar="URL", help="default: GROBID_SERVER_URL, else port 8070"
        )
        parser.add_argument(
            "--pub2tei", metavar="URL", help="default: PUB2TEI_SERVER_URL, else port 8060"
        )
        add_seconds(parser, "--timeout", 600, "the most time for one conversion")


def _add_indexing(papers: Commands) -> None:
    spider = papers.add("spider", "papers.indexing:spider", "index a corpus's PDFs", lake=False)
    _add_shards(spider)
    tei_spider = papers.add("tei-spider", "papers.indexing:tei_spider", "index the TEI", lake=False)
    tei_spider.add_argument(
        "shards", metavar="NS[/SHARD]", nargs="*", help="such as pmc or doi/10.1016; default: all"
    )
    _add_data(tei_spider)
    for parser in (spider, tei_spider):
        parser.add_argument(
            "--pmc-ids",
            metavar="CSV",
            help="gives PMC papers their DOIs; default: CITELAKE_PMC_IDS",
        )


def _add_shards(parser: Any) -> None:
    parser.add_argument("shards", metavar="SHARD", nargs="*", help="a DOI prefix or a PMC block")
    parser.add_argument(
        "--ns", type=str.lower, choices=["doi", "pmc"], default="doi", help="default: doi"
    )
    _add_corpus(parser)
    _add_data(parser)


def _add_corpus(parser: Any) -> None:
    parser.add_argument(
        "--corpus",
        metavar="DIR",
        help="default: CITELAKE_CORPUS, else ./papers; for pmc, CITELAKE_PMC_CORPUS",
    )


def _add_data(parser: Any) -> None:
    parser.add_argument(
        "--data", metavar="DIR", help="the derived tree; default: CITELAKE_DATA, else ./papers-data"
    )
