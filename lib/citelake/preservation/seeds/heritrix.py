"""Writes a Heritrix 3 job folder: its configuration and its seeds."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain, count, islice
from pathlib import Path

import jinja2

from citelake.storage.location import Location

SEEDS, CONFIGURATION, PARTS = "seeds.txt", "crawler-beans.cxml", "parts"


def write_job(folder: Path, seeds: Iterable[str], part_size: int, **settings: object) -> int:
    """Writes the job, and returns the number of seed files. The crawl starts with seeds.txt."""
    for stale in (folder / PARTS).glob("[0-9][0-9][0-9][0-9][0-9].seeds"):
        stale.unlink()
    rest = iter(seeds)
    _write_part(folder / SEEDS, islice(rest, part_size))
    numbers = count(2)
    for first, number in zip(rest, numbers, strict=False):
        part = chain([first], islice(rest, part_size - 1))
        _write_part(folder / PARTS / f"{number:05}.seeds", part)

    text = files(__package__).joinpath(f"{CONFIGURATION}.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, undefined=jinja2.StrictUndefined)
    Location.of(folder / CONFIGURATION).replace_bytes(template.render(settings).encode())
    return next(numbers) - 1


def _write_part(file: Path, seeds: Iterator[str]) -> None:
    with Location.of(file).replacing() as out:
        # White space would end a seed.
        out.writelines(f"{'%20'.join(seed.split())}\n".encode() for seed in seeds)
