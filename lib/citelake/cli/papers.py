"""The flags and settings that the commands of `citelake papers` share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from citelake.cli.arguments import Options, option
from citelake.errors import UsageError

if TYPE_CHECKING:
    from citelake.papers.corpus import Corpus
    from citelake.papers.settings import Settings

CORPUS = option(
    "--corpus", "DIR", "default: CITELAKE_CORPUS, else ./papers; for pmc, CITELAKE_PMC_CORPUS"
)
DATA = option("--data", "DIR", "the derived tree; default: CITELAKE_DATA, else ./papers-data")
SHARDS = (
    option("shards", "SHARD", "a DOI prefix or a PMC block", nargs="*"),
    option("--ns", None, "default: doi", type=str.lower, choices=["doi", "pmc"], default="doi"),
    CORPUS,
    DATA,
)
CORPUS_VARIABLES = {"doi": "CITELAKE_CORPUS", "pmc": "CITELAKE_PMC_CORPUS"}
_FLAGS = {
    **dict.fromkeys(CORPUS_VARIABLES.values(), "corpus"),
    "CITELAKE_DATA": "data",
    "CITELAKE_PMC_IDS": "pmc_ids",
    **{f"{name.upper()}_SERVER_URL": name for name in ("glutton", "grobid", "pub2tei")},
}


def settings_of(options: Options) -> Settings:
    from citelake.papers.settings import DEFAULTS, SERVER_SUFFIX, Settings, server_variable

    flags = {variable: getattr(options, flag, None) for variable, flag in _FLAGS.items()}
    for argument in getattr(options, "server", []):
        name, _, url = argument.partition("=")
        if server_variable(name) not in DEFAULTS or not url:
            known = (one.removesuffix(SERVER_SUFFIX) for one in DEFAULTS if SERVER_SUFFIX in one)
            raise UsageError(f"--server takes NAME=URL, with one of {', '.join(known).lower()}")
        flags[server_variable(name)] = url
    return Settings(flags)


def corpus_of(settings: Settings, namespace: str) -> Corpus:
    from citelake.papers.corpus import Corpus

    return Corpus(namespace, settings.folder(CORPUS_VARIABLES[namespace]))
