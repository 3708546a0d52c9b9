"""An ingest with nothing new, over as many small files as PMC has, against find."""

import tempfile
from functools import partial

from tests.benchmarks.measuring import (
    GB,
    citelake,
    generated,
    input_folder,
    measure,
    parse_options,
    report,
    report_ratio,
)

ARTICLE = """<article><front><article-meta><article-id pub-id-type="pmc">{}</article-id>
</article-meta></front></article>"""


def write_articles(folder, count):
    for number in range(1, count + 1):
        shard = folder / f"PMC{number // 1000:04}xxx"
        shard.mkdir(exist_ok=True)
        (shard / f"PMC{number}.xml").write_text(ARTICLE.format(number))


if __name__ == "__main__":
    options = parse_options(__doc__)
    count = 1_000_000 if options.full else 100_000
    with input_folder(options) as folder, tempfile.TemporaryDirectory() as lake:
        dump = generated(folder / f"articles-{count}", partial(write_articles, count=count))
        report(f"first ingest, {count:,} files", citelake("ingest", "jats", dump, "--lake", lake))
        again = report("nothing new", citelake("ingest", "jats", dump, "--lake", lake))
        assert f"Read 0 files; {count:,} unchanged" in again.output
        find = report("find", measure(["find", dump, "-printf", "%s %T@\\n"]))
    report_ratio("nothing new / find", again.seconds / find.seconds, "none")
    report_ratio("GB of memory with nothing new", again.peak_memory / GB, "under 1, at a million")
