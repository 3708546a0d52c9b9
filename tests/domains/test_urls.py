from citelake.domains.urls import count_domains, count_hosts, distinct_urls, with_domains
from citelake.schema.tables import RECORDS
from tests.helpers import frame_of

SOURCE_RECORDS = [
    {
        "source": "oai",
        "urls": ["https://a.example.org/1", "https://a.example.org:8443/2", "http://localhost/x"],
        "refs": [{"url": "https://a.example.org/1"}, {"url": "https://gitlab.example.org/r"}],
    },
    {
        "source": "oai",
        "urls": ["https://a.example.org/1", "http://my_repo.example.co.uk/", "http://192.0.2.7/"],
        "refs": [{"unstructured": "See https://github.com/a/b, and http://bücher.example.de/x."}],
    },
    {"source": "doaj", "urls": ["https://a.example.org/1", "http://x.invalidtld/"], "refs": []},
]


def test_urls_hosts_and_domains(spark, materialize):
    found = materialize(distinct_urls(frame_of(spark, RECORDS, SOURCE_RECORDS)))
    hosts = materialize(count_hosts(found))

    urls = with_domains(found, hosts).select("source", "url", "domain", "origin")
    assert sorted(urls.collect()) == [
        ("doaj", "https://a.example.org/1", "example.org", "record"),
        ("oai", "http://my_repo.example.co.uk/", "example.co.uk", "record"),
        ("oai", "http://xn--bcher-kva.example.de/x", "example.de", "reference"),
        ("oai", "https://a.example.org/1", "example.org", "record"),
        ("oai", "https://a.example.org:8443/2", "example.org", "record"),
        ("oai", "https://github.com/a/b", "github.com", "reference"),
        ("oai", "https://gitlab.example.org/r", "example.org", "reference"),
    ]
    assert sorted(hosts.select("source", "host", "url_count", "git_hosting").collect()) == [
        ("doaj", "a.example.org", 1, False),
        ("oai", "a.example.org", 2, False),
        ("oai", "github.com", 1, True),
        ("oai", "gitlab.example.org", 1, True),
        ("oai", "my_repo.example.co.uk", 1, False),
        ("oai", "xn--bcher-kva.example.de", 1, False),
    ]
    assert sorted(count_domains(hosts).collect()) == [
        ("doaj", "example.org", 1, False),
        ("oai", "example.co.uk", 1, False),
        ("oai", "example.de", 1, False),
        ("oai", "example.org", 3, False),
        ("oai", "github.com", 1, True),
    ]
