"""A stand-in for the servers of dumps, with ranges, and the files that each publisher has."""

import gzip
import hashlib
import json

from tests.servers import Reply


class Files(dict):
    """Content by path. `faults` has, by path, what to do with each of the next replies."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.faults, self.knows_ranges = {}, True

    def __call__(self, visit):
        if (content := self.get(visit.path)) is None:
            return None
        reply = Reply(content, headers={"ETag": f'"{hashlib.sha1(content).hexdigest()}"'})
        if self.knows_ranges and (asked := visit.headers.get("Range")):
            first, _, last = asked.removeprefix("bytes=").partition("-")
            start, end = int(first), int(last or len(content) - 1)
            reply.body, reply.status = content[start : end + 1], 206 if start <= end else 416
            reply.headers["Content-Range"] = f"bytes {start}-{end}/{len(content)}"
        faults = self.faults.get(visit.path)
        return faults.pop(0)(reply) if faults else reply


def with_checksums(files):
    sums = {path: hashlib.md5(content).hexdigest() for path, content in files.items()}
    return files | {f"{path}.md5": f"MD5({path})= {sums[path]}\n".encode() for path in files}


def pubmed_file(*pmids, deletes=()):
    articles = "".join(
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>'
        f"<ArticleTitle>Work {pmid}</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
        for pmid in pmids
    )
    gone = "".join(
        f'<DeleteCitation><PMID Version="1">{n}</PMID></DeleteCitation>' for n in deletes
    )
    return gzip.compress(f"<PubmedArticleSet>{articles}{gone}</PubmedArticleSet>".encode(), mtime=0)


def pubmed_site(files, size="19M"):
    """Takes the files by paths such as `/baseline/pubmed26n0001.xml.gz`."""
    site = with_checksums(files)
    for folder in ("/baseline/", "/updatefiles/"):
        names = [path.removeprefix(folder) for path in site if path.startswith(folder)]
        rows = (f'<a href="{name}">{name}</a>  2026-01-29 14:48   {size}  \n' for name in names)
        site[folder] = f"<html><pre>{''.join(rows)}</pre></html>".encode()
    return site


def openalex_bucket(date, parts, deleted=()):
    """Takes lists of works by names such as `updated_date=2026-01-01/part_0000.gz`."""
    folder, bucket, entries = "/data/jsonl/works", {}, []
    for name, works in parts.items():
        lines = "".join(json.dumps(work) + "\n" for work in works)
        content = bucket[f"{folder}/{name}"] = gzip.compress(lines.encode(), mtime=0)
        meta = {"content_length": len(content), "record_count": len(works)}
        entries.append({"url": f"s3://openalex{folder}/{name}", "meta": meta})
    rows = "".join(f"https://openalex.org/W{number},{date}\n" for number in deleted)
    return bucket | {
        f"{folder}/manifest.json": json.dumps({"date": date, "files": entries}).encode(),
        f"{folder}/deleted_ids.csv.gz": gzip.compress(
            f"work_id,deleted_date\n{rows}".encode(), mtime=0
        ),
    }
