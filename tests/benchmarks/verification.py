"""The accuracy of `verify` on the labelled sets, and its cost beside that of `match`."""

import csv
import gzip
import io
import json
import os
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from citelake.cli.main import main
from tests.benchmarks.catalogs import CATALOGS
from tests.benchmarks.measuring import citelake, generated, input_folder, parse_options, report
from tests.helpers import write_lines
from tools.fit_matcher.corpus import GROUP_OF_SET, examples_of, read_corpus
from tools.fit_matcher.learning import fit_trees

LABELLED, REAL = CATALOGS.parent / "verification", CATALOGS.parent / "matching"


def build_lake(lake):
    for file in sorted(CATALOGS.glob("*.jsonl.gz")):
        citelake("ingest", file.name.partition("-")[0], file, "--catalog", "--lake", lake)
    citelake("graph", "--lake", lake)


def entries_of(name):
    with gzip.open(LABELLED / name / "references.jsonl.gz") as file:
        return list(map(json.loads, file))


def as_string(entry, number):
    """Writes the entries in turn as ACL, APA, IEEE and Vancouver do."""
    people = [(name.split()[:-1], name.split()[-1]) for name in entry["authors"]]
    initials = [([word[0] for word in given], family) for given, family in people]
    title, year, venue = entry["title"], entry["year"], entry.get("container", "")
    doi = f" doi:{entry['doi']}" if "doi" in entry else ""
    if number % 4 == 0:
        return f"{', '.join(entry['authors'])}. {year}. {title}. {venue and f'In {venue}.'}{doi}"
    if number % 4 == 1:
        names = (f"{family}, {' '.join(f'{one}.' for one in own)}" for own, family in initials)
        return f"{', '.join(names)} ({year}). {title}. {venue and f'{venue}.'}{doi}"
    if number % 4 == 2:
        names = (" ".join([*(f"{one}." for one in own), family]) for own, family in initials)
        return f"{', '.join(names)}, “{title},” {venue and f'in {venue}, '}{year}.{doi}"
    names = (f"{family} {''.join(own)}" for own, family in initials)
    return f"{', '.join(names)}. {title}. {venue and f'{venue}. '}{year}.{doi}"


def verdicts_of(file, out, *against):
    out.unlink(missing_ok=True)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(list(map(str, ["verify", file, "--out", out, *against])))
    with out.open() as lines:
        return {row["id"]: row["verdict"] for row in map(json.loads, lines)}


def truth_of(folder):
    with (folder / "truth.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def score(title, verdicts, truth):
    counts = Counter((row["label"], verdicts[row["reference"]] != "verified") for row in truth)
    found, missed, false = counts["faulty", True], counts["faulty", False], counts["sound", True]
    f1, share = 2 * found / (2 * found + missed + false), false / (false + counts["sound", False])
    print(f"{title}: F1 {f1:.3f}, {found / (found + missed):.1%} found, {share:.1%} false alarms")


def measure_labelled(folder):
    lake, out = generated(folder / "lake", build_lake), folder / "out.jsonl"
    for name in ("hallmark", "citetracer"):
        verdicts = verdicts_of(LABELLED / name / "references.jsonl.gz", out, "--lake", lake)
        score(name, verdicts, truth_of(LABELLED / name))
    entries = entries_of("hallmark")
    strings = [
        {"id": one["id"], "unstructured": as_string(one, n)} for n, one in enumerate(entries)
    ]
    verdicts = verdicts_of(write_lines(folder / "strings.jsonl", strings), out, "--lake", lake)
    score("hallmark as strings", verdicts, truth_of(LABELLED / "hallmark"))

    # A faulty reference would make the command's exit code that of a failure.
    sound = [one for one in strings if verdicts[one["id"]] in ("verified", "slip", "not_covered")]
    hundred = write_lines(folder / "hundred.jsonl", sound[:100])
    for command in (["verify", hundred], ["match", "--references", hundred]):
        report(f"{command[0]} of 100", citelake(*command, "--lake", lake, "--out", out))


def measure_real(folder):
    """The shipped matcher was fitted to these sets, so each gets one that was not."""
    corpus = read_corpus(REAL)
    for name, group in GROUP_OF_SET.items():
        trees = fit_trees(examples_of(corpus, group))
        files = REAL / name / "references.jsonl.gz", folder / "out.jsonl"
        with patch("citelake.matching.search.shipped_trees", return_value=trees):
            verdicts = verdicts_of(*files, "--works", REAL / name / "works.jsonl.gz")
        is_present = {row["reference"]: bool(row["work"]) for row in truth_of(REAL / name)}
        for kind, wanted in (("in the catalog", True), ("not in it", False)):
            counts = Counter(verdicts[one] for one, has in is_present.items() if has == wanted)
            accused = (counts["wrong"] + counts["not_found"]) / counts.total()
            shares = ", ".join(f"{n / counts.total():.1%} {one}" for one, n in counts.most_common())
            print(f"{name}, {counts.total():,} {kind}: {accused:.2%} accused; {shares}")


if __name__ == "__main__":
    options = parse_options(__doc__, sets=["labelled", "real"])
    os.environ["CITELAKE_ENGINE"] = "embedded"
    with input_folder(options) as folder:
        if "labelled" in options.sets and LABELLED.is_dir():
            measure_labelled(folder)
        if "real" in options.sets and REAL.is_dir():
            measure_real(folder)
