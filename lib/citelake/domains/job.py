"""Build `urls`, `hosts` and `domains`."""

from pyspark.sql import functions as F

from citelake.domains.urls import count_domains, count_hosts, distinct_urls, with_domains
from citelake.pipeline.stage import StageRun, Summary
from citelake.progress import step
from citelake.schema.tables import DOMAINS, HOSTS, RECORDS, URLS

_TOP_HOSTS = 10


def build(run: StageRun) -> Summary:
    store = run.workspace.store
    step("Finding URLs")
    urls = run.workspace.scratch.materialize(distinct_urls(run.read(RECORDS)))

    step("Counting hosts and domains")
    store.replace(HOSTS, count_hosts(urls))
    hosts = store.read(HOSTS)
    store.replace(DOMAINS, count_domains(hosts))
    store.replace(URLS, with_domains(urls, hosts))

    top_hosts = hosts.orderBy(F.desc("url_count"), "source", "host").limit(_TOP_HOSTS)
    return {"top_hosts": [row.asDict() for row in top_hosts.collect()]}
