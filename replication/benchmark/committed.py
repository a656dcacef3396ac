"""The rows beside a user's under the thesis's or the field's protocol: our runs, and printed values."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from wordweft.datasets.catalogue import resolve
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.benchmark.scores import Score
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Record, Store
from wordweft.replication.induct import field
from wordweft.replication.report.scores import field_values, published_values
from wordweft.replication.thesis.experiments import EMBEDDINGS, STRUCTURES, repeats

_TABLES = {"emotion": ("4.1", "4.2"), "disaster": ("4.3", "4.4"), "imdb": ("4.5", "4.6")}
_CLONE = Path(__file__).resolve().parents[2]


def _records(cells: Sequence[Cell]) -> list[Record]:
    """From the clone that is installed, or else from where `replicate` puts them."""
    stores = [Store(folder / "results") for folder in (_CLONE, Path()) if (folder / "results/runs").is_dir()]
    found = (next(filter(None, (store.read(cell) for store in stores)), None) for cell in cells)
    return list(filter(None, found))


def field_rows(column: Column) -> list[Score]:
    """Every row of `induct/field`, for a whole corpus. One with no record is quoted, if it was published."""
    if column.attachment or column.name not in field.CORPORA or column.share < 1:
        return []
    rows, published = [], field_values()
    for model in [*field.ROWS, *field.quoted()]:
        cells = field.runs(model, column.name, "cpu") if model in field.ROWS else []
        params = f"vectors={cells[0].params['vectors']}" if cells and "vectors" in cells[0].params else ""
        row = Score(model, params, column, _records(cells), len(cells), name=model, committed=True)
        if not row.records and model in published:
            row.name, row.seeds, row.quoted = f"{model} (quoted)", 0, float(published[model][column.name])
        row.transductive = model in field.TRANSDUCTIVE
        rows.append(row)
    return rows


def thesis_rows(column: Column, scale: Scale) -> list[Score]:
    """The five structures on Word2Vec, the thesis's best cell and ours. None for other training rows."""
    corpus = next((name for name in _TABLES if resolve(name, scale) == column.title), None)
    if corpus is None or column.share < 1:
        return []
    rows = []
    for embedding, structure in product(EMBEDDINGS, STRUCTURES):
        cells = repeats(corpus, embedding, structure, scale)
        printed = (
            published_values()[f"thesis/table{table}", embedding, structure] for table in _TABLES[corpus]
        )
        published = [each.mean and f"{float(each.mean) / 100:.4f}" for each in printed]
        model, records = f"thesis: {structure}", _records(cells)
        name = f"{model} ({embedding})"
        rows.append(Score(model, embedding, column, records, len(cells), published, name, committed=True))
    ours = max((row for row in rows if row.records), key=Score.mean, default=None)
    theirs = max(rows, key=lambda row: row.published[0])
    return [row for row in rows if row.params == "Word2Vec" or row in (ours, theirs)]
