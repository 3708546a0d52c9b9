import pytest

from citelake.errors import UsageError
from citelake.lists.addresses import AddressList
from citelake.oai.protocol import distinct_endpoints

A, B = "https://a.example.org/index.php/j/oai", "http://b.example.org/index.php?journal=j&page=oai"
LISTS = {
    "plain": f"{A}\n{B}\n",
    "comments": f"\ufeff# mine\r\n\r\n {A}  # slow\r\n#http://c.example.org/\r\n{B}\r\n",
    "title and header": f"Our endpoints\n\nBase URL\n{A}\n{B}",
    "verbs left on": f"{A}?verb=Identify\n{B}&verb=ListRecords&metadataPrefix=oai_dc\n",
    "repeats": f"{A.replace('https://', 'http://www.')}\n{A}\n{B}\n{A}/\nHTTPS://A.example.org{A[21:]}",
    "table": f'name;url;OAI URL\n"One; two";https://a.example.org/;{A}\n;;\nB;http://b.example.org;{B}',
    "no header": f"{A},Journal of A\n{B}\tB\n",
    "name first": f'One,{A},\n"Two, too","{B}"\n',
    "another column's name": f"id,pdf_url,year\n1,{A},2020\n2,{B},2021",
    "oai beside the home page": f"name,website,OAI-PMH address\nA,http://a.org,{A}\nB,,{B}",
    "between other columns": f"One;{A};DE\nTwo;{B};FR",
    "no scheme": f"{A.removeprefix('https://')}\n{B}",
    "credentials": f"{A.replace('://', '://me:secret@')}\n{B}#top",
}


def read(tmp_path, text):
    (tmp_path / "list").write_text(text, newline="")
    return AddressList([str(tmp_path / "list")])


@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_a_list_as_people_keep_it(tmp_path, text):
    addresses = read(tmp_path, text)
    assert (distinct_endpoints(list(addresses)), addresses.warnings) == ([A, B], [])


def test_a_line_with_no_address_is_named(tmp_path):
    addresses = read(tmp_path, f"{A}\nask the library\nhtp://c.example.org/oai\n")
    assert list(addresses) == [A]
    assert [warning.split(", ")[1][:6] for warning in addresses.warnings] == ["line 2", "line 3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{A},{B}", "line 1: it has several"),
        (f"{A},Alpha", "may have columns"),
        ("a\nb", "no http"),
        ("", "empty"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        list(read(tmp_path, text))


def test_a_real_list(samples):
    addresses = AddressList([str(samples / "web" / "endpoints" / "sample.txt.gz")])
    urls = list(addresses)
    assert len(urls) + addresses.skipped_count == 5000
    assert addresses.skipped_count < 10
    assert not [url for url in distinct_endpoints(urls) if "verb=" in url or url.endswith("?")]


SICI = "https://doi.org/10.1002/(sici)1:2;2-0"


@pytest.mark.parametrize("text", ["{}\n{} slow", "url,note\n{},a\n{},b", '"{}"\n"{}"'])
def test_a_url_is_never_cut(tmp_path, text):
    addresses = read(tmp_path, text.format("https://example.org/my file.pdf", SICI))
    assert list(addresses) == ["https://example.org/my%20file.pdf", SICI]
