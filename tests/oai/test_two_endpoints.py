from citelake import Lake
from tests.helpers import read_table
from tests.oai.repositories import STAMP, Archive
from tests.servers import FETCHING, StandIn


def archive(numbers):
    served = Archive(0)
    link = "<dc:identifier>https://journals.example.org/article/view/{}</dc:identifier>"
    served.items = {f"oai:ojs:article/{n}": (STAMP, link.format(n)) for n in numbers}
    return served


def test_a_journal_and_its_site_give_each_article_once(cli, spark, tmp_path):
    archives = {"/alpha/oai": archive(range(6)), "/index/oai": archive(range(11))}
    lake, endpoints = tmp_path / "lake", tmp_path / "endpoints.txt"
    with StandIn(lambda visit: archives.get(visit.path, lambda _: None)(visit)) as site:
        endpoints.write_text("\n".join(site.url + path for path in archives))
        assert cli("harvest", endpoints, "--lake", lake, *FETCHING).code == 0
    assert cli("graph", "--exact-only", "--lake", lake).code == 0

    names = [f"oai:{row['record_id']}" for row in read_table(lake, "records", "record_id")]
    assert (len(names), len(read_table(lake, "works"))) == (17, 11)
    opened = Lake(lake)
    assert len({opened.work(name)["work_id"] for name in names}) == 11
