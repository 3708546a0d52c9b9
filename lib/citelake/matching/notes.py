"""Finds the notes in a reference that cite another work, such as its erratum. Imports nothing."""

_NOTICE = (
    "(?:errat(?:um|a)|corrections?|corrigend(?:um|a)|addend(?:um|a)|retraction|retracted"
    "|expression of concern|comments?|update|(?:corrected and )?republished)"
)
_PUBMED_CITATION_END = r"[:;] ?[a-z]?[0-9][0-9a-z-]*\.(?: doi: ?\S+)?(?: epub [^.]*\.)?"
# The PMID at the very end is the reference's own again.
_TO_THE_END = r".*?(\bpmid\b|$)"

# Each pattern is valid in RE2 and in Python, and is replaced by its groups.
NOTE_PATTERNS = (
    rf"(?i)()\[(?:published )?{_NOTICE}(?: appears?| in\b| ibid|[:,-])[^\]0-9]*[0-9][^\]]*\]()",
    rf"(?i)()\((?:published )?{_NOTICE}(?: appears?| in\b| ibid|:)[^()0-9]*[0-9]"
    r"(?:[^()]|\([^()]*\))*\)()",
    rf"(?i)([.;\]] ?){_NOTICE} in:{_TO_THE_END}",
    rf"(?i)([0-9)][.,;]? ){_NOTICE}[:, -]+ibid{_TO_THE_END}",
    # Before the citation's numbers, these words would be the title.
    rf"(?i)({_PUBMED_CITATION_END} ){_NOTICE} (?:for|of|on|from):{_TO_THE_END}",
)
MENTIONS_NOTICE = f"(?i){_NOTICE}"
WITHOUT_NOTE = r"\1\2"
