"""`Lake.match` gives what the command gives, in whatever form the references come."""

import json
import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import citelake
from citelake.lists.bibliography import cite
from citelake.storage.location import Location
from tests.helpers import read_table, write_lines
from tests.s3 import s3_server

RESULTS = ["work", "status", "reason", "score"]


@pytest.fixture(scope="module")
def lake(demo_lake):
    return citelake.Lake(demo_lake)


@pytest.fixture(scope="module")
def work(demo_lake):
    works = sorted(read_table(demo_lake, "works"), key=lambda work: work["work_id"])
    return next(one for one in works if one["doi"] and one["pmid"] and one["first_page"])


def fields_of(work):
    return {name: work[name] for name in ("title", "authors", "year", "volume", "first_page")}


def flat(work):
    return fields_of(work) | {"authors": "; ".join(one["family"] for one in work["authors"])}


def text_of(work):
    return cite(work | {"doi": None})


def test_it_gives_the_rows_of_the_command(cli, lake, demo_lake, work, tmp_path):
    texts = [f"[1] {text_of(work)}", work["doi"], "Wren W. A field guide to hedges. 1950.", "12"]
    listed, out = tmp_path / "list.txt", tmp_path / "out.jsonl"
    listed.write_text("\n".join(texts))
    assert cli("match", "--references", listed, "--out", out, "--lake", demo_lake).code == 0
    expected = list(map(json.loads, out.read_text().splitlines()))

    assert [row["status"] for row in expected] == ["strong", "exact", "unmatched", "rejected"]
    for references in (texts, listed):
        assert json.loads(lake.match(references).to_json(orient="records")) == expected


FORMS = {
    "a string": lambda work, _: text_of(work),
    "a string over two lines": lambda work, _: text_of(work).replace(" ", "\n", 1),
    "a PMID as a number": lambda work, _: np.array([int(work["pmid"])]),
    "a dict": lambda work, _: fields_of(work),
    "a generator": lambda work, _: (one for one in [flat(work) | {"year": np.int64(work["year"])}]),
    "a table of Arrow": lambda work, _: pa.Table.from_pylist([fields_of(work)]),
    "a table with labels": lambda work, _: pd.DataFrame([flat(work) | {"Reference": "R1"}]),
    "a file's name": lambda work, folder: str(write_lines(folder / "a.jsonl", [flat(work)])),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_of_one_reference(lake, work, tmp_path, form):
    found = lake.match(form(work, tmp_path))
    assert found["work"].tolist() == [work["work_id"]]


def test_a_table_keeps_its_index_its_columns_and_its_empty_rows(lake, work):
    table = pd.DataFrame({"PMID": [None, int(work["pmid"])], "title": pd.NA, 7: [1, 2]}, [9, 9])
    found = lake.match(table)
    assert found[list(table)].equals(table)
    assert found["status"].tolist() == ["rejected", "exact"]
    assert found["matched_title"].iloc[1] == work["title"]


def test_columns_in_a_dict_and_a_row_of_a_table(lake, work):
    table = pd.DataFrame({"doi": ["10.5555/none", work["doi"]], "year": [1950, work["year"]]})
    for columns in (table.to_dict("list"), table.to_dict()):
        assert lake.match(columns)["status"].tolist() == ["external", "exact"]
    assert lake.match(table.iloc[1])["work"].tolist() == [work["work_id"]]


def test_a_reference_may_end_like_a_file(lake):
    assert lake.match("Wren W. Hedges. www.example.org/report.xml")["status"][0] == "unmatched"


def test_missing_values_are_rejected_in_their_place(lake, work):
    column = pd.Series([None, text_of(work), float("nan"), ""], list("abcd"))
    statuses = {"a": "rejected", "b": "strong", "c": "rejected", "d": "rejected"}
    assert lake.match(column)["status"].to_dict() == statuses
    mixed = lake.match([{}, text_of(work), None, {"doi": work["doi"]}])
    assert mixed["status"].tolist() == ["rejected", "strong", "rejected", "exact"]


@pytest.mark.parametrize("nothing", [[], pd.DataFrame({"doi": []})])
def test_no_references_give_no_rows(lake, nothing):
    assert lake.match(nothing)[RESULTS].empty


def test_a_table_needs_a_column_to_match_by(lake):
    with pytest.raises(citelake.CitelakeError, match="no column to match by"):
        lake.match(pd.DataFrame({"colour": ["red"]}))


@pytest.mark.cluster
def test_on_s3_no_data_file_is_listed_or_read(lake, demo_lake, work):
    texts = [text_of(work), work["doi"]]
    with s3_server() as s3:
        remote = Location.parse(f"{s3.bucket}/lake")
        with s3.unmeasured():
            for file in (one for one in demo_lake.rglob("*") if one.is_file()):
                (remote / str(file.relative_to(demo_lake))).replace_bytes(file.read_bytes())
            opened = citelake.Lake(str(remote))
        assert opened.match(texts).equals(lake.match(texts))
        targets = [unquote(one.target) for one in s3.take_requests()]
        assert [one for one in targets if not re.search("/_delta_log|/_pages/", one)] == []
        opened.match(texts)
        assert s3.take_requests() == []
