"""Hides the DOIs of Web of Science's references, and matches the rest against real works.

The works are those of the exports and of other catalogs. A link is right if its work has the hidden
DOI. References without a DOI have no label, and works without one could not be judged.
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from citelake.lists.works import read_works
from citelake.matching.metrics import score_links, wilson_interval
from citelake.matching.references import REFERENCE_SCHEMA
from citelake.matching.search import MemoryIndex, match_references
from citelake.matching.works import WORK_SCHEMA
from citelake.schema.arrow import table_of
from citelake.schema.record import Record
from tests.benchmarks.dumps import SAMPLES

EXPORTS = ["lists/exports/wos_tab_delimited_win_utf16.txt", "lists/exports/rispy_example_wos.ris"]
CATALOGS = [
    *(f"matching/{name}/works.jsonl.gz" for name in ("econ", "physics", "pmc-strings")),
    "catalogs/computer-science.jsonl.gz",
]


def works_in(paths):
    return (one for path in paths for one in read_works(path) if isinstance(one, Record))


def index_of(works):
    by_doi = {}
    for work in works:
        if work.doi:
            by_doi.setdefault(work.doi, msgspec.structs.replace(work, refs=()))
    table = table_of(by_doi.values(), WORK_SCHEMA).drop_columns(["work_id", "work_number"])
    table = table.append_column("work_id", table["doi"])
    return MemoryIndex(table.append_column("work_number", pa.array(np.arange(len(table))))), by_doi


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("exports", EXPORTS), ("catalogs", CATALOGS)):
        paths = [SAMPLES.parent / one for one in default]
        parser.add_argument(f"--{name}", nargs="*", type=Path, default=paths)
    options, _ = parser.parse_known_args()

    index, works = index_of(works_in([*options.exports, *options.catalogs]))
    cited = (one for work in works_in(options.exports) for one in work.refs if one.doi)
    # Many works may cite one in the same words.
    references = {msgspec.json.encode(one).decode(): one for one in cited}
    verdicts = match_references(table_of(references.values(), REFERENCE_SCHEMA), index)
    links = dict(zip(references, verdicts["work_id"].to_pylist(), strict=True))
    truth = {text: {one.doi} if one.doi in works else set() for text, one in references.items()}

    for (text, link), reason in zip(links.items(), verdicts["reason"], strict=True):
        if {link} - {None} != truth[text]:
            print(f"{reason}, {link or 'no link'}: {text}")
    scores = score_links(links, truth)
    print(f"{len(references):,} distinct references against {len(works):,} works")
    for name, total in (("precision", scores.link_count), ("recall", scores.matchable_count)):
        low, high = wilson_interval(scores.correct_count, total)
        print(f"{name}: {scores.correct_count:,} of {total:,} (95%: {low:.3f} to {high:.3f})")
