import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from citelake.identifiers.surt import surt_key, surt_keys

KEYS = {
    "https://WWW.Example.org:443/A/b/?z=1&a=2#f": "org,example)/a/b?a=2&z=1",
    "http://example.org:8080/x": "org,example:8080)/x",
    "http://example.org/a b/é": "org,example)/a%20b/%c3%a9",
    "http://bücher.example/": "example,xn--bcher-kva)/",
    "http://192.0.2.7/x": "7,2,0,192)/x",
    "http://user@www2.example.org": "org,example)/",
    "http://example.org//a/./b/../%2541": "org,example)/a/a",
    f"http://example.org/?PHPSESSID={'a' * 32}&utm_source=x": "org,example)/?utm_source=x",
    "http://example.org/a.cfm?b=1&CFID=1169580&CFTOKEN=48630702&a=2": "org,example)/a.cfm?a=2&b=1",
    "http://example.org/a.cfm?cfid=1&cftoken=2": "org,example)/a.cfm",
    "http://example.org/a.cfm?cfid=1": "org,example)/a.cfm?cfid=1",
    f"http://example.org/a.asp?a=1&ASPSESSIONIDAQBSDSRT={'E' * 24}": "org,example)/a.asp?a=1",
    f"http://example.org/(S({'a' * 24}))/b/Page.aspx": "org,example)/b/page.aspx",
    f"http://example.org/b/({'a' * 24})/page.aspx?a": "org,example)/b/page.aspx?a",
    "http://example.org/(a)/page.aspx": "org,example)/(a)/page.aspx",
    "dns:example.org": None,
    "http://example.org:port/": None,
    None: None,
}


def test_keys():
    assert {url: surt_key(url) for url in KEYS} == KEYS
    assert surt_keys(pa.array(KEYS)).to_pylist() == list(KEYS.values())


@given(
    st.lists(st.builds("http://{}/{}".format, st.text("wA.1-", max_size=6), st.text("aB/.?%4 ")))
)
def test_arrow_and_python_agree(urls):
    assert surt_keys(pa.array(urls, pa.string())).to_pylist() == list(map(surt_key, urls))


def test_real_indexes_have_the_same_keys(samples):
    files = [
        samples / "web" / "cdx" / f"{name}.cdx" for name in ("iana", "dupes", "scholarly-pdfs")
    ]
    rows = [line.split() for file in files for line in file.read_text().splitlines()]
    keys = {row[2]: row[0] for row in rows if row[2].startswith("http")}
    assert len(keys) > 50
    assert {url: surt_key(url) for url in keys} == keys
