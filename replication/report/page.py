"""index.html: one page with no script and nothing from the network."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wordweft.replication.report.contents import Contents, Item
from wordweft.replication.report.provenance import versions
from wordweft.replication.report.scores import VERDICTS, Verdict

_PAPERS = {  # The short name, the title and the source.
    "induct": (
        "InducT-GCN",
        "InducT-GCN: Inductive Graph Convolutional Networks for Text Classification",
        "Wang, Han and Poon, ICPR 2022, pp. 1243–1249",
    ),
    "thesis": (
        "Himes’s thesis",
        "Leveraging Graph Neural Networks for Efficient Word Representations",
        "R. E. Himes, Penn State honors thesis, 2024",
    ),
}
# Every verdict has a sign and a word, so that none depends on colour.
_SIGNS = {
    **{"matches": "✓", "higher": "▲", "lower": "▼", "not comparable": "○", "not run": "∅"},
    **{"quoted": "❝", "held": "✓", "not held": "✗", "unclear": "?", "depends on SGC": "±"},
}


def count_verdicts(items: Iterable[Item]) -> dict[Verdict, int]:
    """Over the entries of the papers' own tables, and not our additions."""
    scores = (score for item in items for score in item.scores if not score.entry.published)
    counts = Counter(score.verdict for score in scores if score.published)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def as_page(contents: Contents) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals.update(signs=_SIGNS, count_verdicts=count_verdicts)
    scores = [score for item in contents.items for score in item.scores]
    return environment.get_template("index.html").render(
        contents=contents,
        papers={item.paper: _PAPERS.get(item.paper, (item.paper, item.paper, "")) for item in contents.items},
        added=sum(score.published is None for score in scores),
        incomplete=sum(score.incomplete for score in scores),
        versions=versions(contents.records.values()),
    )
