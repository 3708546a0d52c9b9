import pytest

from citelake.errors import UsageError
from citelake.lists import overrides
from citelake.lists.overrides import Override, parse_overrides

HEADER = "action,citing,reference,cited\n"
FORCE = "force,10.5555/A,Tern 2004,12\n"

READ = {
    "no rows": (HEADER, []),
    "plain": (
        f"{HEADER}{FORCE}# checked\nforbid,W1,,PMC123\n",
        [
            Override(2, "force", "doi:10.5555/a", "Tern 2004", "pmid:12"),
            Override(4, "forbid", "openalex:W1", None, "pmcid:PMC123"),
        ],
    ),
    "from a spreadsheet": (
        "\ufeffMy overrides;;;\r\nCited;Note;Citing; Action\r\n;;;\r\n12;a, b;34;Forbid \r\n",
        [Override(4, "forbid", "pmid:34", None, "pmid:12")],
    ),
    "another reference is forbidden": (
        f"{HEADER}{FORCE}forbid,10.5555/a,Skua,12\n",
        [
            Override(2, "force", "doi:10.5555/a", "Tern 2004", "pmid:12"),
            Override(3, "forbid", "doi:10.5555/a", "Skua", "pmid:12"),
        ],
    ),
}
REFUSED = {
    "empty": ("", "o.csv is empty"),
    "no header": (FORCE, "line 1: there is no column 'action'"),
    "a column missing": ("action,citing\n", "there is no column 'cited'"),
    "action": (f"{HEADER}link,1,x,2\n", "line 2: the action is 'link'"),
    "identifier": (f"{HEADER}\nforbid,1,,Tern\n", "line 3: cited is 'Tern'"),
    "force without words": (f"{HEADER}force,1,,2\n", "which reference of pmid:1"),
    "self": (f"{HEADER}force,1,x,1\n", "both citing and cited"),
    "comma": (f"{HEADER}force,1,Tern, 2004,2\n", "line 2: .* more cells than the header"),
    "forced and forbidden": (f"{HEADER}{FORCE}forbid,10.5555/a,,12\n", "which line 3 forbids"),
    "forced twice": (f"{HEADER}{FORCE}force,10.5555/a,tern (2004),13\n", "line 2 forces it"),
    "too many": (HEADER + FORCE * 3, "line 4: more than 2 overrides"),
}


@pytest.mark.parametrize(("content", "expected"), READ.values(), ids=READ)
def test_read(content, expected):
    assert parse_overrides(content.encode(), "o.csv") == expected


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(monkeypatch, content, message):
    monkeypatch.setattr(overrides, "MAX_OVERRIDES", 2)
    with pytest.raises(UsageError, match=message):
        parse_overrides(content.encode(), "o.csv")
