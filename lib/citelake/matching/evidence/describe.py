"""Put the main evidence on one pair into words, for `citelake explain`."""

from citelake.matching.evidence.pairs import Evidence

_AGREEMENT = {1: "same", 0: "not compared", -1: "differs"}
_WARNINGS = {
    "title_notice_missing": "the work may be a correction, reply or supplement",
    "notice_unexplained": "the reference may cite a correction, reply or supplement",
    "title_numerals_missing": "a number in the work's title is not in the reference",
    "preprint_unexplained": "the reference may cite a preprint",
}


def describe(evidence: Evidence, pair: int) -> dict[str, str]:
    value = {name: float(column[pair]) for name, column in evidence.items()}
    title, container = value["main_title_similarity"], value["container_share_found"]
    if value["year_gap"]:
        year = f"off by {abs(value['year_gap']):.0f}" if value["year"] > -6 else "far off"
    else:
        year = _AGREEMENT[value["year"] == 2]
    described = {
        "title": f"{title:.0%} alike" if title else "not found",
        "first author": _AGREEMENT[int(value["first_author"])],
        "authors": f"{value['authors_found']:.0f} found",
        "year": year,
        "container": f"{container:.0%} found" if container >= 0 else "not compared",
        "volume": _AGREEMENT[int(value["volume"])],
        "page": _AGREEMENT[int(value["page"])],
        "unexplained": f"{value['words_unexplained']:.0f} words, "
        f"{value['numbers_unexplained']:.0f} numbers",
    }
    if warnings := [warning for name, warning in _WARNINGS.items() if value[name]]:
        described["note"] = "; ".join(warnings)
    return described
