"""The sources that citelake reads."""

SOURCES = (
    "crossref",
    "datacite",
    "dblp",
    "doaj",
    "oai",
    "openalex",
    "pubmed",
    "fatcat",
    "tei",
    "jats",
)
