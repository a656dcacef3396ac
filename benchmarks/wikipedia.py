"""Wikipedia sentences for the benchmarks."""

from collections.abc import Iterator
from itertools import islice

from wordweft.datasets.corpora import sentences
from wordweft.datasets.download import is_local


def all_sentences() -> Iterator[str]:
    """A sample of the thesis's own sentences if it is here. It has no public address, and the pages do."""
    return sentences("wikipedia-sample" if is_local("wikipedia-sample") else "wikipedia-pages")


def spread_sentences(count: int) -> list[str]:
    """So many, at even steps, since neither file is in a random order."""
    step = sum(1 for _ in all_sentences()) // count
    return list(islice(all_sentences(), 0, step * count, step))
