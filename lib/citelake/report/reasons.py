"""Says in words why a reference has its status."""

from citelake.graph import rules

_IDENTIFIERS = {
    **{kind: kind.upper() for kind in ("doi", "pmid", "pmcid", "isbn")},
    **{"arxiv": "arXiv id", "openalex": "OpenAlex id", "dblp": "DBLP key"},
}
_REASONS = {
    "title_author": "The title and an author agree",
    "title": "The title agrees, and no author was found",
    "volume_page": "The volume and page agree",
    "partial_evidence": "Enough other details agree",
    "near_tie": "Several works fit about equally well",
    "low_score": "The most similar work is probably another one",
    "no_candidate": "No work in the lake resembles it",
    "too_little_text": "It has too little text to match",
    "no_identifier": "It has no identifier, and fuzzy matching was off",
    rules.NO_TEXT: "It has no identifier and no text",
    rules.MISTYPED_DOI: "The text fits, and its DOI has a typing error",
    rules.OVERRIDE: "An override decided it",
}


def describe_reason(status: str, reason: str) -> str:
    if reason in _REASONS:
        return _REASONS[reason]
    kind = reason.removeprefix(rules.SHARED).removesuffix(rules.IN_TEXT)
    name = _IDENTIFIERS.get(kind, f"{kind} id")
    if reason.startswith(rules.SHARED):
        return f"Several works have its {name}"
    subject = f"The {name} in its text" if reason.endswith(rules.IN_TEXT) else f"Its {name}"
    outcomes = {rules.EXTERNAL: "is not in the lake", rules.SELF: "is the citing work's own"}
    return f"{subject} {outcomes.get(status, 'leads to a work')}"
