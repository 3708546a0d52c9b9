"""Normalises whole Arrow arrays of DOIs, as `normalize_doi` does one."""

import pyarrow as pa
import pyarrow.compute as pc

from citelake.identifiers.doi import PREFIX, normalize_doi

_WRAPPERS = ("https://doi.org/", "http://dx.doi.org/", "http://doi.org/", "doi:")
_BARE = rf"^{PREFIX}/[!-~]+$"
# After a resolver "#", "%" and "?" mean something else, so those rows are left to Python.
_WRAPPED = rf'^{PREFIX}/[!"$&->@-~]+$'


def normalize_dois(texts: pa.Array) -> pa.Array:
    """Returns each row's DOI, or null. Only rows in an unusual form go through Python."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    dois = pc.ascii_lower(texts)
    is_odd = pc.invert(pc.fill_null(pc.match_substring_regex(dois, _BARE), True))
    if not pc.any(is_odd).as_py():
        return dois
    return pc.replace_with_mask(dois, is_odd, _normalize_wrapped(dois.filter(is_odd)))


def _normalize_wrapped(texts: pa.Array) -> pa.Array:
    dois = texts
    for wrapper in _WRAPPERS:
        is_wrapped = pc.starts_with(texts, wrapper)
        if pc.any(is_wrapped).as_py():
            dois = pc.if_else(is_wrapped, pc.utf8_replace_slice(texts, 0, len(wrapper), ""), dois)
    is_odd = pc.invert(pc.match_substring_regex(dois, _WRAPPED))
    # As bytes, because a line of a list need not be valid UTF-8.
    odd = texts.filter(is_odd).cast(pa.large_binary()).to_pylist()
    answers = [normalize_doi(text.decode(errors="surrogateescape")) for text in odd]
    return pc.replace_with_mask(dois, is_odd, pa.array(answers, texts.type))
