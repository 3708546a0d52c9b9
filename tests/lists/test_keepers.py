import os

import pytest

from citelake.errors import UsageError
from citelake.lists.keepers import read_coverage

HEADER = (
    "publication_title,print_identifier,online_identifier,"
    "date_first_issue_online,date_last_issue_online,notes,holding_list"
)
ISSN = "1234-567X"
ROWS = {
    "a range": ("A,1234-567x,,2001-07-01,2003,,", [(2001, 2003)]),
    "reversed": ("A,,1234567X,2003,2001,,", [(2001, 2003)]),
    "a spreadsheet's dates": ("A,1234-567X,,01/07/2001,1.1.2003,,", [(2001, 2003)]),
    "open, until the file's date": ("A,1234-567X,,2015,,,", [(2015, 2020)]),
    "with gaps": (
        "A,1234-567X,,2001,2005,,2001/2002 - v. 1 (1) 2005 - v. 4",
        [(2001, 2002), (2005, 2005)],
    ),
    "queued": ("A,1234-567X,,2001,2003,Queued,", []),
    "no dates": ("A,1234-567X,,,,,", []),
    "no ISSN": ("A,,,2001,2003,,", []),
    "shifted": (",A,1234-567X,,2001,2003,,", [(2001, 2003)]),
    "no title": (",1234-567X,,2001,2003,,", [(2001, 2003)]),
}


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize(("row", "years"), ROWS.values(), ids=ROWS)
def test_kbart(tmp_path, row, years, separator):
    file = tmp_path / "Portico_Holding_KBart.txt"
    file.write_text(f"\ufeff{HEADER}\r\n\r\r\n{row}\r\n".replace(",", separator))
    os.utime(file, (1_600_000_000,) * 2)
    coverage = read_coverage(file)
    assert (coverage.keeper, coverage.ranges) == ("Portico", {(ISSN, *one) for one in years})


def test_pkps_list(tmp_path):
    rows = [
        "Generated,2020-08-30",
        "ISSN,Title,Vol,Published",
        '۱۲۳۴-۵۶۷X,"A, B",1,2012-08-07',
        "-,C,1,2013",
    ]
    (tmp_path / "onix.csv").write_text("\n".join(rows))
    coverage = read_coverage(tmp_path / "onix.csv")
    assert (coverage.keeper, coverage.ranges) == ("PKP PN", {(ISSN, 2012, 2012)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no rows"),
        ("issn,title\n1234-567X,A", "no KBART"),
        (f"{HEADER}\nA,{ISSN},,01/07/01,,,", "four digits"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_coverage(tmp_path / "a.csv")


def test_real_files(samples):
    read = {
        one.keeper: one
        for one in map(read_coverage, (samples / "enrichment" / "keepers").iterdir())
    }
    assert not any(one.unreadable_lines for one in read.values())
    assert ("2190-5738", 2011) in {row[:2] for row in read["CLOCKSS"].ranges}
    assert ("0148-2076", 2019, 2019) in read["Portico"].ranges
    assert "1873-4502" not in {issn for issn, *_ in read["Portico"].ranges}
    assert ("1893-3211", 2012, 2012) in read["PKP PN"].ranges


def test_an_open_range_ends_at_its_moving_wall(tmp_path):
    file = tmp_path / "JSTOR_Global_2026-01-01.txt"
    file.write_text(f"print_identifier,date_first_issue_online,embargo_info\n{ISSN},1911,P15Y")
    assert read_coverage(file).ranges == {(ISSN, 1911, 2011)}
