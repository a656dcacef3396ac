"""A benchmark's scores for the terminal, and as CSV, Markdown and LaTeX."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wordweft.display import aligned, printable
from wordweft.replication.benchmark.scores import Score
from wordweft.replication.engine.significance import LEVEL
from wordweft.replication.report import latex
from wordweft.replication.report.csv_and_markdown import escaped

Cells = Sequence[Sequence[str | Score]]
"""The header, then the rows."""

_BELOW = f"† is significantly below the best, both over the seeds and over the rows (p < {LEVEL})."


class Table(NamedTuple):
    cells: Cells
    legend: str
    label: str = "benchmark"

    def shown(self, escaped: Callable[[str], str], best: str, dagger: str) -> list[list[str]]:
        """`best` has a %s in it."""

        def text(cell: str | Score) -> str:
            if isinstance(cell, str):
                return escaped(printable(cell))
            return (best if cell.best else "%s") % escaped(str(cell)) + dagger * cell.below_best

        return [list(map(text, row)) for row in self.cells]

    def as_text(self) -> str:
        header, *rows = self.shown(str, "%s best", " †")
        return f"{aligned(header, rows, names=len(header))}\n\n{self.legend}"

    def as_markdown(self) -> str:
        header, *rows = self.shown(escaped, "**%s**", " †")
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        return f"{table}\n\n{escaped(self.legend)}\n"

    def as_latex(self) -> str:
        caption = r"$\dagger$".join(map(latex.escaped, self.legend.split("†")))
        return latex.table(self.shown(latex.escaped, r"\textbf{%s}", r"$^\dagger$"), caption, self.label)


def _number(value: float, form: str = ".4f") -> str:
    return "" if math.isnan(value) else format(value, form)


def _legend(scores: Sequence[Score], measure: str = "Test accuracy") -> str:
    if scores[0].seeds == 1:
        return f"{measure} with one seed, which is too few to show significance."
    return f"{measure}: the mean and standard deviation over {scores[0].seeds} seeds.\n{_BELOW}"


def by_run(scores: Sequence[Score]) -> Table:
    rows = [(s.column.title, s.column.percent, s.title, s, _number(s.mean("macro_f1"))) for s in scores]
    return Table([("Corpus", "Labels", "Model", "Accuracy", "Macro F1"), *rows], _legend(scores))


def by_model(scores: Sequence[Score]) -> Table:
    columns = dict.fromkeys(score.column for score in scores)
    titles = dict.fromkeys(score.title for score in scores)
    rows: Cells = [(title, *(score for score in scores if score.title == title)) for title in titles]
    return Table([("Model", *(f"{each.title}, {each.percent}" for each in columns)), *rows], _legend(scores))


def beside_the_thesis(scores: Sequence[Score]) -> list[Table]:
    own = list(dict.fromkeys(score.title for score in scores if not score.published))
    means: list[Sequence[str | Score]] = [
        ("Corpus", "Model", "Epochs", "Best", "Last", "Published best, last")
    ]
    leads = [("Corpus", "Against", *(f"Lead of {title}" for title in own))]
    for s in scores:
        corpus = s.column.title + f", {s.column.percent}" * (s.column.share < 1)
        epochs = str(len(s.records[0].history.get("validation_accuracy", ())) or "") if s.records else ""
        means.append((corpus, s.title, epochs, s, _number(s.mean("last_accuracy")), ", ".join(s.published)))
        rivals = (each for each in scores if each.column is s.column and not each.published)
        if any(found := [None if each is s else each.lead(s) for each in rivals]):
            leads.append((corpus, s.title, *(str(each or "") for each in found)))
    legend = _legend(scores, "Validation accuracy at the best and the last epoch")
    if any(score.published for score in scores):
        legend += "\nRows marked thesis are our committed runs. Published values are of the original data."
    method = "p is the larger of two paired t tests, over rows and over shared seeds. With one seed it is 1."
    return [Table(means, legend), Table(leads, method, "benchmark-leads")][: 1 + (len(leads) > 1)]


def csv_rows(scores: Sequence[Score], thesis: bool) -> list[dict[str, str]]:
    rows = []
    for s in scores:
        row = {
            "model": s.model,
            "params": s.params,
            "corpus": s.column.title,
            "labels": f"{s.column.share:g}",
        }
        row |= {"rows": str(s.column.rows), "runs": str(len(s.records)), "accuracy": _number(s.mean())}
        row |= {"std": _number(s.std), "macro_f1": _number(s.mean("macro_f1")), "best": str(s.best).lower()}
        row["p"] = "" if s.p is None else f"{s.p:.3g}"
        if thesis:
            row["last_accuracy"] = _number(s.mean("last_accuracy"))
            row["published"], row["published_last"] = s.published or ("", "")
        rows.append(row)
    return rows
