"""`citelake papers`."""

from citelake.cli.arguments import Options
from citelake.errors import UsageError
from citelake.papers.corpus import DOI, PMC, Corpus
from citelake.papers.settings import DEFAULTS, SERVER_SUFFIX, Settings, server_variable

CORPUS_VARIABLES = {DOI: "CITELAKE_CORPUS", PMC: "CITELAKE_PMC_CORPUS"}
_FLAGS = {
    **dict.fromkeys(CORPUS_VARIABLES.values(), "corpus"),
    "CITELAKE_DATA": "data",
    "CITELAKE_PMC_IDS": "pmc_ids",
    **{server_variable(name): name for name in ("glutton", "grobid", "pub2tei")},
}


def settings_of(options: Options) -> Settings:
    flags = {variable: getattr(options, flag, None) for variable, flag in _FLAGS.items()}
    for argument in getattr(options, "server", []):
        name, _, url = argument.partition("=")
        if server_variable(name) not in DEFAULTS or not url:
            known = (one.removesuffix(SERVER_SUFFIX) for one in DEFAULTS if SERVER_SUFFIX in one)
            raise UsageError(f"--server takes NAME=URL, with one of {', '.join(known).lower()}")
        flags[server_variable(name)] = url
    return Settings(flags)


def corpus_of(settings: Settings, namespace: str) -> Corpus:
    return Corpus(namespace, settings.folder(CORPUS_VARIABLES[namespace]))
