"""Gives URLs their SURT keys and their kinds. Imports no Spark."""

import pyarrow as pa
import pyarrow.compute as pc

from citelake.identifiers.surt import surt_keys
from citelake.web import ojs

# Licences, vocabularies and registers of people, which metadata names over and over.
_NO_DOCUMENTS = (
    r"(?i)^https?://(?:[^/]*\.)?(?:(?:creativecommons\.org|rightsstatements\.org|opendatacommons\.org"
    r"|orcid\.org|ror\.org|isni\.org|viaf\.org|id\.loc\.gov|schema\.org|openarchives\.org)/"
    r"|purl\.org/(?:dc|coar|eprint)/|w3\.org/[0-9]{4}/|spdx\.org/licenses/|opensource\.org/licenses/)"
)
_NO_CONTENT = r"(?i)^[^?]*\.(?:css|js|ico|xsd|xsl|dtd)(?:\?|$)|[?&]verb=(?:Identify|List|GetRecord)"
_KINDS = [(ojs.NOISE, "^[^h]"), (ojs.NOISE, _NO_DOCUMENTS), (ojs.NOISE, _NO_CONTENT), *ojs.KINDS]


def keys_of(urls: pa.Array) -> pa.Array:
    """Computes SURT keys anew, as those in old indexes follow other rules. A DOI has one key."""
    return pc.replace_substring(surt_keys(urls), "org,doi,dx)", "org,doi)", max_replacements=1)


def kinds_of(urls: pa.Array) -> pa.Array:
    """Classifies as `ojs.kind_of` does, and also marks licences, scripts and the like as noise."""
    kinds = pa.repeat(ojs.OTHER, len(urls))
    for kind, pattern in reversed(_KINDS):
        kinds = pc.if_else(pc.match_substring_regex(urls, pattern), kind, kinds)
    return kinds


def with_files_of_galleys(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Repeats the row of each OJS galley's viewer, with the `url` of its file."""
    articles = rows.filter(pc.match_substring_regex(rows["url"], "article/view|op=view"))
    files = pa.array(map(ojs.file_of_galley, articles["url"].to_pylist()), rows["url"].type)
    derived = articles.set_column(rows.schema.get_field_index("url"), rows.field("url"), files)
    return pa.concat_batches([rows, derived.filter(files.is_valid())])
