import csv
import json

import pytest


@pytest.mark.parametrize("name", ["physics", "russian", "russian-en", "venice-books"])
def test_honest_references_are_seldom_accused(cli, samples, tmp_path, name):
    folder, out = samples / "matching" / name, tmp_path / "out.jsonl"
    cli(
        "verify", folder / "references.jsonl.gz", "--works", folder / "works.jsonl.gz", "--out", out
    )
    with (folder / "truth.tsv").open() as truth:
        present = {row["reference"] for row in csv.DictReader(truth, delimiter="\t") if row["work"]}
    verdicts = [row["verdict"] for row in map(json.loads, out.open()) if row["id"] in present]
    assert sum(one in ("wrong", "not_found") for one in verdicts) <= 0.03 * len(verdicts)
    assert sum(one in ("verified", "slip") for one in verdicts) >= 0.6 * len(verdicts)
