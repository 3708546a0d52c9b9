"""Large folders: `papers spider` against find, and late pages of `serve` against early ones."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

from citelake.oai.pages import parse_page
from citelake.oai.serve.folder import Folder
from citelake.oai.serve.formats import Site
from citelake.oai.serve.verbs import answer
from tests.benchmarks.measuring import generated, input_folder, parse_options, report_ratio

PEAK_MEMORY = "import sys; from citelake.cli.main import main; main(); " + (
    "print(*(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
)


def write_corpus(folder, count):
    """Half of the PDFs in one shard, as a large publisher has them, and a tenth with XML."""
    for number in range(count):
        shard = folder / f"10.{1000 + (number % 200 if number % 2 else 0)}"
        shard.mkdir(exist_ok=True)
        for suffix in (".pdf", ".xml") if number % 10 == 0 else (".pdf",):
            (shard / f"j.example.2020.{number * 7919 % 10**7:07}{suffix}").touch()


def corpus(folder, count):
    return generated(folder / f"corpus-{count}", partial(write_corpus, count=count))


def best_seconds(command):
    times = []
    for _ in range(5):
        start = time.monotonic()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - start)
    return min(times)


def time_spider(folder, counts):
    for count in counts:
        files = corpus(folder, count)
        with tempfile.TemporaryDirectory() as data:
            spider = ["papers", "spider", "--corpus", files, "--data", data]
            ours = best_seconds([sys.executable, "-m", "citelake", *spider])
            printed = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *spider])
        theirs = best_seconds(["find", files, "-printf", "%s %T@\\n"])
        memory = int(printed.split()[-1]) / 1024
        print(f"{count:,} PDFs: spider {ours:.2f} s and {memory:.0f} MiB, find {theirs:.2f} s")
        report_ratio("spider / find", ours / theirs, "at most 3, at 200,000")


def time_pages(files):
    site, folder = Site("http://example.org/", "", "a@example.org", 0), Folder(files)
    arguments, times = {"metadataPrefix": "oai_dc"}, []
    while arguments:
        start = time.monotonic()
        response = answer(site, folder, [("verb", "ListRecords"), *arguments.items()])
        times.append(time.monotonic() - start)
        token = parse_page(response).token
        arguments = {"resumptionToken": token} if token else {}
    early, late = (statistics.median(part) for part in (times[:50], times[-50:]))
    print(f"{len(times):,} pages: {early * 1000:.1f} ms early, {late * 1000:.1f} ms late")
    report_ratio("late page / early page", late / early, "about 1")


if __name__ == "__main__":
    options = parse_options(__doc__, parts=["spider", "serve"])
    with input_folder(options) as folder:
        if "spider" in options.parts:
            time_spider(folder, [200_000, 800_000] if options.full else [200_000])
        if "serve" in options.parts:
            time_pages(corpus(folder, 200_000) / "10.1000")
