"""A benchmark's scores for the terminal, and as CSV, Markdown and LaTeX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from wordweft.display import aligned, printable
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.benchmark.scores import Score, number
from wordweft.replication.engine.significance import LEVEL
from wordweft.replication.report import latex
from wordweft.replication.report.csv_and_markdown import escaped

Cells = list[Sequence[str | Score]]
"""The header, then the rows."""

_BELOW = f"† is significantly below the best, both over the seeds and over the rows (p < {LEVEL})."
_LEADS = "Leads in points of accuracy.\np is the larger of a t test over seeds and a paired one over rows."


class Table(NamedTuple):
    cells: Cells
    legend: str
    label: str = "benchmark"

    def shown(
        self, escaped: Callable[[str], str], best: str, dagger: str, paper: bool = False
    ) -> list[list[str]]:
        """`best` has a %s in it."""

        def text(cell: str | Score) -> str:
            if isinstance(cell, str):
                return escaped(printable(cell))
            return (best if cell.best else "%s") % escaped(cell.text(paper)) + dagger * cell.below_best

        return [list(map(text, row)) for row in self.cells]

    def as_text(self) -> str:
        header, *rows = self.shown(str, "%s best", " †")
        return f"{aligned(header, rows, names=len(header))}\n\n{self.legend}"

    def as_markdown(self) -> str:
        header, *rows = self.shown(escaped, "**%s**", " †")
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        return f"{table}\n\n{escaped(self.legend)}\n"

    def as_latex(self) -> str:
        caption, _, legend = self.legend.partition("\n")
        rows = self.shown(latex.escaped, r"\textbf{%s}", r"$^\dagger$", paper=True)
        return latex.table(rows, latex.escaped(caption), self.label, latex.escaped(legend))


@dataclass
class Tables:
    """The tables of the chosen settings. For a `paper`, with percentages and the corpora's plain names."""

    scores: Sequence[Score]
    paper: bool = False

    def __post_init__(self) -> None:
        columns = dict.fromkeys(score.column for score in self.scores)
        corpora = {each.title: each.name for each in columns}
        plain = self.paper and len(set(corpora.values())) == len(corpora)
        self.names = {each: each.name if plain else each.title for each in columns}
        self.sweep = len(columns) > len(corpora)
        self.headings = {
            each: self.names[each] if self.paper and not self.sweep else self._short(each) for each in columns
        }

    def by_run(self) -> Table:
        rows = [
            (s.column.title, s.column.percent, s.title, s, number(s.mean("macro_f1"))) for s in self.scores
        ]
        return Table([("Corpus", "Labels", "Model", "Accuracy", "Macro F1"), *rows], self._legend())

    def by_model(self) -> Table:
        rows: dict[str, dict[Column, str | Score]] = {}
        for score in sorted(self.scores, key=lambda each: (bool(each.quoted), each.committed)):
            rows.setdefault(score.title, dict.fromkeys(self.headings, "–"))[score.column] = score
        cells: Cells = [(title, *each.values()) for title, each in rows.items()]
        return Table([("Model", *self.headings.values()), *cells], self._legend())

    def beside_the_thesis(self) -> Table:
        rows: Cells = [("Corpus", "Model", "Epochs", "Best", "Last", "Published best, last")]
        for s in self.scores:
            epochs = str(len(s.records[0].history.get("validation_accuracy", ())) or "") if s.records else ""
            printed = ", ".join(each and number(float(each), self.paper) for each in s.published)
            last = number(s.mean("last_accuracy"), self.paper)
            rows.append((self._short(s.column), s.title, epochs, s, last, printed))
        legend = self._legend("Validation accuracy at the best and the last epoch")
        note = "\nRows marked thesis are our committed runs. Published values are of the original data."
        return Table(rows, legend + note * any(score.published for score in self.scores))

    def leads(self) -> list[Table]:
        """Of the user's models over every other."""
        rows: dict[tuple[str, str], dict[Column, str]] = {}
        for a, b in permutations(self.scores, 2):
            if a.column is b.column and not a.committed and (lead := a.lead(b)):
                row = rows.setdefault((a.title, b.title), dict.fromkeys(self.headings, "–"))
                row[a.column] = f"{100 * lead.difference:+z.2f} ({lead.test})".replace("-", "−")
        cells: Cells = [(*pair, *each.values()) for pair, each in rows.items()]
        header = "Lead of", "Over", *self.headings.values()
        return [Table([header, *cells], _LEADS, "benchmark-leads")] if rows else []

    def _short(self, column: Column) -> str:
        return self.names[column] + f", {column.percent}" * (self.sweep or column.share < 1)

    def _legend(self, measure: str = "Test accuracy") -> str:
        scores, seeds = self.scores, self.scores[0].seeds
        runs = f": the mean and standard deviation over {seeds} seeds."
        single = ". The models that were run here have one seed, too few for a test, and so never get a †."
        lines = [measure + " (%)" * self.paper + (runs if seeds > 1 else single)]
        if self.paper and not self.sweep and any(c.share < 1 for c in self.names):
            lines.append(f"Share of the labels: {self._by_column({c: c.percent for c in self.names})}.")
        lines += dict.fromkeys(
            f"{name} is the stand-in {c.title}."
            for c, name in self.names.items()
            if c.stand_in and name != c.title
        )
        lines += [_BELOW] * any(s.below_best for s in scores)
        lines += ["‡ is transductive: it saw the scored texts, without labels."] * any(
            s.transductive for s in scores
        )
        if any(s.quoted for s in scores):
            lines.append("Quoted rows are other papers' values: not run, not tested and never marked best.")
        if ours := dict.fromkeys(s.model for s in scores if s.committed and s.records and not s.published):
            lines.append(f"From wordweft's committed runs, with their own seeds: {', '.join(ours)}.")
        with_params = [s for s in scores if s.params and s.records and not s.published]
        for title in dict.fromkeys(s.title for s in with_params):
            own = [s for s in with_params if s.title == title]
            how = "" if own[0].trials is None else ", chosen on validation rows"
            lines.append(f"{title}{how}: {self._by_column({s.column: s.params for s in own})}.")
        return "\n".join(map(printable, lines))

    def _by_column(self, values: dict[Column, str]) -> str:
        places: dict[str, list[str]] = {}
        for column, value in values.items():
            places.setdefault(value, []).append(self.headings[column])
        return "; ".join(
            value + f" on {' and '.join(each)}" * (len(places) > 1) for value, each in places.items()
        )


def csv_rows(scores: Sequence[Score], thesis: bool) -> list[dict[str, str]]:
    """Every setting, chosen or not. A quoted value is never in the column of ours."""
    rows, grid = [], any(s.trials is not None for s in scores)
    for s in scores:
        row = {
            "model": s.model,
            "params": s.params,
            "corpus": s.column.title,
            "labels": f"{s.column.share:g}",
        }
        row |= {"rows": str(s.column.rows), "runs": str(len(s.records))}
        row |= {"accuracy": "" if s.quoted else number(s.mean()), "std": number(s.std)}
        row |= {"macro_f1": number(s.mean("macro_f1")), "best": str(s.best).lower()}
        row |= {"p": "" if np.isnan(s.p) else f"{s.p:.3g}", "transductive": str(s.transductive).lower()}
        if grid:
            row |= {"validation_accuracy": number(s.validation), "chosen": str(s.chosen).lower()}
        if thesis:
            row["last_accuracy"] = number(s.mean("last_accuracy"))
            row["published"], row["published_last"] = s.published or ("", "")
        elif any(each.quoted for each in scores):
            row["quoted"] = number(s.quoted or np.nan)
        rows.append(row)
    return rows
