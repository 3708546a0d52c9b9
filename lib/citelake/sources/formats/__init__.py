"""Lists the sources. Each is a module here that declares its `SOURCE`."""

# A JSON object belongs to the first that recognises it, and DataCite's test is the loosest.
SOURCE_NAMES = (
    "crossref",
    "dblp",
    "doaj",
    "fatcat",
    "jats",
    "oai",
    "openalex",
    "openlibrary",
    "pubmed",
    "retractionwatch",
    "tei",
    "wikipedia",
    "datacite",
)
