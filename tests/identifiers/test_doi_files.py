from pathlib import PurePosixPath

from hypothesis import given
from hypothesis import strategies as st

from citelake.identifiers.doi_files import doi_at, doi_path

PATHS = {
    "10.1093/nar/gkae1010": "10.1093/nar/gkae1010",
    "10.1002/(sici)1<2::aid>3;2-#": "10.1002/(sici)1%3C2%3A%3Aaid%3E3;2-%23",
    "10.5555/../../a": "10.5555/%2E%2E/%2E%2E/a",
    "10.5555/a//b/": "10.5555/a%2F%2Fb%2F",
    "10.5555/con.1": "10.5555/%63on.1",
    "10.5555/a.pdf/b": "10.5555/a%2Epdf/b",
    "10.5555/É%41": "10.5555/%C3%89%2541",
}


def test_paths():
    assert {doi: doi_path(doi) for doi in PATHS} == PATHS
    assert doi_at("10.1002/(SICI)1<2::AID>") == "10.1002/(sici)1<2::aid>"


@given(st.text("a1./%\\: É€", min_size=1, max_size=20), st.integers(1, 30))
def test_any_doi_comes_back_and_stays_in_its_folder(suffix, repeats):
    doi = f"10.5555/{suffix * repeats}"
    names = doi_path(doi).split("/")
    assert doi_at(doi_path(doi)) == doi
    assert (names[0], PurePosixPath(*names).parts) == ("10.5555", tuple(names))
    assert all(0 < len(name) <= 230 and name[0] != "." and "\\" not in name for name in names)
